"""The cycle that both chains share: ingest, forecast, publish, alert, and then fine-tune."""

import logging
import tempfile
from datetime import date
from pathlib import Path

from prefect import flow

from oceancast.config import Region, load_region
from oceancast.errors import SourceError
from oceancast.flows.logs import send_logs_to_prefect
from oceancast.tasks import steps
from oceancast.tasks.archive import Archive
from oceancast.tasks.heartbeat import send_heartbeat
from oceancast.tasks.locks import locked
from oceancast.tasks.publishing.release import plan_release
from oceancast.tasks.runs import Run, is_finished, mark_finished, plan_run
from oceancast.tasks.status import LastCycle, read_cycle, record_cycle
from oceancast.tasks.store import state
from oceancast.variables import Chain, ChainName

log = logging.getLogger(__name__)


@flow(name="physics-cycle")
def physics_cycle(config: Path, as_of: date | None = None, fine_tune: bool = True) -> None:
    """Forecast sea temperature and heatwaves from the newest data, or as of a past date."""
    _cycle(config, "physics", as_of, fine_tune)


@flow(name="colour-cycle")
def colour_cycle(config: Path, as_of: date | None = None, fine_tune: bool = True) -> None:
    """Forecast chlorophyll from the newest data, or as of a past date."""
    _cycle(config, "colour", as_of, fine_tune)


@flow(name="backfill")
def backfill(config: Path, first: date | None = None, last: date | None = None) -> None:
    """Fill the archive. With dates, also publish each step's forecast, and send no alert."""
    send_logs_to_prefect()
    region = load_region(config)
    for chain in region.chains:
        steps.ingest_input(region, chain, steps.today(), last)
        for day in chain.step.calendar(first, last or first) if first else ():
            _forecast(region, chain, chain.step.last_day(day), alerts=False)
    steps.report(region)


def _cycle(config: Path, name: ChainName, as_of: date | None, fine_tune: bool) -> None:
    send_logs_to_prefect()
    region = load_region(config)
    if (chain := region.chain(name)) is None:
        log.info("%s has no [%s] table", region.name, name)
        return
    outage = None
    try:
        outage = _ingest(region, chain, as_of)
        run = _forecast(region, chain, as_of, alerts=True)
    except Exception as error:
        if as_of is None and read_cycle(region, chain):  # a first attempt leaves no trace
            _record(region, chain, None, outage or error)
            _tell(region)
        raise
    if as_of is None or steps.is_newest(region, chain, run.issued):  # else it is not the live state
        _record(region, chain, as_of, outage)
    _tell(region)
    if outage:
        raise outage
    if fine_tune:
        log.info("%s", steps.fine_tune(run))


def _ingest(region: Region, chain: Chain, as_of: date | None) -> SourceError | None:
    """When a provider is down, the cycle goes on from the archive, and fails at its end."""
    try:
        steps.ingest_input(region, chain, steps.today(), as_of)
    except SourceError as error:
        if Archive(region, chain).head() is None:
            raise
        return error
    return None


def _forecast(region: Region, chain: Chain, as_of: date | None, *, alerts: bool) -> Run:
    with locked(state(region), f"cycle-{chain.name}"):
        run = plan_run(region, chain, as_of)
        model = steps.choose_model(run)
        release = plan_release(run, model)
        if is_finished(run, release.fingerprint):
            log.info("The %s forecast of %s is already published", chain.product, run.issued)
            return run
        log.info("Forecasting %s from %s", chain.product, run.issued)
        with tempfile.TemporaryDirectory(prefix="oceancast-") as folder:
            work = Path(folder)
            steps.fill_gaps(run, model, work)
            steps.make_forecast(run, model, release, work)
            steps.validate_forecast(run, model, work)
            steps.publish(run, release, work)
            if alerts:
                steps.alert(run, model, work)
        steps.verify(run)
        if alerts:
            mark_finished(run, release.fingerprint)
    return run


def _record(region: Region, chain: Chain, as_of: date | None, error: Exception | None) -> None:
    failure = None if error is None else f"{type(error).__name__}: {error}"
    record_cycle(region, chain, LastCycle(ran=steps.today(), as_of=as_of, failure=failure))
    steps.judge_freshness(region, chain, as_of or steps.today())


def _tell(region: Region) -> None:
    steps.deliver(region)
    if steps.report(region).ok:
        send_heartbeat(region)
