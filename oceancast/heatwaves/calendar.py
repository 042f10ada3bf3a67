"""Days of the year, and the years of a baseline that a record covers."""

from datetime import date

import pandas as pd

from oceancast.errors import InputError

Years = tuple[int, int]

DAYS = 366
MIN_YEARS = 3  # with fewer, one warm summer sets its own threshold
EDGE = pd.Timedelta(days=7)  # a year still counts if this much of either end is absent


def covered_years(baseline: Years, start: date, end: date) -> Years:
    """Return the part of the baseline that a record covers in whole years, or refuse it."""
    first = max(baseline[0], (pd.Timestamp(start) - EDGE - pd.Timedelta(days=1)).year + 1)
    last = min(baseline[1], (pd.Timestamp(end) + EDGE + pd.Timedelta(days=1)).year - 1)
    if last - first + 1 < MIN_YEARS:
        raise InputError(
            f"The record runs from {start:%Y-%m-%d} to {end:%Y-%m-%d}, which covers "
            f"{max(last - first + 1, 0)} whole years of the baseline {baseline[0]}-{baseline[1]}. "
            f"A threshold needs {MIN_YEARS}, and 30 are usual. Change the baseline, or add data."
        )
    return first, last


def moving_baseline(year: int, length: int, start: date, end: date) -> Years:
    """Return the `length` years before `year`, of a record that runs from `start` to `end`.

    A year with fewer behind it gets the record's first `length` whole years.
    """
    first, _ = covered_years((start.year, end.year), start, end)
    first = max(first, year - length)
    return covered_years((first, first + length - 1), start, end)


def shortfall(baseline: Years, used: Years) -> str | None:
    """Say so if only a part of the baseline was used."""
    if tuple(baseline) == used:
        return None
    return (
        f"The record covers only {used[0]}-{used[1]} of the baseline "
        f"{baseline[0]}-{baseline[1]}, so thresholds come from those {used[1] - used[0] + 1} years."
    )
