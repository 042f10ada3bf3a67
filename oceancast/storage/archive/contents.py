"""One snapshot of an archive.

Row 0 of every array is 1 January 1850, and each row is one step, so a step's place never moves and
steps may arrive in any order. Chunks that hold nothing are not stored.

    <variable>           (time, place...)        float32, NaN for land and gaps
    ledger/<column>      (time, variable)        where each field came from
    first_received       (time, place...)        the target's provisional values, as first seen
    provider             (time, lead, place...)  the provider's own forecast, by issue date
    offsets/<name>       (term, place...)        what is subtracted from a second product
    suspects/<column>    (reading)               the target's readings that are held back
"""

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
from oceancast.storage.archive.repository import decoding, explained
from oceancast.storage.store import Store
from oceancast.variables import VARIABLES, Chain

FORMAT = 1
ORIGIN = date(1850, 1, 1)
LEDGER: dict[str, Any] = {
    "checksum": np.uint64,  # 0 where there is no field
    "coverage": np.float32,
    "provisional": np.bool_,
    "source": str,
    "version": str,
}
FIRST_RECEIVED, PROVIDER = "first_received", "provider"
PROVIDER_LEADS = 10
SUSPECTS: dict[str, Any] = {
    "time": "datetime64[ns]",
    "place": np.int64,  # among all places, in C order
    "value": np.float32,
    "flag": np.uint8,
}


@dataclass(frozen=True)
class Contents:
    group: zarr.Group
    chain: Chain
    folder: Store

    @cached_property
    def about(self) -> dict[str, Any]:
        return dict(self.group.attrs)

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
        return self.chain.step.calendar(*map(date.fromisoformat, self.about["span"]))

    def rows(self, times: pd.DatetimeIndex) -> Indices:
        step = self.chain.step
        return step.ordinals(times) - step.ordinals(pd.DatetimeIndex([ORIGIN]))

    def array(self, name: str) -> "zarr.Array[Any]":
        return zarr.open_array(self.group.store_path / name, zarr_format=3)

    def load(self, name: str, rows: slice = slice(None)) -> NDArray[Any]:
        with explained(self.folder), decoding(self.folder):
            return np.asarray(self.array(name)[rows])

    def ledger(self, column: str) -> pd.DataFrame:
        """Return one column of the ledger, over (time, variable)."""
        if column not in self._columns:
            values = self.load(f"ledger/{column}", self._span)
            values = values.astype(object) if LEDGER[column] is str else values
            self._columns[column] = pd.DataFrame(values, self.times, list(self.chain.variables))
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
        rows, array = self.rows(times), self.array(name)
        runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1) if len(rows) else []
        parts = [self.load(name, slice(run[0], run[-1] + 1)) for run in runs]
        none = np.empty((0, *array.shape[1:]), array.dtype)
        values = parts[0] if len(parts) == 1 else np.concatenate([none, *parts])
        leads = ["lead"] if name == PROVIDER else []
        field = xr.DataArray(
            values, {"time": times, **self.space.coords}, ("time", *leads, *self.dims), name
        )
        return field.assign_attrs(units=VARIABLES[name].units) if name in VARIABLES else field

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
        if name == self.chain.target:
            suspects = self.suspects[self.suspects["time"].isin(times)]
            places = np.unravel_index(suspects["place"], field.shape[1:])
            field.data[times.searchsorted(suspects["time"]), *places] = suspects["value"]
        return field

    def has(self, name: str) -> bool:
        return name in self.about["arrays"]

    @property
    def _span(self) -> slice:
        first, last = self.rows(self.times[[0, -1]])
        return slice(int(first), int(last) + 1)
