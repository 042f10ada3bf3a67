"""How a region stands, read from its store."""

from datetime import UTC, date, datetime, time, timedelta

from pydantic import BaseModel

from oceancast.config import Region
from oceancast.tasks.alerting.journal import Journal, read_journal
from oceancast.tasks.alerting.notices import is_stale
from oceancast.tasks.alerting.outbox import read_cursor, waiting
from oceancast.tasks.archive import Archive
from oceancast.tasks.publishing.index import read_latest
from oceancast.tasks.quarantine import read_quarantine
from oceancast.tasks.store import Document, state
from oceancast.variables import Chain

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
    quarantined: int


class ActiveAlert(BaseModel):
    alert_id: str
    site: str
    level: str
    headline: str
    summary: str


class Status(Document):
    """Times are whole days, so that a repeated run writes the same bytes."""

    region: str
    simulated: bool
    checked: date
    expires: datetime  # by when another cycle must have run
    as_of: date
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
    journal, problems, chains = read_journal(region), [], {}
    cycles = {chain: read_cycle(region, chain) for chain in region.chains}
    as_of = max((c.as_of or now.date() for c in cycles.values() if c), default=now.date())
    for chain, cycle in cycles.items():
        if cycle is None:
            problems.append(f"No {chain.name} cycle has run yet.")
        elif cycle.failure:
            problems.append(f"The {chain.name} cycle of {cycle.ran} failed.")
        elif now > due_by(region, cycle.ran):
            problems.append(f"No {chain.name} cycle has run since {cycle.ran}.")
        if latest := read_latest(region, chain):
            last_day = chain.step.last_day(latest.issued)
            chains[str(chain.name)] = found = ChainStatus(
                product=chain.product,
                issued=latest.issued,
                version=latest.version,
                forecast=f"{chain.product}/{latest.forecast}",
                input_age_days=max((as_of - last_day).days, 0),
                stale=is_stale(region, chain, latest.issued, as_of),
                quarantined=len(read_quarantine(Archive(region, chain))),
            )
            problems += [f"The {chain.name} input is overdue: it ends on {last_day}."] * found.stale
    problems += _delivery_problems(region, journal)
    ran = min((cycle.ran for cycle in cycles.values() if cycle), default=now.date())
    return Status(
        region=region.name,
        simulated=region.simulated,
        checked=now.date(),
        expires=due_by(region, ran),
        as_of=as_of,
        ok=not problems,
        problems=problems,
        chains=chains,
        alerts=[
            ActiveAlert(
                alert_id=s.alert.id,
                site=s.alert.site,
                level=s.alert.level,
                headline=s.last_event.data["headline"],
                summary=s.last_event.data["summary"],
            )
            for s in journal.active
        ],
    )


def _delivery_problems(region: Region, journal: Journal) -> list[str]:
    cursors = [(hook, read_cursor(region, hook)) for hook in region.webhooks]
    failing = [hook for hook, cursor in cursors if cursor.fault and waiting(journal, hook, cursor)]
    return [f"{len(failing)} webhook(s) are not taking their events."] if failing else []
