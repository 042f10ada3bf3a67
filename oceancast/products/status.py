"""How a region stands, read from its store."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta

from pydantic import BaseModel

from oceancast.alerts import active
from oceancast.alerts.delivery.outbox import backlogs
from oceancast.alerts.journal.journal import Journal, read_journal
from oceancast.alerts.notices import is_stale, stale_after
from oceancast.config import Region
from oceancast.errors import StoreError
from oceancast.storage.archive import Archive, archives
from oceancast.storage.published import read_latest
from oceancast.storage.quarantine import load_quarantine, troubles
from oceancast.storage.runs import Mode
from oceancast.storage.store import Document, state
from oceancast.storage.weather import overdue_weather
from oceancast.variables import Chain

log = logging.getLogger(__name__)

GRACE = timedelta(hours=18)


class LastCycle(Document):
    ran: date
    as_of: date | None
    failure: str | None  # kept out of products/, since it can name paths and buckets


class ChainStatus(BaseModel):
    product: str
    issued: date
    version: int
    forecast: str
    input_age_days: int
    stale: bool
    failed: bool  # its last cycle
    mode: Mode
    expires: datetime
    quarantined: int


class ActiveAlert(BaseModel):
    alert_id: str
    site: str
    rule: str
    level: str
    headline: str
    summary: str


class Status(Document):
    """Times are whole days, so that a repeated run writes the same bytes."""

    region: str
    simulated: bool
    checked: date
    expires: datetime  # the first of the chains'
    as_of: date
    mode: Mode  # a replay, if any chain is one
    ok: bool
    problems: list[str]
    chains: dict[str, ChainStatus]
    alerts: list[ActiveAlert]


def read_cycle(region: Region, chain: Chain) -> LastCycle | None:
    return state(region).load(f"cycles/{chain.name}.json", LastCycle)


def record_cycle(region: Region, chain: Chain, cycle: LastCycle) -> None:
    if cycle != read_cycle(region, chain):
        state(region).save(f"cycles/{chain.name}.json", cycle)


def due_by(region: Region, ran: date) -> datetime:
    return datetime.combine(ran + timedelta(region.operations.cycle_days), time(), UTC) + GRACE


def read_status(region: Region, now: datetime) -> Status:
    """A stored file that cannot be read is one more problem, so that the status still says so."""
    problems: list[str] = []
    chains, alerts, days, ends = {}, [], [], []
    for chain in region.chains:
        with _reporting_damage(problems, f"The {chain.name} state cannot be read."):
            cycle = read_cycle(region, chain)
            today = (cycle and cycle.as_of) or now.date()
            days.append(today)
            problems += _cycle_problems(region, chain, cycle, now)
            problems += [t for archive in archives(region, chain) for t in troubles(archive, today)]
            if found := _chain_status(region, chain, cycle, today):
                chains[str(chain.name)] = found
                ends.append(found.expires)
                if found.stale:
                    last_day = chain.step.last_day(found.issued)
                    problems.append(f"The {chain.name} input is overdue: it ends on {last_day}.")
            problems += overdue_weather(region, chain, today)
    with _reporting_damage(problems, "The state of the alerts cannot be read, so none is sent."):
        journal = read_journal(region)
        alerts = [_active(standing) for standing in active.active_alerts(region, journal)]
        problems += _delivery_problems(region, journal)
    return Status(
        region=region.name,
        simulated=region.simulated,
        checked=now.date(),
        expires=min(ends, default=due_by(region, now.date())),
        as_of=max(days, default=now.date()),
        mode="replay" if any(found.mode == "replay" for found in chains.values()) else "live",
        ok=not problems,
        problems=problems,
        chains=chains,
        alerts=alerts,
    )


@contextmanager
def _reporting_damage(problems: list[str], problem: str) -> Iterator[None]:
    """The error itself names paths and buckets, so it goes to the log and not to products/."""
    try:
        yield
    except StoreError as error:
        log.warning("%s", error)
        problems.append(problem)


def _cycle_problems(
    region: Region, chain: Chain, cycle: LastCycle | None, now: datetime
) -> list[str]:
    if cycle is None:
        return [f"No {chain.name} cycle has run yet."]
    if cycle.failure:
        return [f"The {chain.name} cycle of {cycle.ran} failed."]
    if now > due_by(region, cycle.ran):
        return [f"No {chain.name} cycle has run since {cycle.ran}."]
    return []


def _chain_status(
    region: Region, chain: Chain, cycle: LastCycle | None, today: date
) -> ChainStatus | None:
    latest = read_latest(region, chain)
    if latest is None:
        return None
    # With no cycle, the forecast is a backfill's.
    last_day = chain.step.last_day(latest.issued)
    ran = (cycle.as_of or cycle.ran) if cycle else last_day
    return ChainStatus(
        product=chain.product,
        issued=latest.issued,
        version=latest.version,
        forecast=f"{chain.product}/{latest.forecast}",
        input_age_days=max((today - last_day).days, 0),
        stale=is_stale(region, chain, latest.issued, today),
        failed=bool(cycle and cycle.failure),
        mode="live" if cycle and cycle.as_of is None else "replay",
        expires=min(due_by(region, ran), _overdue_from(region, chain, latest.issued)),
        quarantined=len(load_quarantine(Archive(region, chain)).refused),
    )


def _overdue_from(region: Region, chain: Chain, issued: date) -> datetime:
    limit = stale_after(region, chain)
    return datetime.combine(chain.step.shift(issued, limit + 1).date(), time(), UTC)


def _active(standing: active.ActiveAlert) -> ActiveAlert:
    alert = standing.alert
    return ActiveAlert(
        alert_id=alert.id,
        site=alert.site,
        rule=alert.rule,
        level=alert.stage,
        headline=standing.headline,
        summary=standing.summary,
    )


def _delivery_problems(region: Region, journal: Journal) -> list[str]:
    failing = sum(bool(backlog.cursor.fault) for backlog in backlogs(region, journal))
    return [f"{failing} webhook(s) are not taking their events."] if failing else []
