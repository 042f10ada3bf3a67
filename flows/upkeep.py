"""The flows that keep a region in order between its cycles."""

import logging
from datetime import UTC, date, datetime
from pathlib import Path

from prefect import flow

from oceancast.errors import OceancastError
from oceancast.flows.logs import send_logs_to_prefect
from oceancast.products.status import read_cycle
from oceancast.storage.archive import Archive
from oceancast.storage.ownership import open_region
from oceancast.storage.runs import plan_run
from oceancast.tasks import alerting, training, upkeep
from oceancast.tasks.step import today

log = logging.getLogger(__name__)


@flow(name="fine-tune")
def fine_tune(config: Path, as_of: date | None = None) -> None:
    """Fine-tune each chain's model, or decide its trial, if either is due."""
    send_logs_to_prefect()
    region = open_region(config)
    for chain in region.chains:
        if Archive(region, chain).head():
            log.info("%s", training.fine_tune(plan_run(region, chain, as_of)))


@flow(name="deliver")
def deliver(config: Path) -> None:
    """Send the events that an endpoint has not yet taken."""
    send_logs_to_prefect()
    region = open_region(config)
    if alerting.deliver(region):
        upkeep.report(region)


@flow(name="housekeeping")
def housekeeping(config: Path) -> None:
    """Delete old products and flow runs, and the snapshots and models that nothing cites."""
    send_logs_to_prefect()
    region = open_region(config)
    for chain in region.chains:
        upkeep.clean_up(region, chain, datetime.now(UTC))
    upkeep.purge_flow_runs(region, datetime.now(UTC))


@flow(name="watchdog")
def watchdog(config: Path) -> None:
    """Fail if a cycle failed or never started, and tell subscribers once input is too old."""
    send_logs_to_prefect()
    region = open_region(config)
    try:
        for chain in region.chains:
            cycle = read_cycle(region, chain)
            alerting.judge_freshness(region, chain, (cycle and cycle.as_of) or today())
        alerting.deliver(region)
    finally:
        status = upkeep.report(region)
    if status.problems:
        raise OceancastError(" ".join(status.problems))
