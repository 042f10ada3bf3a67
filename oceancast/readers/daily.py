"""Daily means and maxima of sub-daily readings, and the days that a model's calendar lacks."""

from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Doubles, Flags, Floats, Indices
from oceancast.steps import times_of

Statistic = Literal["mean", "max"]

NEARBY_DAYS = 15  # among which a day's usual hours are counted
LEAST_SHARE = 0.5  # of those hours, for a day to count
ONE_DAY = pd.Timedelta(days=1)


def is_sub_daily(stamps: np.ndarray) -> bool:
    distinct = np.unique(stamps)
    return len(np.unique(distinct.astype("datetime64[D]"))) < len(distinct)


def daily(field: xr.DataArray, statistic: Statistic = "mean") -> xr.DataArray:
    """Reduce readings, in order along the first axis, to days. A day with too few is missing."""
    stamps = times_of(field).to_numpy()
    starts = _starts(stamps, "D")
    usual = _usual(_hours(np.ones(len(stamps), bool), stamps))
    if field.chunks:
        import dask.array as da

        every = max(1, max(field.chunks[0]) * len(starts) // len(stamps))
        blocks = []
        for first, last in pairwise([*range(0, len(starts), every), len(starts)]):
            span = slice(starts[first], starts[last] if last < len(starts) else None)
            job = partial(reduce, stamps=stamps[span], statistic=statistic, usual=usual[first:last])
            block = field.data[span].rechunk({0: -1})
            chunks = ((last - first,), *block.chunks[1:])
            blocks.append(block.map_blocks(job, chunks=chunks, meta=block._meta))
        values = da.concatenate(blocks)
    else:  # a grid's gaps are clouds, and each site has a logger of its own
        values = reduce(field.data, stamps, statistic, usual if field.ndim > 2 else None)
    days = field.isel(time=starts).copy(deep=False, data=values)
    return days.assign_coords(time=times_of(days).normalize())


def reduce(
    values: Floats, stamps: np.ndarray, statistic: Statistic, usual: Doubles | None = None
) -> Floats:
    """Reduce an array to days. One reading a day has a mean, but says nothing of the maximum."""
    starts, held = _starts(stamps, "D"), ~np.isnan(values)
    hours = _hours(held, stamps)
    usual = _usual(hours) if usual is None else usual.reshape(-1, *[1] * (values.ndim - 1))
    if statistic == "max":
        result = np.where(usual > 1, np.fmax.reduceat(values, starts), np.nan)
    else:
        total = np.add.reduceat(np.where(held, values, 0), starts, dtype=float)
        result = total / np.add.reduceat(held, starts, dtype=int).clip(min=1)
    return np.where((hours > 0) & (hours >= LEAST_SHARE * usual), result, np.nan).astype(
        values.dtype
    )


def with_leap_days(field: xr.DataArray) -> xr.DataArray:
    """Give a 365-day calendar its 29 Februaries, each the mean of the days on either side."""
    times = times_of(field)
    eves = times[(times.month == 2) & (times.day == 28) & times.is_leap_year]
    eves = eves[(eves + 2 * ONE_DAY).isin(times) & ~(eves + ONE_DAY).isin(times)]
    if not len(eves):
        return field
    added = field.sel(time=eves).assign_coords(time=eves + ONE_DAY)
    added = added.copy(data=(added.data + field.sel(time=eves + 2 * ONE_DAY).data) / 2)
    return xr.concat([field, added], "time", coords="minimal", compat="override").sortby("time")


def _starts(stamps: np.ndarray, unit: str) -> Indices:
    return np.unique(stamps.astype(f"datetime64[{unit}]"), return_index=True)[1]


def _hours(held: Flags, stamps: np.ndarray) -> Indices:
    """Count the hours of each day that have a reading, so that a burst does not fill a day."""
    starts = _starts(stamps, "h")
    hourly = np.logical_or.reduceat(held, starts)
    return np.add.reduceat(hourly, _starts(stamps[starts], "D"), dtype=int)


def _usual(hours: Indices) -> Doubles:
    counts = pd.DataFrame(np.where(hours > 0, hours, np.nan))
    nearby = counts.apply(
        lambda days: days.dropna().rolling(NEARBY_DAYS, min_periods=1, center=True).median()
    )
    return np.asarray(nearby.reindex(counts.index)).reshape(hours.shape)
