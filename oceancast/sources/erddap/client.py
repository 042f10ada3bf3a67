"""ERDDAP's griddap protocol, with its traps closed."""

import io
import json
from collections.abc import Mapping
from functools import cached_property
from urllib.parse import quote

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Indices
from oceancast.errors import InputError, SourceError
from oceancast.positions import Box
from oceancast.sources.web import TooLargeError, Web, cells_in
from oceancast.steps import Step, times_of

AXES = ("time", "latitude", "longitude")  # ERDDAP gives every data set these names
DAYS_APART = {Step.DAY: (0, 1.01), Step.MONTH: (27, 32)}


class Griddap:
    """One data set, cut to a box."""

    def __init__(self, web: Web, url: str, box: Box, step: Step) -> None:
        self.web, self.url, self.box, self.step = web, url, box, step
        self.server, _, self.id = url.rpartition("/griddap/")

    @cached_property
    def variables(self) -> dict[str, list[str]]:
        """The dimensions of each variable that lies over time and place."""
        try:
            rows = json.loads(self._get(f"{self.server}/info/{self.id}/index.json"))["table"][
                "rows"
            ]
        except (ValueError, KeyError):
            raise SourceError(f"{self.server} does not answer as an ERDDAP server does.") from None
        found = {row[1]: row[4].split(", ") for row in rows if row[0] == "variable"}
        return {name: dims for name, dims in found.items() if set(AXES) <= set(dims)}

    @cached_property
    def stamps(self) -> "pd.Series[str]":
        """The time axis as the server writes it, by step. It may have holes."""
        written = self._axes["time"].dropna()
        stamps = pd.DatetimeIndex(pd.to_datetime(written, format="ISO8601")).tz_localize(None)
        apart = stamps.to_series().diff().median() / pd.Timedelta(days=1)
        least, most = DAYS_APART[self.step]
        if not least <= apart <= most:
            raise InputError(
                f"{self.id} has a field every {apart:.0f} day(s), and one for each {self.step} is "
                "needed. [physics] is daily, and [colour] monthly."
            )
        return written.set_axis(self.step.floor(stamps).as_unit("ns"))

    @cached_property
    def cells(self) -> tuple[Indices, list[Indices]]:
        return cells_in(self.box, *(self._axes[axis].dropna().to_numpy() for axis in AXES[1:]))

    def read(self, names: Mapping[str, str], steps: pd.DatetimeIndex) -> xr.Dataset | None:
        """Return those of the steps that the data set holds, for {our name: theirs}."""
        stamps, (rows, parts) = self.stamps[self.stamps.index.isin(steps)], self.cells
        if stamps.empty:
            return None
        # Times go by value, since an index moves when a hole is filled.
        ranges = {"time": f"({stamps.iloc[0]}):1:({stamps.iloc[-1]})", "latitude": _range(rows)}
        urls = [self._url(names, ranges | {"longitude": _range(columns)}) for columns in parts]
        try:
            record = self.web.record(urls, names, self.box, self.step)
        except TooLargeError:
            if len(held := pd.DatetimeIndex(stamps.index.unique())) < 2:
                raise
            halves = (
                self.read(names, half) for half in (held[: len(held) // 2], held[len(held) // 2 :])
            )
            return xr.concat([half for half in halves if half is not None], "time")
        if record is None:
            raise SourceError(
                f"{self.id} is being reloaded by its server. The next run tries again."
            )
        # The server answers with the nearest steps that it has, which may not be those asked for.
        return record.isel(time=np.flatnonzero(times_of(record).isin(steps)))

    def _url(self, names: Mapping[str, str], ranges: Mapping[str, str]) -> str:
        query = ",".join(
            name + "".join(f"[{ranges.get(dim, 0)}]" for dim in self.variables[name])
            for name in names.values()
        )
        return f"{self.url}.nc?{quote(query, safe='(),:')}"

    @cached_property
    def _axes(self) -> pd.DataFrame:
        content = self._get(f"{self.url}.csv?{','.join(AXES)}")
        try:
            return pd.read_csv(io.BytesIO(content), skiprows=[1], usecols=AXES, encoding="latin-1")
        except ValueError:
            raise SourceError(f"{self.server} did not list the axes of {self.id}.") from None

    def _get(self, url: str) -> bytes:
        if (content := self.web.get(url)) is None:
            raise SourceError(
                f"{self.server} has no gridded data set {self.id} now. Check `dataset`; if it is "
                "right, the server is reloading it."
            )
        return content


def _range(places: Indices) -> str:
    return f"{places.min()}:1:{places.max()}"
