"""Which days are heatwave days. Observations and forecasts both pass through `next_event`."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from oceancast.arrays import Flags, Floats

Levels = NDArray[np.int8]

MIN_DURATION = 5
MAX_GAP = 2
# Under ice the threshold meets the mean, and rounding alone would make an extreme event. In degC.
MIN_SPREAD = 0.05


class Days(NamedTuple):
    category: Levels  # 1 to 4 above the threshold, else 0, whether or not in an event
    in_event: Flags


@njit(cache=True, nogil=True, inline="always")
def is_hot(value: float, mean: float, threshold: float) -> bool:
    return (value > threshold) & (threshold - mean >= MIN_SPREAD)


@njit(cache=True, nogil=True, inline="always")
def category_of(value: float, mean: float, threshold: float) -> int:
    """floor(1 + (T - threshold) / (threshold - mean)), from 0 up to 4."""
    if not (value >= threshold and threshold - mean >= MIN_SPREAD):
        return 0
    return int(min(1 + (value - threshold) / (threshold - mean), 4.0))


@njit(cache=True, nogil=True)
def next_event(hot: Flags, start: int) -> tuple[int, int]:
    """Return the first event from `start` on, as its first day and the day after its last.

    Runs under five days are dropped first, and those left are then joined across short gaps.
    With no event left, both days are the same.
    """
    first = stop = len(hot)
    day = start
    while day + MIN_DURATION <= len(hot) and day <= stop + MAX_GAP:
        back = day + MIN_DURATION - 1  # one cool day here rules out five starts at once
        while back >= day and hot[back]:
            back -= 1
        if back >= day:
            day = back + 1
            continue
        first, stop = min(first, day), day + MIN_DURATION
        while stop < len(hot) and hot[stop]:
            stop += 1
        day = stop + 1
    return first, stop


def grade_days(series: Floats, mean: Floats, threshold: Floats) -> Days:
    """Grade series over (..., cell, day), given a mean and threshold over (cell, day)."""
    arrays = [np.ascontiguousarray(a, np.float32) for a in (series, mean, threshold)]
    rows = arrays[0].reshape(-1, series.shape[-1])
    category, in_event = np.empty(rows.shape, np.int8), np.zeros(rows.shape, np.bool_)
    _grade(rows, arrays[1], arrays[2], category, in_event)
    return Days(category.reshape(series.shape), in_event.reshape(series.shape))


@njit(cache=True, nogil=True, error_model="numpy")
def _grade(
    rows: Floats, mean: Floats, threshold: Floats, category: Levels, in_event: Flags
) -> None:
    hot = np.empty(rows.shape[1], np.bool_)
    for row in range(len(rows)):
        cell = row % len(mean)
        for day in range(len(hot)):
            value, usual, limit = rows[row, day], mean[cell, day], threshold[cell, day]
            hot[day] = is_hot(value, usual, limit)
            category[row, day] = category_of(value, usual, limit) * hot[day]
        first, stop = next_event(hot, 0)
        while first < stop:
            for day in range(first, stop):
                in_event[row, day] = True
            first, stop = next_event(hot, stop)


def confirmed(category: Levels) -> Flags:
    """Mark the days that are known at the time to be heatwave days: the fifth of a run, and on."""
    hot = category > 0
    known = hot.copy()
    for back in range(1, MIN_DURATION):
        known[..., back:] &= hot[..., :-back]
    known[..., : MIN_DURATION - 1] = False
    return known


def bridge_gaps(series: Floats, longest: int, *, ends: bool) -> Floats:
    """Fill gaps of up to `longest` days in series over (cell, day) linearly, in a copy.

    With `ends`, such a gap at either end takes the nearest value.
    """
    bridged = np.array(series, np.float64, order="C")
    _bridge(bridged, longest, ends)
    return bridged


@njit(cache=True, nogil=True)
def _bridge(series: Floats, longest: int, ends: bool) -> None:
    days = series.shape[1]
    for cell in range(len(series)):
        before = -1
        for after in range(days + 1):
            if after < days and np.isnan(series[cell, after]):
                continue
            inside = before >= 0 and after < days
            if 0 < after - before - 1 <= min(longest, days - 1) and (inside or ends):
                left = series[cell, before if before >= 0 else after]
                right = series[cell, after if after < days else before]
                for day in range(before + 1, after):
                    series[cell, day] = left + (right - left) / (after - before) * (day - before)
            before = after
