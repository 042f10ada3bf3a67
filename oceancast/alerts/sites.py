"""What is known of the water at some sites: its past, its normal, and its possible futures.

Arrays hold many sites at once. Nothing here knows whether a series is a grid cell's or a logger's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from oceancast.arrays import Floats, Indices
from oceancast.config.alerting import Site
from oceancast.heatwaves.calendar import DAYS, day_numbers
from oceancast.heatwaves.rules import bridge_gaps

BRIDGED_DAYS = 3
LONGEST_FORECAST_DAYS = 45


@dataclass(frozen=True)
class Water:
    """Which water a site's numbers describe."""

    description: str  # such as "modelled sea surface temperature"
    distance_km: float | None = None  # from the site to its cell
    caveat: str = ""  # a short sentence that every alert carries
    identity: str = ""  # when this changes, alerts are judged anew, as after a change of settings


@dataclass(frozen=True)
class Curves:
    """The baseline's mean and heatwave threshold, over (place, day of the year)."""

    mean: Floats
    threshold: Floats
    identity: str = ""  # changes when the baseline or the archive does

    @classmethod
    def unknown(cls, places: int) -> "Curves":
        return cls(*np.full((2, places, DAYS), np.nan, np.float32))


@dataclass(frozen=True, eq=False)
class Observations:
    """Consecutive days at some places, up to the day before a forecast's first."""

    days: pd.DatetimeIndex
    values: Floats  # over (place, day); NaN where missing or held back
    curves: Curves

    @cached_property
    def calendar(self) -> pd.DatetimeIndex:
        """The observed days, and then the forecast's. `normal` and `threshold` span it."""
        return pd.date_range(self.days[0], periods=len(self.days) + LONGEST_FORECAST_DAYS)

    @cached_property
    def normal(self) -> Floats:
        return self.curves.mean[:, day_numbers(self.calendar)].astype(np.float32)

    @cached_property
    def threshold(self) -> Floats:
        return self.curves.threshold[:, day_numbers(self.calendar)].astype(np.float32)

    @cached_property
    def bridged(self) -> Floats:
        """The values, with short gaps filled, but none at the end, where nothing follows."""
        return bridge_gaps(self.values, BRIDGED_DAYS, ends=False).astype(np.float32)

    def take(self, rows: Indices) -> "Observations":
        curves = Curves(self.curves.mean[rows], self.curves.threshold[rows], self.curves.identity)
        return Observations(self.days, self.values[rows], curves)

    def leading_to(self, paths: Floats, end: int, count: int) -> Floats:
        """Return up to `count` days before position `end`, bridged to the trajectories' start.

        So a place that reports a day or two late keeps its run of hot days.
        """
        recent = self.values[:, max(end - count - BRIDGED_DAYS, 0) : end]
        joined = np.column_stack([recent, paths[..., 0].mean(axis=0)])
        bridged = bridge_gaps(joined, BRIDGED_DAYS, ends=False)[:, :-1]
        return bridged[:, -count:].astype(np.float32)


@dataclass(frozen=True)
class Trajectories:
    """A forecast from the day after the last of some `Observations`."""

    paths: Floats  # over (member, place, lead)
    expected: Floats  # the published forecast, over (place, lead)
    low: Floats  # its 10% quantile
    high: Floats  # and its 90%

    @classmethod
    def of(cls, paths: Floats) -> "Trajectories":
        low, median, high = np.quantile(paths, [0.1, 0.5, 0.9], axis=0).astype(np.float32)
        return cls(paths, median, low, high)


@dataclass(frozen=True)
class SiteGroup:
    """Sites whose series share a calendar, a row each. Any one may end in missing days."""

    sites: Sequence[Site]
    waters: Sequence[Water]
    observations: Observations
    trajectories: Trajectories | None = None  # None when the forecast failed
