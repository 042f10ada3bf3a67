"""Download from public servers, one request at a time, at the pace that they ask for."""

import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import xarray as xr

from oceancast import __version__
from oceancast.arrays import Doubles, Indices
from oceancast.errors import InputError, SourceError
from oceancast.positions import Box
from oceancast.readers import inputs, space
from oceancast.readers.combining import Selection, combine
from oceancast.readers.files import fault_in
from oceancast.readers.source_file import SourceFile
from oceancast.sources import calls
from oceancast.steps import Step

PAUSE_SECONDS = 2.0  # between two requests to a server that works out its replies
SILENCE_SECONDS = 300.0  # such a server sends nothing until it has the whole subset


class TooLargeError(SourceError):
    """The server will not send so much at once."""


class UnusableError(SourceError):
    """The server answered with a broken file."""


class Web:
    def __init__(self) -> None:
        self._client = httpx.Client(
            headers={"User-Agent": f"oceancast/{__version__}"},
            timeout=httpx.Timeout(SILENCE_SECONDS, connect=20),
            limits=httpx.Limits(max_keepalive_connections=0),
            follow_redirects=True,
        )
        self._answered: dict[str, float] = {}  # when each host last did

    def get(self, url: str, *, pause: bool = True) -> bytes | None:
        """Return None for what the server does not have. A refusal is not asked for again."""
        host = urlsplit(url).netloc

        def ask() -> bytes | None:
            if pause and host in self._answered:
                time.sleep(max(0, self._answered[host] + PAUSE_SECONDS - time.monotonic()))
            reply = self._client.get(url)
            self._answered[host] = time.monotonic()
            if reply.status_code in (408, 429) or reply.is_server_error:
                raise calls.TryLaterError(reply.status_code, reply.headers.get("Retry-After", ""))
            if reply.is_error and reply.status_code != 404:
                said = " ".join(reply.text.partition("message=")[2].split()).strip('"; }')[:300]
                kind = TooLargeError if reply.status_code == 413 else SourceError
                raise kind(f"{host} refused the request ({reply.status_code}). {said}".strip())
            return None if reply.is_error else reply.content

        return calls.patiently(f"Asking {host}", ask, calls.DOWNLOAD_SECONDS)

    def record(
        self,
        urls: Sequence[str],
        names: Mapping[str, str],
        box: Box,
        step: Step,
        *,
        pause: bool = True,
    ) -> xr.Dataset | None:
        """Read NetCDF replies that lie side by side from west to east, cut to the box."""
        parts = []
        for url in urls:
            if (content := self.get(url, pause=pause)) is None:
                return None
            parts.append(_read(content, urlsplit(url).netloc, names, box, step))
        return space.snapped(xr.concat(parts, "lon", join="inner"))


def cells_in(box: Box, lat: Doubles, lon: Doubles) -> tuple[Indices, list[Indices]]:
    """Return a grid's rows in a box, and its columns: in two parts if the box spans its seam."""
    rows = np.flatnonzero(space.within_latitudes(lat, box))
    columns = space.ascending(space.eastward(lon, box))
    if not (len(rows) and len(columns)):
        raise InputError("The bbox holds no cell of the data set. Move or widen it.")
    return rows, np.split(columns, np.flatnonzero(abs(np.diff(columns)) > 1) + 1)


def _read(content: bytes, host: str, names: Mapping[str, str], box: Box, step: Step) -> xr.Dataset:
    with tempfile.TemporaryDirectory(prefix="oceancast-") as folder:
        path = Path(folder, "reply.nc")
        path.write_bytes(content)
        try:
            file = SourceFile(path, box)
            if absent := [theirs for theirs in names.values() if not file.find(theirs)]:
                raise inputs.missing_variable(absent[0], [file])
            whole = [Selection(file, dict(names), inputs.floor(file, step))]
            return xr.Dataset({name: combine(whole, name, file.space)[0] for name in names})
        except InputError as error:
            fault = fault_in(path, error).partition(". ")[0]
            raise UnusableError(f"What {host} sent is unusable: {fault}.") from None
