"""Observed days as one rule sees them, with the running counts that move an alert."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oceancast.arrays import Flags, Floats, Indices
from oceancast.heatwaves.rules import Levels

LAPSE_DAYS = 30  # without an active day, however many single hot ones
UNKNOWN = np.iinfo(np.int8).max


@dataclass(frozen=True)
class History:
    """Over (site, day), or over (day,) for one site. No day's entry depends on a later day's."""

    seen: Flags  # observed, and not bridged
    level: Levels  # from 1; 0 on a day that does not count
    active: Flags  # known on the day to call for a warning
    calm_days: Indices  # observed days in a row that did not count
    lapsed: Flags  # a whole month is known, and had no active day
    recent_level: Levels  # the highest of the easing period; UNKNOWN if that has a gap
    measure: Floats | None  # what the rule judges, if not the temperature itself

    @classmethod
    def of(
        cls,
        *,
        seen: Flags,
        known: Flags,
        level: Levels,
        active: Flags,
        easing_days: int,
        measure: Floats | None = None,
    ) -> "History":
        """`known` days are those seen or bridged."""
        lapsed = days_running(known & ~active) >= LAPSE_DAYS
        padded = np.pad(
            np.where(known, level, UNKNOWN), ((0, 0), (easing_days - 1, 0)), constant_values=UNKNOWN
        )
        recent = sliding_window_view(padded, level.shape[1], axis=1).max(axis=1)
        return cls(seen, level, active, days_running(seen & (level == 0)), lapsed, recent, measure)

    def __getitem__(self, site: int) -> "History":
        own: list[Any] = [None if rows is None else rows[site] for rows in vars(self).values()]
        return History(*own)


def days_running(flags: Flags) -> Indices:
    """Count, for each day, the flagged days in a row that end on it."""
    days = np.arange(1, flags.shape[-1] + 1, dtype=np.int32)
    running: Indices = days - np.maximum.accumulate(np.where(flags, 0, days), axis=-1)
    return running
