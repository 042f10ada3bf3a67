"""Turn a run's outlooks, its landing and the age of its input into events."""

import logging
from collections.abc import Callable
from datetime import date, timedelta

import numpy as np

from oceancast.alerts import wording
from oceancast.alerts.lifecycle import EASING_DAYS, Change, advance
from oceancast.alerts.outlook import Outlook
from oceancast.alerts.state import TrackRecord
from oceancast.config import Region
from oceancast.config.alerting import CATEGORIES
from oceancast.errors import ConfigError
from oceancast.tasks.alerting.hindcasts import read_track_record
from oceancast.tasks.alerting.journal import Journal, Standing, changing_journal
from oceancast.tasks.alerting.notices import is_stale, judge_sight
from oceancast.tasks.publishing.index import read_latest
from oceancast.tasks.runs import Run

log = logging.getLogger(__name__)


def judge_forecast(run: Run, outlooks: list[Outlook], today: date) -> None:
    """Move the alerts by a run's observations and forecast, if it is fresh and the newest."""
    latest = read_latest(run.region, run.chain)
    is_newest = latest is None or run.issued >= latest.issued
    if outlooks and is_newest and not is_stale(run.region, run.chain, run.issued, today):
        judge_heatwaves(run.region, run.issued, outlooks, lambda: read_track_record(run.region))


def judge_observations(run: Run, today: date) -> None:
    """Move the alerts by what was observed, when there is no forecast."""


def judge_heatwaves(
    region: Region, issued: date, outlooks: list[Outlook], record: Callable[[], TrackRecord | None]
) -> None:
    """`record` is called only if there is something to say, since a first call replays years."""
    rules = region.heatwaves
    with changing_journal(region) as journal:
        if journal.judged and issued < journal.judged:
            return
        journal.judged = issued
        for key in sorted(journal.alerts.keys() - {outlook.key for outlook in outlooks}):
            _withdraw(region, journal, key, "its site or rule is no longer configured")
        for outlook in outlooks:
            standing = journal.alerts.get(outlook.key)
            alert, changes = advance(
                standing.alert if standing else None, outlook, rules.watch_chance
            )
            for change in changes:
                _announce(region, journal, outlook.key, change, outlook, record())
            if alert:
                journal.alerts[outlook.key].alert = alert
            judge_sight(region, journal, outlook)


def withdraw_alert(region: Region, alert_id: str) -> None:
    """It is raised anew, under another id, if the next day's data still call for it."""
    with changing_journal(region) as journal:
        active = {s.alert.id: key for key, s in journal.alerts.items() if s.alert.is_active}
        if alert_id not in active:
            raise ConfigError(
                f"No active alert has the id {alert_id}. See `oceancast alerts list`."
            )
        _withdraw(region, journal, active[alert_id], "the operator withdrew it")


def _withdraw(region: Region, journal: Journal, key: str, cause: str) -> None:
    alert = journal.alerts[key].alert
    if alert.is_active:
        ended = alert.model_copy(update={"level": "withdrawn", "changed": journal.judged})
        _announce(region, journal, key, Change("withdrawn", ended, cause), None, None)


def _announce(
    region: Region,
    journal: Journal,
    key: str,
    change: Change,
    outlook: Outlook | None,
    record: TrackRecord | None,
) -> None:
    alert, before = change.alert, journal.alerts.get(key)
    headline = wording.headline(change, outlook, region.name)
    details = wording.details(change, outlook, record, region.heatwaves.watch_days)
    graded = alert.is_active and alert.category
    data = {
        "alert_id": alert.id,
        "site": alert.site,
        "rule": alert.rule,
        "issued": str(alert.changed),
        "category": CATEGORIES[alert.category - 1] if graded else None,
        "probability": None,
        "headline": headline,
        "summary": f"{headline}. {details}",
        **(_figures(change, outlook) if outlook and change.kind != "withdrawn" else {}),
    }
    last = before.last_event if before and before.alert.id == alert.id else None
    follows = (last.id, last.time) if last else None
    event = journal.add(region, change.kind, data, follows)
    if alert.rule == "heatwave":
        journal.record.count(change.kind, before.alert if before else None, alert)
    journal.alerts[key] = Standing(alert=alert, last_event=event)
    log.info("Alert %s: %s", alert.id, event.data["headline"])


def _figures(change: Change, outlook: Outlook) -> dict[str, object]:
    ahead, past, began = outlook.prospect, outlook.past, change.alert.began
    onset = began or (outlook.issued + timedelta(ahead.onset_lead) if ahead.chance else None)
    numbers = {
        "probability": ahead.chance,
        "temperature_degc": past.temperature[-1],
        "anomaly_degc": past.anomaly[-1],
        "peak_degc": ahead.peak_degc,
        "distance_km": outlook.distance_km,
        "area_share": outlook.share,
    }
    return {
        **{k: None if v is None or np.isnan(v) else round(float(v), 2) for k, v in numbers.items()},
        "onset": onset and str(onset),
        "peak": str(outlook.issued + timedelta(ahead.peak_lead)) if ahead.chance else None,
        "days_ahead": ahead.days,
        "gap_bridged": bool(past.bridged[-EASING_DAYS:].any()),
    }
