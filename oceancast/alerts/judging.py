"""Move the alerts by what a run says of each site, and record each change as an event."""

import logging
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from oceancast.alerts import announcing, wording
from oceancast.alerts.active import Words, save_today
from oceancast.alerts.digests import add_digests
from oceancast.alerts.journal.format1 import EVERY_ALERT
from oceancast.alerts.journal.journal import Journal, changing_journal, read_journal
from oceancast.alerts.notices import is_stale
from oceancast.alerts.outlooks import observed_summaries
from oceancast.alerts.rules.lifecycle import Foresight, advance, judge
from oceancast.alerts.rules.revision import review
from oceancast.alerts.rules.state import Change, TrackRecord
from oceancast.alerts.rules.summary import Outlook, SiteSummary
from oceancast.alerts.sight import judge_held_back, judge_sight
from oceancast.alerts.track_record import read_track_record
from oceancast.config import Region
from oceancast.errors import ConfigError
from oceancast.fingerprint import fingerprint
from oceancast.storage.own_series import own_digests
from oceancast.storage.published import read_latest
from oceancast.storage.runs import Run
from oceancast.variables import Chain

log = logging.getLogger(__name__)

LATE_DAYS = 7  # a missing day that arrives within this many is still judged
LOGGED_CHANGES = 20


def judge_forecast(run: Run, summaries: list[SiteSummary], today: date) -> None:
    """Move the alerts by a run's observations and forecast, unless a newer run supersedes it."""
    if _is_newest(run, read_journal(run.region)):
        _judge_run(run, summaries, today)


def judge_observations(run: Run, today: date) -> None:
    """Move the alerts by what was observed alone, unless these very inputs were judged already."""
    journal = read_journal(run.region)
    if _is_newest(run, journal):
        is_judged = journal.inputs.get(run.chain.name) == _inputs(run)
        _judge_run(run, None if is_judged else observed_summaries(run), today)


def _judge_run(run: Run, summaries: list[SiteSummary] | None, today: date) -> None:
    region, chain = run.region, run.chain
    with changing_journal(region) as journal:
        if summaries is not None:
            Judgement(region, chain, journal, read_track_record(region)).of(summaries, today)
            journal.issued[chain.name] = run.issued
            if not is_stale(region, chain, run.issued, today):
                journal.inputs[chain.name] = _inputs(run)
    judge_held_back(run, today)


def _inputs(run: Run) -> str:
    rules = run.region.model_dump_json(include={"heatwaves", "sites"})
    return fingerprint(run.input_digest(run.issued), rules, *own_digests(run))


def _is_newest(run: Run, journal: Journal) -> bool:
    """Whether no later run supersedes this one.

    A run is superseded only by days that are still in the archive.
    """
    latest, judged = read_latest(run.region, run.chain), journal.issued.get(run.chain.name)
    newest = max(run.issued, latest.issued if latest else run.issued, judged or run.issued)
    return run.archive.steps(run.snapshot, run.chain.step.last_day(newest))[-1].date() == run.issued


