"""The one summary of a site, from which its alerts, tables and charts take every number."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oceancast.alerts.rules.chlorophyll import Chlorophyll
from oceancast.alerts.rules.coral import Coral
from oceancast.alerts.rules.heatwave import Heatwave
from oceancast.alerts.rules.history import History
from oceancast.alerts.rules.limits import ColdLimit, Limit
from oceancast.alerts.rules.rule import Rule, Timing, chances
from oceancast.alerts.rules.water import SiteGroup, Water
from oceancast.arrays import Floats, Indices
from oceancast.config.alerting import RuleName, Site
from oceancast.heatwaves.rules import Levels

RULES: tuple[type[Rule], ...] = (Heatwave, Limit, ColdLimit, Coral, Chlorophyll)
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

    def spell(self, level: int = 1) -> Spell | None:
        """Return None if no trajectory reaches the level within reach."""
        if not self.within[level - 1]:
            return None
        daily = self.daily[level - 1].tolist()
        needed = min(LIKELY, max(daily[: self.reach]))
        onset = next(lead for lead, chance in enumerate(daily) if chance >= needed)
        end = next((n for n in range(onset, len(daily)) if daily[n] < LIKELY), len(daily))
        return Spell(onset, end - onset, end == len(daily))


@dataclass(frozen=True)
class Outlook:
    """One rule at one site: how its days were graded, and what the trajectories say."""

    site: str
    rule: RuleName
    timing: Timing
    days: Sequence[date]  # those of `history`, and then the forecast's
    history: History
    settings: str  # a fingerprint of all that defines this alert
    levels: int
    limits: tuple[float, ...] = ()  # the temperature of each level, if levels are such
    can_judge: bool = True  # not with too short a past to say what is usual
    chances: Chances | None = None  # None without a forecast
    series: Mapping[str, Floats] = field(default_factory=dict)  # by lead, for the site's table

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
    paths: Floats | None = None  # the trajectories, over (member, lead)
    sea: "SiteSummary | None" = None  # that of its cell, if the site has a series of its own
    rmse: Floats | None = None  # then that of its own forecasts by lead, if it has made enough

    @property
    def issued(self) -> date:
        """The day before the forecast's first. The site's own last reading may be older."""
        return self.days[len(self.observed) - 1]

    @cached_property
    def last(self) -> int:
        """The position of the site's last reading, or -1."""
        return last_of(np.isfinite(self.observed))

    def extreme(self, rule: RuleName = "heatwave") -> Reading | None:
        """Return the highest value of the forecast, or for a cold limit the lowest."""
        if not len(self.expected):
            return None
        lowest, highest = self._extremes
        return lowest if rule == "cold" else highest

    @cached_property
    def _extremes(self) -> list[Reading]:
        leads = int(self.expected.argmin()), int(self.expected.argmax())
        return [Reading(self.day_ahead(lead), float(self.expected[lead])) for lead in leads]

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
            paths = ahead.paths[:, rows]
            own = with_forecast(
                own, rule.forecast(paths, len(past.days)), rule.series(paths), reach
            )
        for row, outlook in zip(rows, own, strict=True):
            outlooks[row].append(outlook)
    none = np.empty((len(group.sites), 0), np.float32)
    expected, low, high = (ahead.expected, ahead.low, ahead.high) if ahead else (none, none, none)
    days = list(past.calendar.date)
    series = past.values, past.baseline.normal, past.baseline.threshold, expected, low, high
    courses = ahead.paths.swapaxes(0, 1) if ahead else [None] * len(group.sites)
    return [
        SiteSummary(site, water, days, values, usual, threshold, mean, p10, p90, own, members)
        for site, water, own, members, values, usual, threshold, mean, p10, p90 in zip(
            group.sites, group.waters, outlooks, courses, *series, strict=True
        )
    ]


def graded(group: SiteGroup) -> Iterator[tuple[Rule, Indices, list[Outlook]]]:
    """Yield each rule that some site has, those sites' rows, and their outlooks, less chances."""
    past, days = group.observations, list(group.observations.calendar.date)
    for kind in RULES:
        rows = np.flatnonzero([kind.levels(site) for site in group.sites])
        if kind.step is not past.step or not len(rows):
            continue
        rule = kind([group.sites[row] for row in rows.tolist()], past.take(rows))
        history, can_judge = rule.history(), rule.can_judge().tolist()
        outlooks = [
            Outlook(
                site.name,
                rule.name,
                rule.timing,
                days,
                history[n],
                rule.settings(site, group.waters[row]),
                rule.levels(site),
                rule.limits(site),
                can_judge[n],
            )
            for n, (row, site) in enumerate(zip(rows.tolist(), rule.sites, strict=True))
        ]
        yield rule, rows, outlooks


def with_forecast(
    outlooks: list[Outlook], levels: Levels, series: Mapping[str, Floats], reach: int
) -> list[Outlook]:
    """Add what `levels` over (member, site, lead) say, and each site's row of `series`."""
    most = max(outlook.levels for outlook in outlooks)
    daily, within = chances(levels, most), chances_within(levels, most, reach).tolist()
    return [
        replace(
            outlook,
            chances=Chances(daily[: outlook.levels, n], within[n][: outlook.levels], reach),
            series={name: rows[n] for name, rows in series.items()},
        )
        if outlook.can_judge
        else outlook
        for n, outlook in enumerate(outlooks)
    ]


def chances_within(levels: Levels, most: int, reach: int) -> Floats:
    """Return the chance of each level on some day within reach, over (site, level)."""
    highest = levels[..., 0].copy()
    for lead in range(1, min(reach, levels.shape[-1])):  # max() is slow along a short last axis
        np.maximum(highest, levels[..., lead], out=highest)
    return chances(highest, most).T


def last_of(flags: np.ndarray) -> int:
    return len(flags) - 1 - int(flags[::-1].argmax()) if flags.any() else -1
