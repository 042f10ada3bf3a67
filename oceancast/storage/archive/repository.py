"""Open an Icechunk repository in a folder or on S3, without its ever asking who we are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlsplit

import icechunk

from oceancast.errors import StoreError
from oceancast.storage.store import Store

BRANCH = "main"
RESTORE = (
    "If a file in it is damaged, restore it from a copy, or delete the archive: the next run "
    "reads the source anew."
)
ICECHUNK_FORMAT = 1  # one layout for every archive, which any release of Icechunk opens

icechunk.set_logs_filter("error")  # it warns of concurrent local commits, which our lock prevents


def open_repository(folder: Store, *, create: bool = False) -> icechunk.Repository | None:
    if not folder.exists(f"refs/branch.{BRANCH}/ref.json"):
        if not create:
            return None
        if "manifests" not in folder.names():  # a creation that was killed, and holds no data
            folder.delete("")
    with explained(folder):
        return icechunk.Repository.open_or_create(_storage(folder), create_version=ICECHUNK_FORMAT)


@contextmanager
def explained(folder: Store) -> Iterator[None]:
    try:
        yield
    except icechunk.IcechunkError as error:
        cause = next(line for line in str(error).splitlines() if line.strip()).strip(" x")
        raise StoreError(
            f"Cannot use the archive {folder.url}: {cause}. Check that the store can be reached "
            f"and has free space. {RESTORE}"
        ) from error


@contextmanager
def decoding(folder: Store) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:  # the codecs have no error of their own
        raise StoreError(f"The archive {folder.url} has a damaged chunk. {RESTORE}") from error


def _storage(folder: Store) -> icechunk.Storage:
    if folder.is_local:
        return icechunk.local_filesystem_storage(folder.url)

    # Left to find a region or credentials by itself, Icechunk would probe the metadata address.
    import botocore.session

    session = botocore.session.Session()
    credentials = session.get_credentials()
    if credentials is None:
        raise StoreError(f"{folder.url} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
    keys, url = credentials.get_frozen_credentials(), urlsplit(folder.url)
    endpoint = (
        os.environ.get("AWS_ENDPOINT_URL_S3")
        or os.environ.get("AWS_ENDPOINT_URL")
        or session.get_scoped_config().get("endpoint_url")
    )
    configured = os.environ.get("AWS_REGION") or session.get_config_variable("region")
    return icechunk.s3_storage(
        bucket=url.netloc,
        prefix=url.path.strip("/"),
        region=_bucket_region(url.netloc, endpoint) or configured or "us-east-1",
        endpoint_url=endpoint,
        allow_http=bool(endpoint),
        force_path_style=bool(endpoint),
        access_key_id=keys.access_key,
        secret_access_key=keys.secret_key,
        session_token=keys.token,
    )


@cache
def _bucket_region(bucket: str, endpoint: str | None) -> str | None:
    """Ask once for each bucket and endpoint. Icechunk follows no redirect to another region."""
    return Store(f"s3://{bucket}").bucket_region()
