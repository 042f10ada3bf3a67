"""Run the alert rules day by day over past forecasts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from oceancast.alerts.lifecycle import Change, advance
from oceancast.alerts.rules import JOINED_DAYS, chances
from oceancast.alerts.sites import SiteGroup
from oceancast.alerts.state import Alert, TrackRecord
from oceancast.alerts.summary import graded
from oceancast.arrays import Floats
from oceancast.config.alerting import Heatwaves


@dataclass(frozen=True)
class Replayed:
    change: Change
    before: Alert | None


def replay(
    group: SiteGroup, forecasts: Iterable[tuple[date, Floats]], rules: Heatwaves
) -> Iterator[Replayed]:
    """Each forecast is its issue date, and trajectories over (member, site, lead)."""
    kinds, first, reach = list(graded(group)), group.observations.days[0].date(), rules.watch_days
    counts = [max(map(rule.levels, rule.sites)) for rule, _, _ in kinds]
    alerts: dict[str, Alert] = {}
    for issued, paths in forecasts:
        today = (issued - first).days
        for (rule, rows, outlooks), count in zip(kinds, counts, strict=True):
            # No later day can change whether one within reach is part of a heatwave.
            levels = rule.forecast(paths[:, rows, : reach + JOINED_DAYS], today + 1)
            within = chances(levels[..., :reach].max(axis=-1), count).T.tolist()
            for outlook, own in zip(outlooks, within, strict=True):
                before = alerts.get(outlook.key)
                if change := advance(before, outlook, today, own, rules.watch_chance):
                    alerts[outlook.key] = change.alert
                    yield Replayed(change, before)


def track_record(log: Iterable[Replayed]) -> TrackRecord:
    record = TrackRecord()
    for entry in log:
        record.count(entry.change.kind, entry.before, entry.change.alert)
    return record
