"""A daily record, cut into blocks of places that each hold the whole of time."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.errors import InputError
from oceancast.steps import Step

BLOCK_VALUES = 32_000_000
BLOCKS_AT_ONCE = 4


@dataclass(frozen=True)
class DailyRecord:
    """Temperatures at any places, with their steps laid on a calendar of consecutive days."""

    values: xr.DataArray  # time comes first
    days: pd.DatetimeIndex  # every day from the first to the last
    positions: Indices  # of the values' steps among those days

    @classmethod
    def of(cls, temperature: xr.DataArray) -> Self:
        if "time" not in temperature.indexes or not temperature.size:
            raise InputError("Heatwaves need temperatures along a `time` axis of dates.")
        values = temperature.transpose("time", ...)
        if not values.indexes["time"].is_monotonic_increasing:
            values = values.sortby("time")
        stamps = values.indexes["time"]
        if not isinstance(stamps, pd.DatetimeIndex) or stamps.hasnans:
            raise InputError("Heatwaves need `time` to hold dates in the standard calendar.")
        stamps = stamps.tz_localize(None).round("min").normalize()
        if stamps.has_duplicates:
            raise InputError(
                f"There are several values for {stamps[stamps.duplicated()][0]:%Y-%m-%d}. "
                "Average them to one a day."
            )
        positions = (stamps - stamps[0]).days.to_numpy().astype(np.int64)
        if len(positions) > 1 and (spacing := np.median(np.diff(positions))) > 1:
            raise InputError(f"Heatwaves need daily values, and these are {spacing:g} days apart.")
        return cls(values, Step.DAY.calendar(stamps[0], stamps[-1]), positions)

    @property
    def space(self) -> xr.DataArray:
        """Each place's flat index."""
        one = self.values.isel(time=0, drop=True)
        return xr.DataArray(np.arange(one.size).reshape(one.shape), one.coords, one.dims)

    def name_places(self, cells: Indices) -> dict[str, Any]:
        """Return the coordinates of flat cell indices, as columns of a table."""
        dims = self.values.dims[1:]
        indices = np.unravel_index(cells, self.values.shape[1:]) if dims else ()
        return {
            str(dim): self.values[dim].to_numpy()[at] for dim, at in zip(dims, indices, strict=True)
        }


def map_blocks[T](
    job: Callable[[Floats, Indices], T], record: DailyRecord, result_values: int
) -> Iterator[T]:
    """Yield `job(block, its flat cell indices)` for each block, holding only a few at a time.

    `result_values` is how many values the job returns for each cell.
    """
    data, cells = record.values.data, record.space.to_numpy()
    most = max(BLOCK_VALUES // (len(data) + result_values), 1)
    if record.values.chunks is None:
        for window in _windows(tuple((1,) * size for size in cells.shape), most):
            yield job(data[:, *window], cells[window].ravel())
        return
    from dask.base import compute
    from dask.delayed import delayed

    windows = _windows(record.values.chunks[1:], most)
    for start in range(0, len(windows), BLOCKS_AT_ONCE):
        yield from compute(
            *(
                delayed(job)(data[:, *window], cells[window].ravel())
                for window in windows[start : start + BLOCKS_AT_ONCE]
            )
        )


def _windows(chunks: tuple[tuple[int, ...], ...], most: int) -> list[tuple[slice, ...]]:
    """Tile space with whole chunks, about `most` cells a tile. A larger chunk is split by rows."""
    sizes = [max(along) for along in chunks]
    for axis in reversed(range(len(sizes))):
        times = max(most // int(np.prod(sizes)), 1)
        sizes[axis] = min(sizes[axis] * times, sum(chunks[axis]))
    for axis in range(len(sizes)):
        parts = -(-int(np.prod(sizes)) // (2 * most))
        sizes[axis] = -(-sizes[axis] // parts)
    edges = [
        [slice(start, start + size) for start in range(0, sum(along), size)]
        for along, size in zip(chunks, sizes, strict=True)
    ]
    return list(itertools.product(*edges))
