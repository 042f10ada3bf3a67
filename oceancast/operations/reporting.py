"""Publish the status and the bulletin, and put the status into words."""

from collections.abc import Iterator
from datetime import UTC, datetime

from oceancast.alerts.active import active_alerts
from oceancast.alerts.delivery.outbox import backlogs
from oceancast.alerts.journal.journal import Journal, read_journal
from oceancast.config import Region
from oceancast.errors import StoreError
from oceancast.products.status import Status, read_cycle, read_status
from oceancast.storage import quarantine
from oceancast.storage.archive import archives
from oceancast.storage.locks import locked
from oceancast.storage.registry import ModelVersion, read_registry
from oceancast.storage.store import products, state
from oceancast.variables import VARIABLES, Chain


def publish_status(region: Region) -> Status:
    from oceancast.products.bulletin.publishing import write_bulletin

    with locked(state(region), "status"):
        now, journal = datetime.now(UTC), _readable_journal(region)
        for view in region.views():  # the public's comes last
            status = read_status(view, now)
            _write_if_changed(view, "status.json", status.model_dump_json(indent=1).encode())
            write_bulletin(view, status, journal, now)
    return status


def _readable_journal(region: Region) -> Journal | None:
    """Return the journal, or None if it is damaged.

    The status has already reported a journal that cannot be read.
    """
    try:
        return read_journal(region)
    except StoreError:
        return None


def _write_if_changed(region: Region, name: str, content: bytes) -> None:
    if products(region).read(name) != content:
        products(region).write(name, content)


def describe(region: Region, status: Status) -> str:
    """Put the status into words for the operator, who may see more than status.json says."""
    labels = ["SIMULATED"] if region.simulated else []
    if status.mode == "replay":
        labels.append(f"a replay as of {status.as_of}")
    label = f" ({', '.join(labels)})" if labels else ""
    lines = [f"{region.name}{label}: {'all is well' if status.ok else 'needs attention'}"]
    lines += [f"  ! {problem}" for problem in status.problems]
    try:
        alerts = active_alerts(region, of_clients_too=True)
        lines += _waiting_lines(region)
        for chain in region.chains:
            lines += _chain_lines(region, chain, status)
    except StoreError as error:
        return "\n".join([*lines, f"  ! {error}"])
    if region.physics or alerts:
        lines += ["", "Active alerts:" if alerts else "No active alert."]
        lines += [f"  {alert.summary}" for alert in alerts]
    if status.chains:
        lines += ["", f"Bulletin: {products(region).locate('index.html')}"]
    return "\n".join(lines)


def _waiting_lines(region: Region) -> Iterator[str]:
    for hook, cursor, events in backlogs(region):
        fault = cursor.fault or "not tried yet"
        yield f"  ! {len(events)} event(s) wait for {hook.url_env}: {fault}"


def skill_table(chain: Chain, version: ModelVersion) -> list[str]:
    head = f"held-out RMSE, {VARIABLES[chain.target].error_symbol}; {chain.step}"
    rows = [f"{head:<28}" + "".join(f"{lead:>7}" for lead in version.leads)]
    for name, errors in version.rmse.items():
        rows.append(
            f"{name:<28}" + "".join("      -" if e is None else f"{e:7.3f}" for e in errors)
        )
    return [*rows, *version.notes]


def _chain_lines(region: Region, chain: Chain, status: Status) -> list[str]:
    lines = []
    if found := status.chains.get(chain.name):
        waits = "overdue" if found.stale else "nothing newer is published yet"
        why = f" ({waits})" if found.input_age_days > 1 else ""
        age = f"input {found.input_age_days} day(s) old on {status.as_of}{why}"
        lines.append(f"issued {found.issued}, version {found.version}; {age}")
        lines.append(products(region).locate(found.forecast))
        if found.stale and region.section(chain).source == "files":
            lines.append("To treat old files as new, run with --as-of and their last date.")
        if version := read_registry(region, chain).serving(found.issued):
            lines += skill_table(chain, version)
    if (cycle := read_cycle(region, chain)) and cycle.failure:
        lines.append(f"Failed on {cycle.ran}: {cycle.failure}")
    lines += [line for archive in archives(region, chain) for line in quarantine.describe(archive)]
    return ["", chain.product, *(f"  {line}" for line in lines)] if lines else []
