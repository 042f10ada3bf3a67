"""One snapshot of an archive.

Row 0 of every array is 1 January 1850, and each row is one step, so a step's place never moves and
steps may arrive in any order. Chunks that hold nothing are not stored.

    <variable>            (time, place...)       float32, NaN for land and gaps
    ledger/<column>       (time, variable)       where each field came from, and when
    first_received        (time, place...)       the target's provisional values, as first seen
    forecasts/<variable>  (init_time, lead, member, place...)    the provider's own, from lead 0
    runs/<column>         (init_time)            the ledger of those forecasts
    offsets/<name>        (term, place...)       what is subtracted from a second product
    suspects/<column>     (reading)              the target's readings that are held back

The group's attribute `variables` names the ledger's columns.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from numpy.typing import NDArray

from oceancast.arrays import Indices
from oceancast.config.feeds import Feed
from oceancast.storage.archive.migration import RELEASED_COLUMNS
from oceancast.storage.archive.repository import decoding, explained
from oceancast.storage.store import Store
from oceancast.variables import VARIABLES

FORMAT = 2
ORIGIN = date(1850, 1, 1)
LEDGER: dict[str, Any] = {
    "available": np.int64,  # when the step was first stored, in seconds from 1970; 0 if unknown
    "checksum": np.uint64,  # 0 where there is no field
    "coverage": np.float32,
    "provisional": np.bool_,
    "source": str,
    "version": str,
}
RUNS = ("available", "checksum")
FIRST_RECEIVED = "first_received"
FORECAST_DIMS = ("init_time", "lead", "member")
SUSPECTS: dict[str, Any] = {
    "time": "datetime64[ns]",
    "place": np.int64,  # among all places, in C order
    "value": np.float32,
    "flag": np.uint8,
}


@dataclass(frozen=True)
class Contents:
    group: zarr.Group
    feed: Feed
    folder: Store

    @cached_property
    def about(self) -> dict[str, Any]:
        return {"variables": RELEASED_COLUMNS.get(self.feed.name), **self.group.attrs}

    @cached_property
    def space(self) -> xr.Dataset:
        places = self.about["places"]
        axis = "site" if "site" in places else None
        return xr.Dataset(
            coords={
                name: (axis or name, np.array(values, str if name == "site" else float))
                for name, values in places.items()
            }
        )

    @property
    def dims(self) -> tuple[str, ...]:
        return ("site",) if "site" in self.space.dims else ("lat", "lon")

    @cached_property
    def times(self) -> pd.DatetimeIndex:
        """Every step from the first field to the last."""
        span = [date.fromisoformat(end) for end in self.about["span"]]
        return self.feed.step.calendar(*span) if span else pd.DatetimeIndex([], dtype="M8[ns]")

    def rows(self, times: pd.DatetimeIndex) -> Indices:
        step = self.feed.step
        return step.ordinals(times) - step.ordinals(pd.DatetimeIndex([ORIGIN]))

    def array(self, name: str) -> "zarr.Array[Any]":
        return zarr.open_array(self.group.store_path / name, zarr_format=3)

    def load(self, name: str, rows: slice = slice(None)) -> NDArray[Any]:
        with explained(self.folder), decoding(self.folder):
            return np.asarray(self.array(name)[rows])

    def ledger(self, column: str) -> pd.DataFrame:
        """Return one column of the ledger, over (time, variable)."""
        if column not in self._columns:
            kind, stored = LEDGER[column], self.about["variables"]
            names = list(dict.fromkeys([*stored, *self.feed.variables]))
            values = np.full((len(self.times), len(names)), kind(), object if kind is str else kind)
            if self.has(f"ledger/{column}"):
                values[:, : len(stored)] = self._at(f"ledger/{column}", self.times)
            self._columns[column] = pd.DataFrame(_decoded(column, values), self.times, names)
        return self._columns[column]

    @cached_property
    def _columns(self) -> dict[str, pd.DataFrame]:
        return {}

    @property
    def checksums(self) -> pd.DataFrame:
        return self.ledger("checksum")

    def steps_of(self, name: str) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.times[self.checksums[name].to_numpy() != 0])

    def read(self, name: str, times: pd.DatetimeIndex) -> xr.DataArray:
        """Read an array at steps within `self.times`."""
        coords = {"time": times, **self.space.coords}
        field = xr.DataArray(self._at(name, times), coords, ("time", *self.dims), name)
        return field.assign_attrs(units=VARIABLES[name].units) if name in VARIABLES else field

    def read_places(self, name: str, places: Sequence[Mapping[str, int]]) -> pd.DataFrame:
        """Read a few places' whole series, a column each, without holding the rest of the grid."""
        rows = self.rows(self.times)
        axes = [np.unique([p[dim] for p in places], return_inverse=True) for dim in self.dims]
        with explained(self.folder), decoding(self.folder):
            block = self.array(name).oindex[rows[0] : rows[-1] + 1, *(axis[0] for axis in axes)]
        by_place = np.moveaxis(np.asarray(block), 0, -1)[tuple(axis[1] for axis in axes)]
        return pd.DataFrame(by_place.T, self.times)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The ledger of the provider's forecasts, by `init_time`."""
        columns = {
            c: self.load(f"runs/{c}") if self.has(f"runs/{c}") else np.zeros(0) for c in RUNS
        }
        rows = np.flatnonzero(columns["checksum"])
        days = pd.DatetimeIndex(np.datetime64(ORIGIN) + rows, name="init_time").as_unit("ns")
        return pd.DataFrame({c: _decoded(c, values[rows]) for c, values in columns.items()}, days)

    def forecasts(self, init_times: pd.DatetimeIndex) -> xr.Dataset | None:
        """Read those of the provider's forecasts that are held, if any are."""
        held, dims = init_times[init_times.isin(self.runs.index)], (*FORECAST_DIMS, *self.dims)
        if held.empty:
            return None
        names = [name for name in self.feed.variables if self.has(f"forecasts/{name}")]
        found = xr.Dataset({name: (dims, self._at(f"forecasts/{name}", held)) for name in names})
        counts = {dim: np.arange(found.sizes[dim]) for dim in ("lead", "member")}
        return found.assign_coords({"init_time": held.to_numpy(), **counts, **self.space.coords})

    @cached_property
    def suspects(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                column: np.asarray(self.load(name) if self.has(name) else [], kind)
                for column, kind in SUSPECTS.items()
                for name in [f"suspects/{column}"]
            }
        )

    def received(self, name: str, times: pd.DatetimeIndex) -> xr.DataArray:
        """Read a variable at any steps, as its source gave it: with the suspect readings."""
        field = self.read(name, times.intersection(self.times)).reindex(time=times)
        if name == self.feed.target:
            suspects = self.suspects[self.suspects["time"].isin(times)]
            places = np.unravel_index(suspects["place"], field.shape[1:])
            field.data[times.searchsorted(suspects["time"]), *places] = suspects["value"]
        return field

    def has(self, name: str) -> bool:
        return name in self.about["arrays"]

    def _at(self, name: str, times: pd.DatetimeIndex) -> NDArray[Any]:
        rows = self.rows(times)
        spells = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
        parts = [self.load(name, slice(s[0], s[-1] + 1) if len(s) else slice(0)) for s in spells]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _decoded(column: str, values: NDArray[Any]) -> NDArray[Any]:
    if column != "available":
        return values
    return np.where(values > 0, values.astype("datetime64[s]"), np.datetime64("NaT", "s"))
