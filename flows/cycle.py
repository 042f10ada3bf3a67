"""The cycle that both chains share: ingest, forecast, check, alert, publish, and then fine-tune."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from prefect import flow

from oceancast.config import Region
from oceancast.errors import FeedError, SourceError
from oceancast.flows.logs import send_logs_to_prefect
from oceancast.ingest.updating import has_caught_up
from oceancast.model_store.serving import serving_model
from oceancast.operations.heartbeat import send_heartbeat
from oceancast.products.release import plan_release
from oceancast.products.status import LastCycle, read_cycle, record_cycle
from oceancast.storage.locks import locked
from oceancast.storage.ownership import open_region, take_ownership
from oceancast.storage.published import is_published, read_latest
from oceancast.storage.runs import Run, is_finished, mark_finished, plan_run
from oceancast.storage.store import state
from oceancast.tasks import alerting, forecasting, ingesting, publishing, training, upkeep
from oceancast.tasks.step import today
from oceancast.variables import Chain, ChainName

if TYPE_CHECKING:
    from oceancast.forecasting.forecast import Forecast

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
    region, faults = open_region(config), list[Exception]()
    for chain in region.chains:
        ingesting.ingest(region, chain, today(), last)
        if first is None:
            continue
        for day in chain.step.calendar(first, last or first):
            with locked(state(region), f"cycle-{chain.name}"):
                _replay(plan_run(region, chain, chain.step.last_day(day)), faults)
        with locked(state(region), f"cycle-{chain.name}"):
            publishing.verify(run := plan_run(region, chain, None))
            publishing.update_history(run)
    upkeep.report(region)
    if faults:
        raise faults[0]


def _replay(run: Run, faults: list[Exception]) -> None:
    model = training.choose_model(run)
    release = plan_release(run, model)
    if not is_published(run, release):
        forecast = forecasting.make_forecast(run, model, release)
        forecasting.check_forecast(forecast)
        _publish(forecast, faults)


def _cycle(config: Path, name: ChainName, as_of: date | None, fine_tune: bool) -> None:
    send_logs_to_prefect()
    region = open_region(config)
    if (chain := region.chain(name)) is None:
        log.info("%s has no [%s] table", region.name, name)
        return
    faults: list[Exception] = []  # that the cycle goes on from, and fails with at its end
    try:
        _ingest(region, chain, as_of, faults)
        with locked(state(region), f"cycle-{chain.name}"):
            run = plan_run(region, chain, as_of)
            take_ownership(region, config)
            _issue(run, faults)
    except Exception as error:
        if read_cycle(region, chain):  # a first attempt leaves no trace
            _close(region, chain, as_of, [*faults, error], record=as_of is None)
        raise
    _close(region, chain, as_of, faults, record=as_of is None or _is_newest(run))
    if faults:
        raise faults[0]
    model = training.choose_model(run)
    alerting.refresh_track_record(run, model)
    if fine_tune:
        log.info("%s", training.fine_tune(run))
        if training.choose_model(run).number != model.number:  # it was outdated, and is replaced
            _cycle(config, name, as_of, fine_tune=False)


def _is_newest(run: Run) -> bool:
    latest = read_latest(run.region, run.chain)
    return latest is None or run.issued >= latest.issued


def _ingest(region: Region, chain: Chain, as_of: date | None, faults: list[Exception]) -> None:
    """Update the archives. When a provider is down, the cycle goes on from the archive."""
    try:
        ingesting.ingest(region, chain, today(), as_of)
    except SourceError as error:
        if not (isinstance(error, FeedError) or has_caught_up(region, chain, as_of)):
            raise
        faults.append(error)


def _issue(run: Run, faults: list[Exception]) -> None:
    """Forecast, alert, publish and verify.

    Nothing but the forecast stands before the alerts, and they go out even without it.
    """
    try:
        forecast = _new_forecast(run)
    except Exception:
        alerting.alert_on_observations(run)
        raise
    if forecast is None:
        alerting.alert_on_observations(run)
        return
    with _going_on(faults):
        alerting.alert(forecast)
    delivery = alerting.deliver.submit(run.region)  # beside publishing: no endpoint holds that up
    try:
        _publish(forecast, faults)
    finally:
        delivery.wait()
    with _going_on(faults):
        alerting.announce(run.region, run.chain)
    with _going_on(faults):
        publishing.verify(run)
    with _going_on(faults):
        publishing.update_history(run)
    if not faults:
        mark_finished(run, forecast.release.fingerprint)


def _new_forecast(run: Run) -> Forecast | None:
    if serving_model(run) is None and read_latest(run.region, run.chain):
        alerting.alert_on_observations(run)  # the training that comes next takes minutes
        alerting.deliver(run.region)
    model = training.choose_model(run)
    release = plan_release(run, model)
    if is_finished(run, release.fingerprint) and is_published(run, release):
        log.info("The %s forecast of %s is already published", run.chain.product, run.issued)
        return None
    forecast = forecasting.make_forecast(run, model, release)
    forecasting.check_forecast(forecast)
    return forecast


def _publish(forecast: Forecast, faults: list[Exception]) -> None:
    from oceancast.forecasting.audiences import audiences

    for own in audiences(forecast):
        with tempfile.TemporaryDirectory(prefix="oceancast-") as folder:
            product, tables = publishing.write_files(own, Path(folder))
            with _going_on(faults):
                publishing.draw(own, product, tables, Path(folder))
            publishing.publish(own, product, Path(folder))


@contextmanager
def _going_on(faults: list[Exception]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001 - the cycle raises it at its end
        faults.append(error)


def _close(
    region: Region, chain: Chain, as_of: date | None, faults: list[Exception], *, record: bool
) -> None:
    """Record how the cycle went, send what is waiting, and publish the status whatever fails."""
    try:
        if record:
            failure = f"{type(faults[0]).__name__}: {faults[0]}" if faults else None
            record_cycle(region, chain, LastCycle(ran=today(), as_of=as_of, failure=failure))
            alerting.judge_freshness(region, chain, as_of or today())
        alerting.deliver(region)
    finally:
        status = upkeep.report(region)
    if status.ok and not faults:
        send_heartbeat(region)
