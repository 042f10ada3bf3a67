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
from oceancast.heatwaves.rules import bridge_gaps
from oceancast.steps import Step

PAST_DAYS = 366  # that the rules are shown
BRIDGED_DAYS = 3
LONGEST_FORECAST = 45  # steps


def calendar_of(days: pd.DatetimeIndex, step: Step = Step.DAY) -> pd.DatetimeIndex:
    """Return the observed steps, and then those that a forecast can have."""
    return step.calendar(days[0], step.shift(days[-1], LONGEST_FORECAST))


@dataclass(frozen=True)
class Water:
    """Which water a site's numbers describe."""

    description: str  # in few words, such as "your logger at 5 m"
    distance_km: float | None = None  # from the site to its cell
    caveat: str = ""  # a short sentence that every alert carries
    identity: str = ""  # when this changes, alerts are judged anew, as after a change of settings
    is_logged: bool = False  # then its forecast goes on from the sea while its readings are late


@dataclass(frozen=True)
class Baseline:
    """What is usual at some places, on each step of `calendar_of` their observations."""

    normal: Floats  # over (place, step)
    threshold: Floats
    mmm: Floats  # over (place,): the maximum monthly mean, for corals
    identity: str = ""  # changes when the baseline's settings or the archive do

    @classmethod
    def unknown(cls, places: int, days: pd.DatetimeIndex) -> "Baseline":
        blank = np.full((places, len(days) + LONGEST_FORECAST), np.nan, np.float32)
        return cls(blank, blank, blank[:, 0])

    def take(self, rows: Indices) -> "Baseline":
        return Baseline(self.normal[rows], self.threshold[rows], self.mmm[rows], self.identity)


@dataclass(frozen=True, eq=False)
class Observations:
    """Consecutive days, or months, at some places, up to the one before a forecast's first."""

    days: pd.DatetimeIndex
    values: Floats  # over (place, day); NaN where missing or held back
    baseline: Baseline
    step: Step = Step.DAY

    @cached_property
    def calendar(self) -> pd.DatetimeIndex:
        return calendar_of(self.days, self.step)

    @cached_property
    def bridged(self) -> Floats:
        """The values, with short gaps filled, but none at the end, where nothing follows."""
        return bridge_gaps(self.values, BRIDGED_DAYS, ends=False).astype(np.float32)

    def take(self, rows: Indices) -> "Observations":
        return Observations(self.days, self.values[rows], self.baseline.take(rows), self.step)

    def last(self, count: int) -> "Observations":
        """Keep only the last steps."""
        usual, kept = self.baseline, np.s_[:, max(len(self.days) - count, 0) :]
        baseline = Baseline(usual.normal[kept], usual.threshold[kept], usual.mmm, usual.identity)
        return Observations(self.days[-count:], self.values[kept], baseline, self.step)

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


@dataclass(frozen=True)
class SiteGroup:
    """Sites whose series share a calendar, a row each. Any one may end in missing days."""

    sites: Sequence[Site]
    waters: Sequence[Water]
    observations: Observations
    trajectories: Trajectories | None = None  # None without a forecast