@dataclass
class Judgement:
    """One chain's turn at the journal."""

    region: Region
    chain: Chain
    journal: Journal
    records: wording.Records
    today: dict[str, Words] = field(default_factory=dict)

    def of(self, summaries: list[SiteSummary], today: date) -> None:
        """Judge each site on its own calendar. One whose input is too old is left as it stands."""
        journal, before = self.journal, self.journal.sequence
        self._forget_all_but({outlook.key for site in summaries for outlook in site.outlooks})
        fresh = [site for site in summaries if self._is_current(site, today)]
        for site in fresh:
            is_blind = judge_sight(self.region, self.chain, journal, site)
            for outlook in site.outlooks:
                self._judge(site, outlook, is_blind=is_blind)
        if fresh and self.chain.name == "physics":
            journal.judged.pop(EVERY_ALERT, None)
        add_digests(self.region, self.chain, journal, fresh)
        save_today(self.region, journal, self.today)
        for sequence in range(before, journal.sequence)[:LOGGED_CHANGES]:
            log.info("%s", journal.events[sequence + 1].data.headline)
        if (more := journal.sequence - before - LOGGED_CHANGES) > 0:
            log.info("And %d more events", more)

    def _is_current(self, site: SiteSummary, today: date) -> bool:
        """A logger can be ahead of the sea, so a run of the newest sea may still be too early."""
        judged = (self.journal.judged.get(outlook.key, today) for outlook in site.outlooks)
        is_superseded = site.sea is not None and any(day > today for day in judged)
        return not (is_superseded or is_stale(self.region, self.chain, site.issued, today))

    def _forget_all_but(self, keys: set[str]) -> None:
        journal, chains = self.journal, {chain.name for chain in self.region.chains}
        for key in sorted({*journal.alerts, *journal.judged} - keys - {EVERY_ALERT}):
            chain = "colour" if key.startswith("chlorophyll:") else "physics"
            if chain == self.chain.name or chain not in chains:
                journal.judged.pop(key, None)
                _withdraw(self.region, journal, key, "its site or rule is no longer configured")

    def _judge(self, site: SiteSummary, outlook: Outlook, *, is_blind: bool) -> None:
        journal, key = self.journal, outlook.key
        alert, changes = journal.alerts.get(key), list[Change | None]()
        ahead, extreme = None, site.extreme(outlook.rule)
        if outlook.chances and extreme:
            chance = self.region.heatwaves.watch_chance
            ahead = Foresight(outlook.chances.within, round(extreme.value, 2), chance)
        if alert and alert.is_active:
            alert, change = review(alert, outlook, None if is_blind else ahead)
            changes.append(change)
            if change is None:
                is_same = alert.client == site.site.client
                journal.alerts[key] = alert if is_same else replace(alert, client=site.site.client)
        judged = journal.judged.get(key)
        if self.chain.name == "physics":
            judged = judged or journal.judged.get(EVERY_ALERT)
        if not is_blind:
            changes += judge(alert, outlook, judged, ahead)
            journal.judged[key] = _judged_until(site, judged)
        elif site.water.is_logged and ahead:
            changes.append(advance(alert, outlook, len(site.observed) - 1, ahead))
        for change in filter(None, changes):
            own = change._replace(alert=replace(change.alert, client=site.site.client))
            _announce(self.region, journal, own, (site, outlook, self.records))
        self._put_into_words(site, outlook)

    def _put_into_words(self, site: SiteSummary, outlook: Outlook) -> None:
        """Keep an active alert's state today, whether or not anything was sent."""
        alert = self.journal.alerts.get(outlook.key)
        if alert and alert.is_active:
            now = alert.restated()
            words = announcing.words(self.region, now, site, outlook, outlook.last, self.records)
            self.today[self.journal.events[alert.last_event].id] = Words.model_validate(words)


def _judged_until(site: SiteSummary, judged: date | None) -> date:
    """Return the day up to which nothing is awaited: the last reading, or that before a gap."""
    first = site.last if judged is None else bisect_right(site.days, judged)
    first = max(first, site.last - LATE_DAYS, 1)
    gaps = np.flatnonzero(np.isnan(site.observed[first : site.last]))
    return site.days[first + gaps[0] - 1 if len(gaps) else site.last]


def withdraw_alert(region: Region, alert_id: str) -> None:
    """Withdraw an active alert, for the operator.

    It is raised anew, under another id, if the next day's data still call for it.
    """
    with changing_journal(region) as journal:
        active = {alert.id: alert.key for alert in journal.active}
        if alert_id not in active:
            raise ConfigError(
                f"No active alert has the id {alert_id}. See `oceancast alerts list`."
            )
        _withdraw(region, journal, active[alert_id], "the operator withdrew it", by_operator=True)


def _withdraw(
    region: Region, journal: Journal, key: str, cause: str, *, by_operator: bool = False
) -> None:
    alert = journal.alerts.get(key)
    if alert and alert.is_active:
        issued = journal.issued.get("colour" if alert.rule == "chlorophyll" else "physics")
        day = max(filter(None, [alert.changed, issued, journal.judged.get(key)]))
        client = region.owners().get(alert.site, alert.client)
        ended = replace(alert, stage="withdrawn", changed=day, by_operator=by_operator)
        _announce(region, journal, Change("withdrawn", replace(ended, client=client), cause), None)


def _announce(
    region: Region,
    journal: Journal,
    change: Change,
    subject: tuple[SiteSummary, Outlook, wording.Records] | None,
) -> None:
    """Record a change, and add its event to the journal.

    An outlook does not become the alert's last event, since not every endpoint takes one.
    """
    alert, before = change.alert, journal.alerts.get(change.alert.key)
    data = (
        announcing.report(region, change, *subject)
        if subject and change.kind != "withdrawn"
        else announcing.withdrawal(region, change)
    )
    follows = journal.events.get(before.last_event) if before and before.id == alert.id else None
    event = journal.add(region, change.kind, data, follows)
    last = follows if change.kind == "outlook" and follows else event
    journal.alerts[alert.key] = replace(alert, last_event=last.sequence)
    key = f"{alert.client or ''}:{alert.rule}"
    journal.records[key] = journal.records.get(key, TrackRecord()).after(change, before)
