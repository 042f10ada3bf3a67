"""The seasonal mean and the 90th-percentile threshold for each day of the year.

A day's pool is that date in every baseline year, with the five days either side. Neighbouring days
share ten of their eleven columns of values, so each column is sorted once, and the boundary of the
pool's top tenth is moved from one day to the next rather than found anew.
"""

import numpy as np
import pandas as pd
from numba import njit

from oceancast.arrays import Doubles, Indices
from oceancast.heatwaves.calendar import DAYS, LEAP_DAY, Years

QUANTILE = 0.9
REACH = 5
POOL = 2 * REACH + 1
SMOOTHING = 31
MIN_DAYS = 730  # a place observed less often than this in the baseline has no threshold
MARCH = LEAP_DAY + 2 * REACH  # the first column that is counted from 1 March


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


def seasonal_curves(series: Doubles, columns: Indices) -> tuple[Doubles, Doubles, Indices]:
    """Return the mean and threshold over (cell, day of year), and each cell's observed days."""
    values, counts, sums = _gather(series, columns)
    values.sort()  # NumPy's sort is vectorised, and Numba's is not
    curves = np.empty((2, len(series), DAYS))
    _pool(values, counts, sums, curves)
    observed = counts[:, REACH : MARCH - REACH].sum(1) + counts[:, MARCH + REACH : -REACH].sum(1)
    curves[:, observed < MIN_DAYS] = np.nan
    return curves[0], curves[1], observed


def _gather(series: Doubles, columns: Indices) -> tuple[Doubles, Indices, Doubles]:
    shape = (len(series), len(columns))
    values = np.empty((*shape, columns.shape[1] + 2))
    counts, sums = np.empty(shape, np.int64), np.empty(shape)
    _fill_columns(series, columns, values, counts, sums)
    return values, counts, sums


@njit(cache=True, nogil=True)
def _fill_columns(
    series: Doubles, columns: Indices, values: Doubles, counts: Indices, sums: Doubles
) -> None:
    """Values are negated, so that sorting puts the warmest first. Infinities fence each column."""
    years = columns.shape[1]
    for cell in range(len(series)):
        for column in range(len(columns)):
            count, total = 0, 0.0
            for year in range(years):
                day = columns[column, year]
                value = series[cell, day] if 0 <= day < series.shape[1] else np.nan
                if value == value:
                    values[cell, column, year] = -value
                    count += 1
                    total += value
                else:
                    values[cell, column, year] = np.inf
            values[cell, column, years] = -np.inf
            values[cell, column, years + 1] = np.inf
            counts[cell, column], sums[cell, column] = count, total


@njit(cache=True, nogil=True)
def _pool(values: Doubles, counts: Indices, sums: Doubles, curves: Doubles) -> None:
    mean, threshold = np.empty(DAYS), np.empty(DAYS)
    taken = np.empty(values.shape[1], np.int64)
    for cell in range(len(values)):
        boundary = -np.inf
        for day in range(DAYS):
            if day == LEAP_DAY:
                continue
            first = day if day < LEAP_DAY else day - LEAP_DAY - 1 + MARCH
            entering = first if first in (0, MARCH) else first + POOL - 1
            for column in range(entering, first + POOL):
                taken[column] = 0
                while values[cell, column, taken[column] + 1] < boundary:
                    taken[column] += 1
            count, total = 0, 0.0
            for column in range(first, first + POOL):
                count += counts[cell, column]
                total += sums[cell, column]
            if count == 0:
                mean[day] = threshold[day] = np.nan
                boundary = -np.inf
                continue
            position = QUANTILE * (count - 1)
            rank = int(position)
            inner, boundary = _split(values[cell], taken, first, count - 1 - rank)
            mean[day] = total / count
            threshold[day] = -boundary + (
                (boundary - inner) * (position - rank) if count > 1 else 0
            )
        _smooth(mean, curves[0, cell])
        _smooth(threshold, curves[1, cell])


@njit(cache=True, nogil=True, inline="always")
def _split(columns: Doubles, taken: Indices, first: int, wanted: int) -> tuple[float, float]:
    """Adjust `taken` until it marks a pool's `wanted` least values. Return the last and next."""
    surplus = -wanted
    for column in range(first, first + POOL):
        surplus += taken[column]
    while True:
        inner, outer, inner_column, outer_column = -np.inf, np.inf, first, first
        for column in range(first, first + POOL):
            last, following = columns[column, taken[column]], columns[column, taken[column] + 1]
            if last > inner:
                inner, inner_column = last, column
            if following < outer:
                outer, outer_column = following, column
        if surplus == 0:
            return inner, outer
        if surplus > 0:
            taken[inner_column] -= 1
            surplus -= 1
        else:
            taken[outer_column] += 1
            surplus += 1


@njit(cache=True, nogil=True)
def _smooth(daily: Doubles, smooth: Doubles) -> None:
    """Give 29 February the mean of its neighbours, then take a circular running mean."""
    daily[LEAP_DAY] = (daily[LEAP_DAY - 1] + daily[LEAP_DAY + 1]) / 2
    wrapped = np.empty(DAYS + SMOOTHING)
    for day in range(len(wrapped)):
        wrapped[day] = daily[(day + DAYS - SMOOTHING // 2) % DAYS]
    for day in range(DAYS):
        total = 0.0
        for offset in range(SMOOTHING):
            total += wrapped[day + offset]
        smooth[day] = total / SMOOTHING
