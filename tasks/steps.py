"""The Prefect tasks. Those that need torch import it when called, so an idle run stays quick."""

from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from oceancast.alerts import notices
from oceancast.alerts.delivery import sending as delivery
from oceancast.config import Region
from oceancast.ingest import updating as ingest
from oceancast.model_store import promotion, serving
from oceancast.operations import housekeeping, reporting
from oceancast.products import release as releasing
from oceancast.products import stac
from oceancast.products.status import Status
from oceancast.storage.published import FORECAST, Release, read_latest
from oceancast.storage.registry import ModelVersion
from oceancast.storage.runs import Run
from oceancast.verification import scoreboard as verification

if TYPE_CHECKING:
    from oceancast.forecasting.forecast import Forecast

# The default cache policy would hash every argument, and return stale results for a changed file.
step = partial(task, cache_policy=NO_CACHE, persist_result=False)

ingest_input = step(ingest.ingest, name="ingest")
choose_model = step(serving.model_for, name="choose or train model")
announce = step(notices.announce_run, name="announce")
verify = step(verification.verify_forecasts, name="verify past forecasts")
fine_tune = step(promotion.fine_tune, name="fine-tune")
judge_freshness = step(notices.judge_freshness, name="judge freshness")
deliver = step(delivery.deliver, name="deliver")
clean_up = step(housekeeping.clean_up, name="clean up")


def today() -> date:
    return datetime.now(UTC).date()


@step(name="forecast")
def make_forecast(run: Run, model: ModelVersion, release: Release) -> "Forecast":
    from oceancast.forecasting import forecast

    return forecast.make_forecast(run, model, release)


@step(name="check forecast")
def check_forecast(forecast: "Forecast") -> None:
    from oceancast.ingest import gate

    run = forecast.run
    gate.check_forecast(run.region, run.chain, forecast.product, int(forecast.sea.sum()))


@step(name="alert")
def alert(forecast: "Forecast") -> None:
    from oceancast.alerts import judging

    judging.judge_forecast(forecast.run, forecast.outlooks, forecast.run.as_of or today())


@step(name="alert on observations")
def alert_on_observations(run: Run) -> None:
    from oceancast.alerts import judging

    judging.judge_observations(run, run.as_of or today())


@step(name="write files")
def write_files(forecast: "Forecast", files: Path) -> list[str]:
    """Return each site's table."""
    from oceancast.products import netcdf, site_tables

    netcdf.write_product(forecast.product, files / FORECAST)
    return site_tables.write_site_tables(
        forecast.run, forecast.product, forecast.sites, forecast.outlooks, files
    )


@step(name="draw")
def draw(forecast: "Forecast", tables: list[str], files: Path) -> None:
    from oceancast.products.bulletin.building import write_panel

    write_panel(forecast, tables, files)


@step(name="publish")
def publish(forecast: "Forecast", files: Path) -> None:
    run = forecast.run
    stac.write_item(run.region, run.chain, forecast.release, forecast.product, files)
    releasing.publish(run, forecast.release, files)


@step(name="track record")
def refresh_track_record(run: Run, model: ModelVersion) -> None:
    from oceancast.alerts import track_record as hindcasts

    hindcasts.refresh_track_record(run, model)


@step(name="report")
def report(region: Region) -> Status:
    status = reporting.publish_status(region)
    indented = reporting.describe(region, status).replace("\n", "\n    ")
    key = region.name.lower().replace("_", "-")
    create_markdown_artifact(f"    {indented}", key=f"{key}-status", description="Region status")
    return status


def is_newest(run: Run) -> bool:
    latest = read_latest(run.region, run.chain)
    return latest is None or run.issued >= latest.issued
