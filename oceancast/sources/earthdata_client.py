"""earthaccess, with its traps closed."""

import logging
import os
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import earthaccess
import pandas as pd
from earthaccess.exceptions import EulaNotAccepted, LoginAttemptFailure

from oceancast.config.secrets import secret
from oceancast.config.sources import Collection
from oceancast.errors import CredentialsError
from oceancast.readers.nasa import parse_name
from oceancast.sources import calls

TOKEN, USERNAME, PASSWORD = "EARTHDATA_TOKEN", "EARTHDATA_USERNAME", "EARTHDATA_PASSWORD"
REFUSED = f"NASA Earthdata refused the credentials. Check {TOKEN}, or {USERNAME} and {PASSWORD}."

logging.getLogger("earthaccess").setLevel(logging.CRITICAL)
warnings.filterwarnings("ignore", category=FutureWarning, module="earthaccess")


@dataclass(frozen=True)
class Granule:
    url: str
    month: pd.Timestamp
    sensor: str
    provisional: bool
    revision: str  # a reprocessed file keeps its name


def log_in() -> None:
    # At login earthaccess sends its bearer token to the cloud metadata address, with no switch.
    earthaccess.Store._running_in_us_west_2 = lambda self: False  # type: ignore[method-assign]
    for name in (TOKEN, USERNAME, PASSWORD):
        if value := secret(name):
            os.environ[name] = value
        else:
            os.environ.pop(name, None)  # even an empty token would beat a password
    if not (TOKEN in os.environ or {USERNAME, PASSWORD} <= os.environ.keys()):
        raise CredentialsError(f"NASA needs an account. Set {TOKEN}, or {USERNAME} and {PASSWORD}.")

    def attempt() -> None:
        earthaccess._auth.authenticated = False  # or a second login would fetch no new token
        try:
            earthaccess.login(strategy="environment")
        except (LoginAttemptFailure, OSError) as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            if isinstance(error, LoginAttemptFailure) or status in (400, 401, 403):
                raise CredentialsError(REFUSED) from None
            raise

    calls.patiently("Logging in to NASA Earthdata", attempt, calls.QUERY_SECONDS)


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
        lambda: earthaccess.search_data(**query),
        calls.QUERY_SECONDS,
    )
    for record in records:
        for url in record.data_links(access="external"):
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

        name = granule.url.rpartition("/")[2]
        yield calls.patiently(f"Downloading {name}", download, calls.DOWNLOAD_SECONDS)
