"""Join the observed days to each forecast trajectory, and apply the heatwave rules to the whole."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd

from oceancast.arrays import Flags, Floats
from oceancast.config.alerting import AREA, CATEGORIES, Site
from oceancast.heatwaves.rules import (
    MAX_GAP,
    MIN_DURATION,
    Levels,
    bridge_gaps,
    confirmed,
    grade_days,
)

Rule = Literal["heatwave", "limit", "area"]

BRIDGED_DAYS = 3
JOINED_DAYS = MIN_DURATION + MAX_GAP  # all of the past that can make a future day part of an event
AREA_EASING = 0.75  # of `area_share`: the region stays hot down to this, so that it does not flap


@dataclass(frozen=True)
class Past:
    """One subject's observed days, oldest first, up to the issue date."""

    temperature: Floats  # NaN where unknown
    anomaly: Floats
    hot: Flags  # over the threshold, and within the site's filters
    active: Flags  # known on the day to be in a heatwave
    category: Levels
    seen: Flags  # observed, and not bridged

    @property
    def bridged(self) -> Flags:
        return np.isfinite(self.temperature) & ~self.seen

    def __getitem__(self, days: slice) -> "Past":
        return Past(*(series[days] for series in vars(self).values()))


@dataclass(frozen=True)
class Prospect:
    """What the trajectories say. The details are medians over those with a heatwave."""

    chance: float  # of a heatwave day within the watch's reach
    onset_lead: int = 0
    peak_lead: int = 0
    peak_degc: float = np.nan
    category: int = 0
    days: int = 0  # from the onset
    outlasts_forecast: bool = False


@dataclass(frozen=True)
class Outlook:
    site: str
    rule: Rule
    issued: date
    past: Past
    prospect: Prospect
    settings: str  # a fingerprint of all that defines this subject's heatwaves
    limit_degc: float | None = None
    distance_km: float | None = None
    share: float | None = None  # of the region's area that is in a heatwave
    has_threshold: bool = True  # without one, heatwaves cannot be judged

    @property
    def key(self) -> str:
        return f"{self.rule}:{AREA if self.rule == 'area' else self.site}"


@dataclass(frozen=True)
class Graded:
    """Days over (..., cell, day), with the heatwave rules applied."""

    temperature: Floats
    category: Levels
    in_event: Flags


def grade_past(observed: Floats, mean: Floats, threshold: Floats) -> Graded:
    """Over (cell, day). Short gaps are bridged, but none at the end, where nothing follows."""
    bridged = bridge_gaps(observed, BRIDGED_DAYS, ends=False).astype(np.float32)
    category = grade_days(bridged, mean, threshold).category
    return Graded(np.where(np.isnan(threshold), np.nan, bridged), category, confirmed(category))


def grade_paths(recent: Floats, paths: Floats, mean: Floats, threshold: Floats) -> Graded:
    """Grade `paths` (member, cell, lead) after the `recent` days. The curves span both."""
    before = np.broadcast_to(recent, (len(paths), *recent.shape))
    days = grade_days(np.concatenate([before, paths], axis=-1), mean, threshold)
    ahead = np.s_[..., recent.shape[-1] :]
    return Graded(paths, days.category[ahead], days.in_event[ahead])


def chances(paths: Graded) -> Floats:
    """Return each category's chance over (category, cell, lead). They add up to a heatwave's."""
    level = np.maximum(paths.category, 1) * paths.in_event  # a gap inside an event is Moderate
    counts = [(level == n + 1).sum(axis=0, dtype=np.int16) for n in range(len(CATEGORIES))]
    return np.divide(counts, len(level), dtype=np.float32)


def site_past(
    site: Site,
    rule: Rule,
    days: Graded,
    cell: int,
    given: Floats,
    mean: Floats,
    times: pd.DatetimeIndex,
) -> Past:
    """`given` and `mean` are this cell's own series, before bridging."""
    own = Graded(*(series[cell] for series in vars(days).values()))
    if rule == "limit":
        own = Graded(given, own.category, own.in_event)
    hot, active = _counted(site, rule, own, times.month.to_numpy())
    seen = np.isfinite(given)
    return Past(own.temperature, own.temperature - mean, hot, active, own.category, seen)


def site_prospect(
    site: Site, rule: Rule, paths: Graded, cell: int, months: Floats, reach: int
) -> Prospect:
    own = Graded(*(series[:, cell] for series in vars(paths).values()))
    return prospect(_counted(site, rule, own, months)[1], own.temperature, own.category, reach)


def rules_of(site: Site) -> tuple[Rule, ...]:
    return ("heatwave",) if site.limit_degc is None else ("heatwave", "limit")


def prospect(active: Flags, temperature: Floats, category: Levels, reach: int) -> Prospect:
    """Describe each trajectory's first spell, over (member, lead), if it starts within reach."""
    likely = active[:, :reach].any(axis=1)
    if not likely.any():
        return Prospect(0.0)
    active, temperature, category = active[likely], temperature[likely], category[likely]
    begun = np.logical_or.accumulate(active, axis=1)
    spell = begun & ~np.logical_or.accumulate(begun & ~active, axis=1)
    warmth = np.where(spell, temperature, -np.inf)
    traits = [
        spell.argmax(axis=1) + 1,
        warmth.argmax(axis=1) + 1,
        warmth.max(axis=1),
        (category * spell).max(axis=1),
        spell.sum(axis=1),
        spell[:, -1],
    ]
    onset, peak, degc, level, days, outlasts = np.sort(traits)[:, len(spell) // 2]
    return Prospect(
        float(likely.mean()),
        int(onset),
        int(peak),
        float(degc),
        int(level),
        int(days),
        bool(outlasts),
    )


def _counted(site: Site, rule: Rule, days: Graded, months: Floats) -> tuple[Flags, Flags]:
    """Return the days that are hot, and those in a heatwave, as far as the site cares."""
    if rule == "limit":
        over = days.temperature >= (np.inf if site.limit_degc is None else site.limit_degc)
        return over, over
    least = CATEGORIES.index(site.min_category) + 1
    wanted = np.maximum(days.category, 1) >= least
    if site.months:
        wanted &= np.isin(months, site.months)
    if site.min_degc is not None:
        wanted &= days.temperature >= site.min_degc
    return wanted & (days.category > 0), wanted & days.in_event
