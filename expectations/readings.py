"""Test each day's temperature at each site or cell, against that place's own past.

The tests are those of IOOS's QARTOD manual for water temperature. Their thresholds are measured
over the year before each reading, so an upwelling coast may swing further than the open sea, and a
thermometer read to half a degree may repeat for longer than a model.

Two verdicts are revised in hindsight: a sudden change is released once the next reading confirms
it, and a flat line is held back from its first repeat.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from oceancast.arrays import Doubles, Flags, Floats, Indices
from oceancast.expectations.measures import ICE_DEGC
from oceancast.storage.flags import Codes, Flag

YEAR, HALF_SEASON = 365, 15
CONTEXT_DAYS = 460  # before a reading: a year, and time for the thresholds to settle
HINDSIGHT_DAYS = 30  # how far back a reading can change a verdict
PRIOR_DAYS, PRIOR_CHANGE_DEGC, PRIOR_REPEATS = 5, 0.6, 0.5  # a new place is taken to be a rough one
SUDDEN_CHANGES, LEAST_SUDDEN_DEGC = 12, 2.0  # sudden is this many mean daily changes, and this much
# The largest steps that a second reading can confirm. Storms cool the sea faster than it can warm.
MOST_WARMING_DEGC, MOST_COOLING_DEGC = 4.5, 7.0
SEASONAL_DEGC_A_DAY = 0.2
RECOVERY_DAYS = 7  # after which the season, and no recovery, may bring a reading back to its level
FLAT_CHANCE, FEWEST_REPEATS = 1e-8, 4


class _Place(NamedTuple):
    readings: Doubles
    flags: Codes
    sudden: Doubles  # the least daily change that counts as sudden, on each day
    field: Floats  # every place's readings, over (day, place)
    neighbours: Indices


def flag_readings(values: Floats, accepted: Flags, limits: tuple[float, float]) -> Codes:
    """Flag consecutive days over (time, site) or (time, lat, lon). The `accepted` ones pass."""
    field = np.ascontiguousarray(values.reshape(len(values), -1), np.float32)
    flags = _flag_field(field, accepted.reshape(field.shape), _neighbours(values.shape[1:]), limits)
    return np.asarray(flags).reshape(values.shape)


def _neighbours(shape: tuple[int, ...]) -> Indices:
    """List the cells around each cell, with -1 past the edge. Sites may be seas apart: no list."""
    if len(shape) == 1:
        return np.empty((*shape, 0), np.int64)
    cells = np.pad(np.arange(np.prod(shape)).reshape(shape), 1, constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(cells, (3, 3)).reshape(-1, 9)
    return np.ascontiguousarray(np.delete(windows, 4, axis=1))


@njit(cache=True)
def _flag_field(
    field: Floats, accepted: Flags, neighbours: Indices, limits: tuple[float, float]
) -> Codes:
    flags = np.zeros(field.shape, np.uint8)
    for at in range(field.shape[1]):
        readings, own = field[:, at].astype(np.float64), np.zeros(len(field), np.uint8)
        for day in range(len(field)):
            if readings[day] < limits[0] or readings[day] > limits[1]:
                readings[day], own[day] = np.nan, Flag.GROSS_RANGE
        sudden, repeats = _habits(readings)
        place = _Place(readings, own, sudden, field, neighbours[at])
        _flag_flat_lines(place, repeats, accepted[:, at])
        _flag_steps(place, accepted[:, at])
        for day in range(len(field)):
            if own[day]:
                flags[day, at] = own[day]
    return flags


@njit(cache=True)
def _habits(readings: Doubles) -> tuple[Doubles, Doubles]:
    """Return what is sudden on each day, and the share of repeats, from the year before it."""
    sudden, repeats = np.empty(len(readings)), np.empty(len(readings))
    count, total, same = PRIOR_DAYS, PRIOR_DAYS * PRIOR_CHANGE_DEGC, PRIOR_DAYS * PRIOR_REPEATS
    for day in range(len(readings)):
        sudden[day] = max(LEAST_SUDDEN_DEGC, SUDDEN_CHANGES * total / count)
        repeats[day] = same / count
        for at, weight in ((day, 1), (day - YEAR, -1)):
            change = abs(readings[at] - readings[at - 1]) if at > 0 else np.nan
            if not np.isnan(change):
                count += weight
                total += weight * min(change, MOST_WARMING_DEGC)  # a wild reading counts for little
                same += weight if change == 0 else 0
    return sudden, repeats


@njit(cache=True)
def _flag_flat_lines(place: _Place, repeats: Doubles, accepted: Flags) -> None:
    """Flag a run of repeats that chance cannot explain, unless the water has cooled to ice."""
    readings, first, count, is_ice = place.readings, -1, 0, False
    for day in range(len(readings)):
        if np.isnan(readings[day]):
            continue
        if first < 0 or readings[day] != readings[first] or accepted[day]:
            before = readings[day] if first < 0 else readings[first]
            is_ice = readings[day] <= ICE_DEGC and before <= ICE_DEGC + LEAST_SUDDEN_DEGC
            first, count = day, 0
            continue
        count += 1
        is_unlikely = count >= FEWEST_REPEATS and repeats[first] ** count < FLAT_CHANCE
        if is_unlikely and not is_ice:
            for held in range(max(first + 1, day - HINDSIGHT_DAYS), day + 1):
                if readings[held] == readings[first]:
                    place.flags[held] = Flag.FLAT_LINE


@njit(cache=True)
def _flag_steps(place: _Place, accepted: Flags) -> None:
    """Flag each sudden change, and what follows until it is confirmed or undone."""
    readings, flags = place.readings, place.flags
    good = onset = last = -1  # the last good day, the first held day since, and the last reading
    good_days = 0
    for day in range(len(readings)):
        if np.isnan(readings[day]) or flags[day]:
            continue
        is_gradual = last == good and abs(readings[day] - readings[good]) <= place.sudden[day]
        if good < 0 or is_gradual or accepted[day]:
            flag = Flag.GOOD
        elif last == good or _is_undone(readings, good, onset, last, day):
            flag, onset = _judge_change(place, good, day), day
        elif _follows(readings, good, last, day) and good_days < PRIOR_DAYS:
            flag = Flag.GOOD  # the record's first readings may be the wrong ones
        else:
            flag = _judge_lasting_change(place, good, onset, last, day)
            if flag == Flag.GOOD:
                _release(flags[max(onset, day - HINDSIGHT_DAYS) : day])
            elif _has_recovered(place, good, last, day):
                flag = Flag.GOOD
        flags[day], last = flag, day
        if flag == Flag.GOOD:
            good, good_days = day, good_days + 1


@njit(cache=True)
def _release(flags: Codes) -> None:
    for day in range(len(flags)):
        if flags[day] in (Flag.SPIKE.value, Flag.NEIGHBOURS.value):
            flags[day] = Flag.GOOD


@njit(cache=True)
def _judge_change(place: _Place, good: int, day: int) -> Flag:
    change = abs(place.readings[day] - place.readings[good])
    if change <= place.sudden[day]:
        return Flag.GOOD
    if _is_out_of_season(place, day):
        return Flag.CLIMATOLOGY
    return Flag.SPIKE if change > place.sudden[day] * np.sqrt(day - good) else Flag.GOOD


@njit(cache=True)
def _judge_lasting_change(place: _Place, good: int, onset: int, last: int, day: int) -> Flag:
    """Confirm the change that began at `onset`, or name the test that it still fails."""
    readings = place.readings
    step = readings[onset] - readings[good]
    if _is_out_of_season(place, day):
        return Flag.CLIMATOLOGY
    if not (
        _is_possible(step, onset - good, place.sudden[onset])
        and _is_possible(readings[day] - readings[last], day - last, place.sudden[onset])
    ):
        return Flag.RATE_OF_CHANGE
    own = readings[day] - readings[good] - _change_around(place, good, day)
    if abs(own) > 0.75 * abs(step):
        return Flag.NEIGHBOURS
    return Flag.GOOD if _follows(readings, good, last, day) else Flag.SPIKE


@njit(cache=True)
def _is_possible(change: float, days: int, sudden: float) -> bool:
    most = MOST_WARMING_DEGC if change > 0 else MOST_COOLING_DEGC
    return abs(change) <= max(most, 1.5 * sudden) + SEASONAL_DEGC_A_DAY * (days - 1)


@njit(cache=True)
def _follows(readings: Doubles, good: int, last: int, day: int) -> bool:
    """Whether a reading is nearer to the held one than to the good one, and is no mere repeat."""
    return bool(0 < abs(readings[day] - readings[last]) < abs(readings[day] - readings[good]))


@njit(cache=True)
def _is_undone(readings: Doubles, good: int, onset: int, last: int, day: int) -> bool:
    """Whether a reading takes back over half of the step."""
    step = readings[onset] - readings[good]
    return bool((readings[last] - readings[day]) * step > step**2 / 2)


@njit(cache=True)
def _has_recovered(place: _Place, good: int, last: int, day: int) -> bool:
    """Whether the readings have drifted back to the last good one, or to last year's."""
    reading, sudden = place.readings[day], place.sudden[day]
    if reading == place.readings[last]:
        return False
    if day - good <= RECOVERY_DAYS and abs(reading - place.readings[good]) <= 0.75 * sudden:
        return True
    low, high = _last_season(place, day)
    return bool(abs(reading - (low + high) / 2) <= LEAST_SUDDEN_DEGC / 2)


