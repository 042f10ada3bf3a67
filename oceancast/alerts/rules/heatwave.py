"""Hobday's marine heatwave, on the days that pass a site's filters. Levels are its categories."""

from collections.abc import Sequence

import numpy as np

from oceancast.alerts.rules.history import History
from oceancast.alerts.rules.rule import Rule, Timing, chances
from oceancast.alerts.rules.water import Observations, Water
from oceancast.arrays import Flags, Floats
from oceancast.config.alerting import Site
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves.rules import MAX_GAP, MIN_DURATION, Days, Levels, confirmed, grade_days
from oceancast.variables import CATEGORIES

JOINED_DAYS = MIN_DURATION + MAX_GAP  # all of the past that can make a future day part of an event


class Heatwave(Rule):
    name = "heatwave"
    timing = Timing(onset=MIN_DURATION, easing=28)

    def __init__(self, sites: Sequence[Site], observations: Observations) -> None:
        super().__init__(sites, observations)
        least = [CATEGORIES.index(site.min_category) + 1 for site in sites]
        floors = [-np.inf if site.min_degc is None else site.min_degc for site in sites]
        months = [[not s.months or month in s.months for month in range(1, 13)] for s in sites]
        self.least = np.array(least, np.int8)[:, None]
        self.floor = np.array(floors, np.float32)[:, None]
        self.in_season = np.array(months)[:, observations.calendar.month - 1]
        self.is_filtered = max(least) > 1 or max(floors) > -np.inf or not self.in_season.all()

    @classmethod
    def levels(cls, site: Site) -> int:
        return len(CATEGORIES)

    def history(self) -> History:
        past = self.observations
        category, has_threshold = observed_categories(past)
        counted = self._counted(past.bridged, category, 0)
        return History.of(
            seen=np.isfinite(past.values) & has_threshold,
            known=np.isfinite(past.bridged) & has_threshold,
            level=category * counted,
            active=confirmed(category) & counted,
            easing_days=self.timing.easing,
        )

    def forecast(self, paths: Floats, end: int) -> Levels:
        level = event_levels(grade_paths(self.observations, paths, end))
        return level * self._counted(paths, level, end) if self.is_filtered else level

    def series(self, paths: Floats) -> dict[str, Floats]:
        past = self.observations
        return heatwave_fields(past, grade_paths(past, paths, len(past.days)))

    def settings(self, site: Site, water: Water) -> str:
        baseline = self.observations.baseline.identity + water.identity
        filters = site.months, site.min_category, site.min_degc
        return fingerprint(baseline, site.lat, site.lon, *filters)

    def can_judge(self) -> Flags:
        past = self.observations
        known: Flags = np.isfinite(past.baseline.threshold[:, len(past.days)])
        return known

    def _counted(self, values: Floats, category: Levels, start: int) -> Flags:
        in_season = self.in_season[:, start : start + values.shape[-1]]
        counted: Flags = (category >= self.least) & in_season & (values >= self.floor)
        return counted


def observed_categories(past: Observations) -> tuple[Levels, Flags]:
    """Return each observed day's category, and whether the day has a threshold."""
    days = np.s_[:, : len(past.days)]
    normal, threshold = past.baseline.normal[days], past.baseline.threshold[days]
    return grade_days(past.bridged, normal, threshold).category, np.isfinite(threshold)


def grade_paths(past: Observations, paths: Floats, end: int) -> Days:
    """Apply the heatwave rules to each trajectory, joined to the days before position `end`."""
    recent = past.leading_to(paths, end, JOINED_DAYS)
    joined = np.concatenate([np.broadcast_to(recent, (len(paths), *recent.shape)), paths], axis=-1)
    span = np.s_[:, end - recent.shape[1] : end + paths.shape[-1]]
    days = grade_days(joined, past.baseline.normal[span], past.baseline.threshold[span])
    ahead = np.s_[..., recent.shape[1] :]
    return Days(days.category[ahead], days.in_event[ahead])


def event_levels(days: Days) -> Levels:
    """Return the category of each day in an event, and else 0. A gap inside one is Moderate."""
    level: Levels = np.maximum(days.category, 1) * days.in_event
    return level


def heatwave_fields(past: Observations, days: Days) -> dict[str, Floats]:
    """Return the chance of a heatwave and of each category, and the threshold, by (place, lead)."""
    threshold = past.baseline.threshold[:, len(past.days) :][:, : days.category.shape[-1]]
    at_least = np.where(np.isnan(threshold), np.nan, chances(event_levels(days), len(CATEGORIES)))
    exactly = (-np.diff(at_least, axis=0, append=0)).astype(np.float32) + 0  # and never -0
    names = [f"heatwave_{category.lower()}_probability" for category in CATEGORIES]
    return {
        "heatwave_probability": at_least[0].astype(np.float32),
        **dict(zip(names, exactly, strict=True)),
        "heatwave_threshold": threshold,
    }
