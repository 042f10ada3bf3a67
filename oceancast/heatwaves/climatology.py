"""The seasonal mean and the percentile threshold for each day of the year, and the linear trend.

A day's pool is that date in every baseline year, with the five days either side: eleven columns of
values. Only a pool's largest values bear on its percentile, and neighbouring pools share ten
columns. So each column is sorted once, and each pool costs three merges (van Herk 1992).
Series are over (day, lane) here, with NaN for a missing day.
"""

import numpy as np
import pandas as pd
from numba import njit
from scipy import sparse

from oceancast.arrays import Doubles, Indices
from oceancast.heatwaves.calendar import DAYS, Years
from oceancast.heatwaves.sorting import (
    LANES,
    bitonic_network,
    keep_largest,
    sort_rows,
    sorting_network,
)
from oceancast.steps import LEAP_DAY

REACH = 5
POOL = 2 * REACH + 1
SMOOTHING = 31
MIN_DAYS = 730  # a place observed less often than this in the baseline has no threshold
MARCH = LEAP_DAY + 2 * REACH  # the first column that is counted from 1 March
# The first column of each day's pool. 29 February has no pool, and holds a place.
FIRST_COLUMNS = np.r_[: LEAP_DAY + 1, MARCH : MARCH + DAYS - LEAP_DAY - 1]


def pool_columns(times: pd.DatetimeIndex, years: Years) -> Indices:
    """Return positions in a daily record over (column, year), which may lie off either end.

    Columns count from 1 January up to February's end, and from 1 March after it. So eleven
    consecutive columns are a day's pool exactly, wherever 29 February falls.
    """
    parts = []
    for month, days in ((1, LEAP_DAY), (3, DAYS - LEAP_DAY - 1)):
        anchors = pd.DatetimeIndex([f"{y}-{month:02}-01" for y in range(years[0], years[1] + 1)])
        parts.append(np.add.outer(np.arange(-REACH, days + REACH), (anchors - times[0]).days))
    return np.concatenate(parts).astype(np.int64)


def seasonal_curves(series: Doubles, columns: Indices, quantile: float) -> tuple[Doubles, Indices]:
    """Return the mean and threshold over (2, day of year, lane), and each lane's observed days."""
    years = columns.shape[1]
    largest = POOL * years - int(quantile * (POOL * years - 1))
    pools, counts = np.empty((2, len(columns), LANES)), np.zeros((len(columns), LANES))
    networks = sorting_network(years), bitonic_network(largest)
    _pool(series, columns, quantile, largest, *networks, counts, pools[0], pools[1])
    daily = pools[:, FIRST_COLUMNS]
    daily[:, LEAP_DAY] = (daily[:, LEAP_DAY - 1] + daily[:, LEAP_DAY + 1]) / 2
    curves = np.stack([_smooth(np.ascontiguousarray(curve)) for curve in daily])
    observed = counts[np.delete(FIRST_COLUMNS, LEAP_DAY) + REACH].sum(axis=0).astype(np.int64)
    curves[..., observed < MIN_DAYS] = np.nan
    return curves, observed


def linear_trend(series: Doubles, elapsed: Doubles, day_numbers: Indices) -> Doubles:
    """Return each lane's least-squares change a day, with a mean for each day of the year.

    Days are thus compared only with the same date in other years, so neither the seasonal cycle
    nor seasonal gaps pass for a trend.
    """
    seen, values = (series == series).astype(np.float64), np.nan_to_num(series)
    by_date = sparse.csr_array((np.ones(len(series)), (day_numbers, np.arange(len(series)))))
    times = (by_date * elapsed) @ seen
    centres = times / (by_date @ seen).clip(min=1)
    covariance = elapsed @ values - (centres * (by_date @ values)).sum(axis=0)
    variance = elapsed**2 @ seen - (centres * times).sum(axis=0)
    slopes: Doubles = np.where(variance > 1, covariance / variance.clip(min=1), 0)
    return slopes


@njit(cache=True, nogil=True, error_model="numpy")
def _pool(
    series: Doubles,
    columns: Indices,
    quantile: float,
    largest: int,
    sorting: Indices,
    bitonic: Indices,
    counts: Doubles,
    means: Doubles,
    thresholds: Doubles,
) -> None:
    """Write the mean and threshold of the pool that starts at each column.

    Columns come in groups of eleven, and a pool is the end of one group with the start of the
    next. `head` holds the largest values of that start, and `tails` those of each possible end.
    """
    sums, ordered = np.zeros_like(counts), np.empty((columns.shape[1], LANES))
    tails = np.empty((POOL, largest, LANES))
    head, count, total = np.empty((largest, LANES)), np.empty(LANES), np.empty(LANES)
    for column in range(len(columns)):
        slot, first = column % POOL, column - POOL + 1
        _load(series, columns[column], ordered, counts[column], sums[column])
        sort_rows(ordered, sorting)
        _copy_largest(ordered, tails[slot])
        if slot == 0:
            _copy_largest(tails[0], head)
        else:
            keep_largest(head, tails[slot], bitonic)
        if first < 0:
            continue
        pool = head
        if slot < POOL - 1:
            pool = tails[slot + 1]
            keep_largest(pool, head, bitonic)
        else:
            for earlier in range(POOL - 2, 0, -1):
                keep_largest(tails[earlier], tails[earlier + 1], bitonic)
        _add_rows(counts, first, POOL, count)
        _add_rows(sums, first, POOL, total)
        for lane in range(LANES):
            position = quantile * max(count[lane] - 1, 0.0)
            row = min(largest - int(count[lane]) + int(position), largest - 1)
            lower, upper = pool[row, lane], pool[min(row + 1, largest - 1), lane]
            thresholds[first, lane] = lower + (upper - lower) * (position - int(position))
            means[first, lane] = total[lane] / count[lane]


@njit(cache=True, nogil=True)
def _load(series: Doubles, days: Indices, column: Doubles, count: Doubles, total: Doubles) -> None:
    """Copy some days, with minus infinity for a missing one, and count and add those observed."""
    for year in range(len(days)):
        if not 0 <= days[year] < len(series):
            column[year] = -np.inf
            continue
        day = np.uint32(days[year])
        for lane in range(LANES):
            value = series[day, lane]
            column[year, lane] = value if value == value else -np.inf
            count[lane] += 1.0 if value == value else 0.0
            total[lane] += value if value == value else 0.0


@njit(cache=True, nogil=True)
def _copy_largest(ascending: Doubles, target: Doubles) -> None:
    """Copy as many last rows as fit, and pad below them with minus infinity."""
    spare = len(target) - len(ascending)
    target[: max(spare, 0)] = -np.inf
    for row in range(max(spare, 0), len(target)):
        to, source = np.uint32(row), np.uint32(row - spare)
        for lane in range(LANES):
            target[to, lane] = ascending[source, lane]


@njit(cache=True, nogil=True)
def _add_rows(values: Doubles, first: int, rows: int, total: Doubles) -> None:
    """Add so many rows from `first` on, wrapping round at the end."""
    total[:] = 0
    for offset in range(rows):
        ahead = first + offset
        row = np.uint32(ahead if ahead < len(values) else ahead - len(values))
        for lane in range(LANES):
            total[lane] += values[row, lane]


@njit(cache=True, nogil=True)
def _smooth(daily: Doubles) -> Doubles:
    """Return the circular running mean over the year."""
    smooth = np.empty_like(daily)
    for day in range(DAYS):
        _add_rows(daily, (day - SMOOTHING // 2) % DAYS, SMOOTHING, smooth[day])
    return smooth / SMOOTHING
