"""Move the alerts by what a run says of each site, and record each change as an event."""

import logging
from bisect import bisect_left, bisect_right
from dataclasses import replace
from datetime import date

import numpy as np

from oceancast.alerts import wording
from oceancast.alerts.journal import (
    Journal,
    Standing,
    changing_journal,
    label,
    read_journal,
)
from oceancast.alerts.lifecycle import Change, judge, review
from oceancast.alerts.notices import is_stale
from oceancast.alerts.outlooks import observed_summaries
from oceancast.alerts.sight import judge_sight
from oceancast.alerts.state import Alert, TrackRecord
from oceancast.alerts.summary import Outlook, SiteSummary
from oceancast.alerts.track_record import read_track_record
from oceancast.config import Region
from oceancast.config.alerting import CATEGORIES
from oceancast.errors import ConfigError
from oceancast.fingerprint import fingerprint
from oceancast.storage.published import read_latest
from oceancast.storage.runs import Run

log = logging.getLogger(__name__)

LATE_DAYS = 7  # a missing day that arrives within this many is still judged


def judge_forecast(run: Run, summaries: list[SiteSummary], today: date) -> None:
    """Move the alerts by a run's observations and forecast, if it is the newest and is fresh."""
    if run.chain.name == "physics" and _is_current(run, today):
        judge_sites(run.region, summaries, _inputs(run), read_track_record(run.region))


def judge_observations(run: Run, today: date) -> None:
    """Move the alerts by what was observed alone, unless these very inputs were judged already."""
    if run.chain.name != "physics" or not _is_current(run, today):
        return
    if read_journal(run.region).inputs != (inputs := _inputs(run)):
        judge_sites(run.region, observed_summaries(run), inputs, read_track_record(run.region))


def _inputs(run: Run) -> str:
    rules = run.region.model_dump_json(include={"heatwaves", "sites"})
    return fingerprint(run.input_digest(run.issued), rules)


def _is_current(run: Run, today: date) -> bool:
    """A run is superseded only by days that are still in the archive."""
    latest, judged = read_latest(run.region, run.chain), read_journal(run.region).judged
    newest = max(run.issued, latest.issued if latest else run.issued, judged or run.issued)
    is_newest = run.archive.steps(run.snapshot, newest)[-1].date() == run.issued
    return is_newest and not is_stale(run.region, run.chain, run.issued, today)


def judge_sites(
    region: Region, summaries: list[SiteSummary], inputs: str, record: TrackRecord | None
) -> None:
    """Judge each site at its own last reading, and at each one since it was last judged."""
    rules, keys = region.heatwaves, {o.key for site in summaries for o in site.outlooks}
    with changing_journal(region) as journal:
        for key in sorted(journal.alerts.keys() - keys):
            _withdraw(region, journal, key, "its site or rule is no longer configured")
        before = journal.sites_judged
        journal.sites_judged = {}
        for site in summaries:
            name = site.site.name
            judged = journal.judged if before is None else before.get(name)
            is_blind = judge_sight(region, journal, site)
            for outlook in site.outlooks:
                standing = journal.alerts.get(outlook.key)
                alert = standing.alert if standing else None
                alert, changes = (
                    review(alert, outlook, rules.watch_chance)
                    if is_blind
                    else judge(alert, outlook, judged, rules.watch_chance)
                )
                for change in changes:
                    _announce(region, journal, change, (site, outlook), record)
                if alert:
                    _refresh(region, journal.alerts[outlook.key], alert, site, outlook, record)
            if until := judged if is_blind else _judged_until(site, judged):
                journal.sites_judged[name] = until
        journal.judged = max((site.issued for site in summaries), default=journal.judged)
        journal.inputs = inputs


def _judged_until(site: SiteSummary, judged: date | None) -> date:
    """Return the day up to which nothing is awaited: the last reading, or that before a gap."""
    first = site.last if judged is None else bisect_right(site.days, judged)
    first = max(first, site.last - LATE_DAYS, 1)
    gaps = np.flatnonzero(np.isnan(site.observed[first : site.last]))
    return site.days[first + gaps[0] - 1 if len(gaps) else site.last]