@njit(cache=True)
def _is_out_of_season(place: _Place, day: int) -> bool:
    low, high = _last_season(place, day)
    margin = max(MOST_COOLING_DEGC, 1.5 * place.sudden[day])
    return bool(place.readings[day] < low - margin or place.readings[day] > high + margin)


@njit(cache=True)
def _last_season(place: _Place, day: int) -> tuple[float, float]:
    """Return the range of the good readings in the same month a year before, or NaN."""
    low = high = np.nan
    for at in range(max(day - YEAR - HALF_SEASON, 0), day - YEAR + HALF_SEASON + 1):
        if not place.flags[at]:
            low, high = np.fmin(low, place.readings[at]), np.fmax(high, place.readings[at])
    return low, high


@njit(cache=True)
def _change_around(place: _Place, first: int, day: int) -> float:
    """Return the change that a cell shares with its neighbours, or NaN if it has under two.

    The two that moved most like the cell speak for them, since a front crosses only some.
    """
    own = place.readings[day] - place.readings[first]
    nearest = second = np.inf
    for at in place.neighbours:
        apart = place.field[day, at] - place.field[first, at] - own if at >= 0 else np.nan
        if abs(apart) < abs(nearest):
            nearest, second = apart, nearest
        elif abs(apart) < abs(second):
            second = apart
    return float(own + second) if np.isfinite(second) else np.nan
