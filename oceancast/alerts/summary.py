"""The one summary of a site, from which its alerts, tables and charts take every number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oceancast.alerts.history import History
from oceancast.alerts.rules import RULES, Rule, Timing, chances
from oceancast.alerts.sites import SiteGroup, Water
from oceancast.alerts.state import RuleName
from oceancast.arrays import Floats, Indices
from oceancast.config.alerting import Site
from oceancast.heatwaves.rules import Levels

LIKELY = 0.5


class Reading(NamedTuple):
    day: date
    value: float


class Spell(NamedTuple):
    """The first run of forecast days on which a level is more likely than not."""

    onset: int  # among the leads, from 0. If no day in reach is that likely, the likeliest.
    days: int
    outlasts_forecast: bool


@dataclass(frozen=True)
class Chances:
    """The shares of trajectories at each of a rule's levels or higher."""

    daily: Floats  # over (level, lead)
    within: Sequence[float]  # by level: on some day within reach
    reach: int  # how many days a watch looks ahead

    def spell(self, level: int = 1) -> Spell:
        daily = self.daily[level - 1]
        onset = int(np.argmax(daily >= min(LIKELY, daily[: self.reach].max())))
        days = int(np.logical_and.accumulate(daily[onset:] >= LIKELY).sum())
        return Spell(onset, days, onset + days == len(daily))


@dataclass(frozen=True)
class Outlook:
    """One rule at one site: how its days were graded, and what the trajectories say."""

    site: str
    rule: RuleName
    timing: Timing
    days: Sequence[date]  # those of `history`, and then the forecast's
    history: History
    settings: str  # a fingerprint of all that defines this alert
    limits: tuple[float, ...] = ()  # the temperature of each level, if levels are such
    can_judge: bool = True  # a heatwave cannot be judged without a threshold
    chances: Chances | None = None  # None without a forecast

    @property
    def key(self) -> str:
        return f"{self.rule}:{self.site}"

    @cached_property
    def last(self) -> int:
        """The position of the last day that was graded from an observation, or -1."""
        return last_of(self.history.seen)


@dataclass(frozen=True)
class SiteSummary:
    site: Site
    water: Water
    days: Sequence[date]  # the observed days, and then the forecast's
    observed: Floats  # NaN where missing
    normal: Floats  # over `days`
    threshold: Floats  # over `days`
    expected: Floats  # by lead; empty without a forecast, as are the next two
    low: Floats
    high: Floats
    outlooks: Sequence[Outlook]

    @property
    def issued(self) -> date:
        """The day before the forecast's first. The site's own last reading may be older."""
        return self.days[len(self.observed) - 1]

    @cached_property
    def last(self) -> int:
        """The position of the site's last reading, or -1."""
        return last_of(np.isfinite(self.observed))

    @cached_property
    def peak(self) -> Reading | None:
        """The highest value of the forecast."""
        if not len(self.expected):
            return None
        lead = int(self.expected.argmax())
        return Reading(self.day_ahead(lead), float(self.expected[lead]))

    def day_ahead(self, lead: int) -> date:
        """Return the date of a lead, counted from 0."""
        return self.days[len(self.observed) + lead]

    def anomaly(self, position: int) -> float:
        return float(self.observed[position] - self.normal[position])


def summarise(group: SiteGroup, reach: int) -> list[SiteSummary]:
    """Apply each site's rules to its past and its trajectories. A watch looks `reach` days on."""
    past, ahead = group.observations, group.trajectories
    outlooks: list[list[Outlook]] = [[] for _ in group.sites]
    for rule, rows, observed in graded(group):
        own = observed
        if ahead:
            levels = rule.forecast(ahead.paths[:, rows], len(past.days))
            own = with_chances(own, levels, list(map(rule.levels, rule.sites)), reach)
        for row, outlook in zip(rows, own, strict=True):
            outlooks[row].append(outlook)
    none = np.empty((len(group.sites), 0), np.float32)
    expected, low, high = (ahead.expected, ahead.low, ahead.high) if ahead else (none, none, none)
    days = list(past.calendar.date)
    return [
        SiteSummary(
            site,
            group.waters[row],
            days,
            *(past.values[row], past.normal[row], past.threshold[row]),
            *(expected[row], low[row], high[row]),
            outlooks[row],
        )
        for row, site in enumerate(group.sites)
    ]


def graded(group: SiteGroup) -> Iterator[tuple[Rule, Indices, list[Outlook]]]:
    """Yield each rule that some site has, those sites' rows, and their outlooks, less chances."""
    days = list(group.observations.calendar.date)
    for kind in RULES:
        rows = np.flatnonzero([kind.applies(site) for site in group.sites])
        if not len(rows):
            continue
        rule = kind([group.sites[row] for row in rows.tolist()], group.observations.take(rows))
        history, can_judge = rule.history(), rule.can_judge().tolist()
        outlooks = [
            Outlook(
                site.name,
                rule.name,
                rule.timing,
                days,
                history[n],
                rule.settings(site, group.waters[row]),
                rule.limits(site),
                can_judge[n],
            )
            for n, (row, site) in enumerate(zip(rows.tolist(), rule.sites, strict=True))
        ]
        yield rule, rows, outlooks


def with_chances(
    outlooks: list[Outlook], levels: Levels, counts: list[int], reach: int
) -> list[Outlook]:
    """Add what `levels` over (member, site, lead) say. Each site has `counts` levels."""
    daily = chances(levels, max(counts))
    within = chances(levels[..., :reach].max(axis=-1), max(counts)).T.tolist()
    return [
        replace(outlook, chances=Chances(daily[:count, n], within[n][:count], reach))
        if outlook.can_judge
        else outlook
        for n, (outlook, count) in enumerate(zip(outlooks, counts, strict=True))
    ]


def last_of(flags: np.ndarray) -> int:
    return len(flags) - 1 - int(flags[::-1].argmax()) if flags.any() else -1