def withdraw_alert(region: Region, alert_id: str) -> None:
    """It is raised anew, under another id, if the next day's data still call for it."""
    with changing_journal(region) as journal:
        active = {s.alert.id: key for key, s in journal.alerts.items() if s.alert.is_active}
        if alert_id not in active:
            raise ConfigError(
                f"No active alert has the id {alert_id}. See `oceancast alerts list`."
            )
        _withdraw(region, journal, active[alert_id], "the operator withdrew it", by_operator=True)


def _withdraw(
    region: Region, journal: Journal, key: str, cause: str, *, by_operator: bool = False
) -> None:
    alert = journal.alerts[key].alert
    if alert.is_active:
        day = journal.judged or alert.changed
        ended = replace(alert, level="withdrawn", changed=day, by_operator=by_operator)
        _announce(region, journal, Change("withdrawn", ended, cause), None, None)


def _announce(
    region: Region,
    journal: Journal,
    change: Change,
    subject: tuple[SiteSummary, Outlook] | None,
    record: TrackRecord | None,
) -> None:
    alert, headline = change.alert, wording.headline(change, region.name)
    details, figures = wording.withdrawal(change), {}
    if subject and change.kind != "withdrawn":
        today = bisect_left(subject[0].days, alert.changed)
        details = wording.details(change, *subject, today, record)
        figures = _figures(alert, *subject, today)
    graded = alert.is_active and alert.rule != "limit"
    data = {
        "alert_id": alert.id,
        "site": alert.site,
        "rule": alert.rule,
        "issued": str(alert.changed),
        "category": CATEGORIES[alert.category - 1] if graded else None,
        "probability": None,
        "headline": headline,
        "summary": f"{headline}. {details}",
        **figures,
    }
    before = journal.alerts.get(key := f"{alert.rule}:{alert.site}")
    last = before.last_event if before and before.alert.id == alert.id else None
    event = journal.add(region, change.kind, data, (last.id, last.time) if last else None)
    if alert.rule == "heatwave":
        journal.record.count(change.kind, before.alert if before else None, alert)
    journal.alerts[key] = Standing(alert=alert, last_event=event)
    log.info("Alert %s: %s", alert.id, event.data["headline"])


def _refresh(
    region: Region,
    standing: Standing,
    alert: Alert,
    site: SiteSummary,
    outlook: Outlook,
    record: TrackRecord | None,
) -> None:
    """Put an active alert's state today into words, whether or not anything was sent."""
    standing.alert = alert
    if alert.is_active and outlook.last >= 0:
        now = Change("watch" if alert.level == "watch" else "warning", alert)
        standing.headline = label(region) + wording.headline(now, region.name)
        details = wording.details(now, site, outlook, outlook.last, record)
        standing.summary = f"{standing.headline}. {details}"


def _figures(alert: Alert, site: SiteSummary, outlook: Outlook, today: int) -> dict[str, object]:
    chances, measure = outlook.chances, outlook.history.measure
    spell = chances.spell() if chances and chances.within[0] else None
    onset = alert.began or (spell and site.day_ahead(spell.onset))
    numbers = {
        "probability": chances and chances.within[0],
        "temperature_degc": site.observed[today],
        "anomaly_degc": site.anomaly(today),
        "peak_degc": site.peak and site.peak.value,
        "distance_km": site.water.distance_km,
        "area_share": None if measure is None else measure[today],
    }
    return {
        **{k: None if v is None or np.isnan(v) else round(float(v), 2) for k, v in numbers.items()},
        "onset": onset and str(onset),
        "peak": site.peak and str(site.peak.day),
        "days_ahead": spell.days if spell else 0,
        "gap_bridged": wording.has_gap(outlook, today),
    }
