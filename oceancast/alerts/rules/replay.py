"""Run the alert rules day by day over past forecasts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from oceancast.alerts.rules.area import area_levels, forecast_sums, observed_sums, summarise_area
from oceancast.alerts.rules.heatwave import JOINED_DAYS, grade_paths
from oceancast.alerts.rules.lifecycle import Foresight, advance
from oceancast.alerts.rules.state import Alert, Change, TrackRecord
from oceancast.alerts.rules.summary import Outlook, chances_within, graded
from oceancast.alerts.rules.water import Observations, SiteGroup, Water
from oceancast.arrays import Floats, Indices
from oceancast.config.alerting import Heatwaves, RuleName
from oceancast.heatwaves.rules import Levels


class PastForecast(NamedTuple):
    issued: date
    paths: Floats  # over (member, place, lead), for `leads_needed` at least
    expected: Floats  # over (place, lead), to the forecast's end


class Subjects(NamedTuple):
    """The outlooks of one rule, and how to get their forecast from that of some places."""

    outlooks: Sequence[Outlook]
    places: Indices
    grade: Callable[[Floats, int], Levels]
    areas: Floats | None = None  # if the places are averaged into one subject


class Log(NamedTuple):
    """All that one rule would have sent for one site."""

    site: str
    rule: RuleName
    limits: tuple[float, ...]
    changes: list[Change]


def leads_needed(rules: Heatwaves) -> int:
    """No later day can change whether one within reach is part of a heatwave."""
    return rules.watch_days + JOINED_DAYS


def site_subjects(group: SiteGroup, places: Indices | None = None) -> list[Subjects]:
    """`places` gives each site's row in the forecasts, if that is not its row in the group."""
    return [
        Subjects(outlooks, rows if places is None else places[rows], rule.forecast)
        for rule, rows, outlooks in graded(group)
    ]


def area_subjects(past: Observations, places: Indices, areas: Floats, rules: Heatwaves) -> Subjects:
    """Let some cells, whose `areas` add up to 1, stand for the region."""

    def grade(paths: Floats, end: int) -> Levels:
        return area_levels(forecast_sums(grade_paths(past, paths, end), areas), rules.area_share)

    region = summarise_area(observed_sums(past, areas), None, np.empty(0), past, Water(""), rules)
    return Subjects(region.outlooks, places, grade, areas)


def replay(
    subjects: Sequence[Subjects], forecasts: Iterable[PastForecast], rules: Heatwaves
) -> list[Log]:
    days: list[date] = []
    foreseen: list[list[tuple[Floats, Floats]]] = [[] for _ in subjects]
    for forecast in forecasts:
        days.append(forecast.issued)
        for some, own in zip(subjects, foreseen, strict=True):
            own.append(_foresee(some, forecast, rules))
    logs = []
    for some, own in zip(subjects, foreseen, strict=True):
        within, extremes = (np.stack(part, axis=1) for part in zip(*own, strict=True))
        todays = np.array([(day - some.outlooks[0].days[0]).days for day in days])
        for n, outlook in enumerate(some.outlooks):
            changes = _follow(outlook, todays, within[n], extremes[n], rules.watch_chance)
            logs.append(Log(outlook.site, outlook.rule, outlook.limits, list(changes)))
    return logs


def replay_observed(outlook: Outlook) -> Log:
    """Follow a rule that has no forecast through every step that it can judge."""
    todays = np.flatnonzero(outlook.history.seen)
    changes = _follow(outlook, todays, np.empty((len(todays), 0)), todays, 1)
    return Log(outlook.site, outlook.rule, (), list(changes))


def track_record(logs: Iterable[Log]) -> TrackRecord:
    record = TrackRecord()
    for log in logs:
        before = None
        for change in log.changes:
            record, before = record.after(change, before), change.alert
    return record


def _foresee(some: Subjects, forecast: PastForecast, rules: Heatwaves) -> tuple[Floats, Floats]:
    """Return the chances within reach over (subject, level), and each forecast's extreme."""
    first, most = some.outlooks[0], max(outlook.levels for outlook in some.outlooks)
    leads = leads_needed(rules) if first.timing.onset > 1 else rules.watch_days
    paths, expected = forecast.paths[:, some.places, :leads], forecast.expected[some.places]
    levels = some.grade(paths, (forecast.issued - first.days[0]).days + 1)
    expected = expected if some.areas is None else (some.areas @ expected)[None]
    extremes = expected.min(axis=1) if first.rule == "cold" else expected.max(axis=1)
    return chances_within(levels, most, rules.watch_days), extremes


def _follow(
    outlook: Outlook, todays: Indices, within: Floats, extremes: np.ndarray, watch_chance: float
) -> Iterator[Change]:
    """Most days are calm, with no alert to move and none to raise, and cost no call."""
    past, seen = outlook.history, outlook.history.seen[todays]
    may_raise = past.active[todays] | (within >= watch_chance).any(axis=1)
    alert: Alert | None = None
    is_active = False
    for today, is_due, chances, extreme in zip(
        *(values[seen].tolist() for values in (todays, may_raise, within, extremes)), strict=True
    ):
        if is_due or is_active:
            ahead = Foresight(chances, extreme, watch_chance) if chances else None
            if change := advance(alert, outlook, today, ahead):
                alert, is_active = change.alert, change.alert.is_active
                yield change
