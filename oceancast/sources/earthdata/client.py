"""earthaccess, with its traps closed."""

import logging
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import earthaccess
import pandas as pd
from earthaccess.exceptions import DownloadFailure, EulaNotAccepted

from oceancast.config.secrets import secret
from oceancast.config.sources import Collection
from oceancast.errors import CredentialsError
from oceancast.readers.nasa import parse_name
from oceancast.sources import calls

TOKEN, USERNAME, PASSWORD = "EARTHDATA_TOKEN", "EARTHDATA_USERNAME", "EARTHDATA_PASSWORD"
REFUSED = (
    f"NASA Earthdata refused the credentials. Check {USERNAME} and {PASSWORD}, or renew {TOKEN}, "
    "which expires."
)
_ask_for_token = earthaccess.Auth._find_or_create_token

logging.getLogger("earthaccess").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Granule:
    url: str
    month: pd.Timestamp
    sensor: str
    provisional: bool
    revision: str  # a reprocessed file keeps its name

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def origin(self) -> tuple[str, str, bool]:
        """Its source, version and whether it is provisional, as the ledger has them."""
        version = f"{'NRT' if self.provisional else 'refined'} {self.revision}"
        return self.sensor, version, self.provisional


def log_in() -> None:
    # earthaccess calls every failure to get a token a refusal, whatever the server answered.
    earthaccess.Auth._find_or_create_token = _token_reply  # type: ignore[method-assign,assignment]
    for name in (TOKEN, USERNAME, PASSWORD):
        if value := secret(name):
            os.environ[name] = value
        else:
            os.environ.pop(name, None)  # even an empty token would beat a password
    if not (TOKEN in os.environ or {USERNAME, PASSWORD} <= os.environ.keys()):
        raise CredentialsError(f"NASA needs an account. Set {TOKEN}, or {USERNAME} and {PASSWORD}.")

    def attempt() -> None:
        earthaccess._auth.authenticated = False  # or a second login would fetch no new token
        with _naming_refusals(400, 401, 403):
            earthaccess.login(strategy="environment")

    calls.patiently("Logging in to NASA Earthdata", attempt, calls.QUERY_SECONDS)


def _token_reply(auth: earthaccess.Auth) -> Any:
    reply = _ask_for_token(auth)
    reply.raise_for_status()
    return reply


@contextmanager
def _naming_refusals(*statuses: int) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # a search wraps the HTTP error in the second
        replies = (getattr(cause, "response", None) for cause in (error, error.__cause__))
        if any(getattr(reply, "status_code", None) in statuses for reply in replies):
            raise CredentialsError(REFUSED) from None
        raise


def search(sensor: str, collection: Collection) -> dict[pd.Timestamp, Granule]:
    """Return each month's best 4 km file: refined before near-real-time, then the latest made."""
    pattern = f"*.L3m.MO.{collection.file_part}.4km*"
    found = [
        granule
        for suffix in ("", "_NRT")
        for granule in _search(sensor, collection.short_name + suffix, collection.version, pattern)
    ]
    return {g.month: g for g in sorted(found, key=lambda g: (not g.provisional, g.revision))}


def _search(sensor: str, short_name: str, version: str | None, pattern: str) -> Iterator[Granule]:
    query: dict[str, Any] = {"short_name": short_name, "granule_name": pattern} | (
        {"version": version} if version else {}
    )
    records = calls.patiently(
        f"Searching NASA's catalogue for {short_name}",
        _naming_refusals(401)(lambda: earthaccess.search_data(**query)),
        calls.QUERY_SECONDS,
    )
    for record in records:
        for url in record.data_links(access="https"):
            name = url.rpartition("/")[2]
            product = parse_name(name)
            if product and fnmatchcase(name, pattern) and re.search(r"\.4km(\.NRT)?\.nc$", name):
                revision = record["meta"].get("revision-date") or record["meta"].get("revision-id")
                yield Granule(url, product.start, sensor, ".NRT." in name, str(revision))


@contextmanager
def downloaded(granule: Granule) -> Iterator[Path]:
    """Yield the global file, and delete it afterwards. It may still be cut short, or a web page."""
    with tempfile.TemporaryDirectory(prefix="oceancast-", ignore_cleanup_errors=True) as folder:

        def download() -> Path:
            try:
                return Path(
                    earthaccess.download([granule.url], folder, show_progress=False, force=True)[0]
                )
            except EulaNotAccepted:
                raise CredentialsError(
                    "NASA wants a licence accepted first. Do so in your Earthdata profile."
                ) from None
            except DownloadFailure as error:
                if str(error).endswith(" 401"):
                    raise CredentialsError(REFUSED) from None
                raise

        name = granule.url.rpartition("/")[2]
        yield calls.patiently(f"Downloading {name}", download, calls.DOWNLOAD_SECONDS)
