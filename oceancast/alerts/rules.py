"""The kinds of alert. Each grades days into levels, and one state machine does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from oceancast.alerts.history import History
from oceancast.alerts.sites import Observations, Water
from oceancast.alerts.state import RuleName
from oceancast.arrays import Flags, Floats
from oceancast.config.alerting import CATEGORIES, Site
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves.rules import MAX_GAP, MIN_DURATION, Days, Levels, confirmed, grade_days

JOINED_DAYS = MIN_DURATION + MAX_GAP  # all of the past that can make a future day part of an event


class Timing(NamedTuple):
    """How many observed days each change of an alert takes."""

    onset: int = 1  # that count, in a row, for a warning
    easing: int = 5  # below its level, before a warning steps down
    clear: int = 5  # that do not count, for an all-clear, if the forecast agrees
    sure: int = 10  # and whatever the forecast says


HEATWAVE_TIMING = Timing(onset=MIN_DURATION, easing=28)


class Rule(ABC):
    """One kind of alert, at the sites that have it."""

    name: ClassVar[RuleName]
    timing: ClassVar[Timing] = Timing()

    def __init__(self, sites: Sequence[Site], observations: Observations) -> None:
        self.sites, self.observations = sites, observations

    @staticmethod
    @abstractmethod
    def applies(site: Site) -> bool: ...

    @abstractmethod
    def history(self) -> History:
        """Grade the observed days."""

    @abstractmethod
    def forecast(self, paths: Floats, end: int) -> Levels:
        """Grade trajectories over (member, site, lead) that start at position `end`."""

    @abstractmethod
    def settings(self, site: Site, water: Water) -> str:
        """Digest all that defines a site's alerts of this kind."""

    def limits(self, site: Site) -> tuple[float, ...]:
        """Return the temperature of each level, for a rule that has such."""
        return ()

    def levels(self, site: Site) -> int:
        return len(self.limits(site))

    def can_judge(self) -> Flags:
        return np.ones(len(self.sites), bool)


class Heatwave(Rule):
    """Hobday's marine heatwave, on the days that pass a site's filters. Levels are categories."""

    name = "heatwave"
    timing = HEATWAVE_TIMING

    def __init__(self, sites: Sequence[Site], observations: Observations) -> None:
        super().__init__(sites, observations)
        least = [CATEGORIES.index(site.min_category) + 1 for site in sites]
        floors = [-np.inf if site.min_degc is None else site.min_degc for site in sites]
        months = [[not s.months or month in s.months for month in range(1, 13)] for s in sites]
        self.least = np.array(least, np.int8)[:, None]
        self.floor = np.array(floors, np.float32)[:, None]
        self.in_season = np.array(months)[:, observations.calendar.month - 1]

    @staticmethod
    def applies(site: Site) -> bool:
        return True

    def history(self) -> History:
        past, days = self.observations, np.s_[:, : len(self.observations.days)]
        category = grade_days(past.bridged, past.normal[days], past.threshold[days]).category
        counted = self._counted(past.bridged, category, 0)
        has_threshold = np.isfinite(past.threshold[days])
        return History.of(
            seen=np.isfinite(past.values) & has_threshold,
            known=np.isfinite(past.bridged) & has_threshold,
            level=category * counted,
            active=confirmed(category) & counted,
            easing_days=self.timing.easing,
        )

    def forecast(self, paths: Floats, end: int) -> Levels:
        level = event_levels(grade_paths(self.observations, paths, end))
        return level * self._counted(paths, level, end)

    def settings(self, site: Site, water: Water) -> str:
        baseline = self.observations.curves.identity + water.identity
        filters = site.months, site.min_category, site.min_degc
        return fingerprint(baseline, site.lat, site.lon, *filters)

    def levels(self, site: Site) -> int:
        return len(CATEGORIES)

    def can_judge(self) -> Flags:
        known: Flags = np.isfinite(self.observations.threshold[:, len(self.observations.days)])
        return known

    def _counted(self, values: Floats, category: Levels, start: int) -> Flags:
        in_season = self.in_season[:, start : start + values.shape[-1]]
        return (category >= self.least) & in_season & (values >= self.floor)


class Limit(Rule):
    """Water at or over a set temperature. Level n is the nth limit."""

    name = "limit"

    def __init__(self, sites: Sequence[Site], observations: Observations) -> None:
        super().__init__(sites, observations)
        limits = [self.limits(site) for site in sites]
        self.steps = np.full((max(map(len, limits)), len(sites), 1), np.nan, np.float32)
        for row, own in enumerate(limits):
            self.steps[: len(own), row, 0] = own

    @staticmethod
    def applies(site: Site) -> bool:
        return bool(site.limit_degc)

    def history(self) -> History:
        past = self.observations
        level = self._passed(past.values)
        return History.of(
            seen=np.isfinite(past.values),
            known=np.isfinite(past.bridged),
            level=level,
            active=level > 0,
            easing_days=self.timing.easing,
        )

    def forecast(self, paths: Floats, end: int) -> Levels:
        return self._passed(paths)

    def settings(self, site: Site, water: Water) -> str:
        return fingerprint(site.lat, site.lon, *self.limits(site), *filter(None, [water.identity]))

    def limits(self, site: Site) -> tuple[float, ...]:
        return site.limit_degc

    def _passed(self, values: Floats) -> Levels:
        level = np.zeros(values.shape, np.int8)
        for limit in self.steps:
            level += values >= limit
        return level


RULES: tuple[type[Rule], ...] = (Heatwave, Limit)


def grade_paths(past: Observations, paths: Floats, end: int) -> Days:
    """Apply the heatwave rules to each trajectory, joined to the days before position `end`."""
    recent = past.leading_to(paths, end, JOINED_DAYS)
    joined = np.concatenate([np.broadcast_to(recent, (len(paths), *recent.shape)), paths], axis=-1)
    span = np.s_[:, end - recent.shape[1] : end + paths.shape[-1]]
    days = grade_days(joined, past.normal[span], past.threshold[span])
    ahead = np.s_[..., recent.shape[1] :]
    return Days(days.category[ahead], days.in_event[ahead])


def event_levels(days: Days) -> Levels:
    """Return the category of each day in an event, and else 0. A gap inside one is Moderate."""
    level: Levels = np.maximum(days.category, 1) * days.in_event
    return level


def chances(level: Levels, levels: int) -> Floats:
    """Return the share of members, the first axis, at each level or higher, on a new first axis."""
    counts = [(level > below).sum(axis=0, dtype=np.int16) for below in range(levels)]
    return np.divide(counts, len(level))
