"""The Prefect tasks. Those that need torch import it when called, so an idle run stays quick."""

from datetime import UTC, date, datetime
from functools import cache, partial
from pathlib import Path

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from oceancast.config import Region
from oceancast.tasks import housekeeping, ingest, reporting, verification
from oceancast.tasks.alerting import delivery, notices
from oceancast.tasks.model_store import promotion, serving
from oceancast.tasks.model_store.registry import ModelVersion
from oceancast.tasks.publishing import release as releasing
from oceancast.tasks.publishing.index import Release, read_latest
from oceancast.tasks.runs import Run
from oceancast.tasks.status import Status
from oceancast.variables import Chain

# The default cache policy would hash every argument, and return stale results for a changed file.
step = partial(task, cache_policy=NO_CACHE, persist_result=False)

ingest_input = step(ingest.ingest, name="ingest")
choose_model = step(serving.model_for, name="choose or train model")
verify = step(verification.verify_forecasts, name="verify past forecasts")
fine_tune = step(promotion.fine_tune, name="fine-tune")
judge_freshness = step(notices.judge_freshness, name="judge freshness")
deliver = step(delivery.deliver, name="deliver")
clean_up = step(housekeeping.clean_up, name="clean up")


def today() -> date:
    return datetime.now(UTC).date()


@step(name="gap-fill")
def fill_gaps(run: Run, model: ModelVersion, work: Path) -> None:
    from oceancast.tasks.forecasting import forecast

    forecast.fill_gaps(run, model, work)


@step(name="forecast")
def make_forecast(run: Run, model: ModelVersion, release: Release, work: Path) -> None:
    from oceancast.tasks.forecasting import forecast

    forecast.make_forecast(run, model, release, work)


@step(name="validate forecast")
def validate_forecast(run: Run, model: ModelVersion, work: Path) -> None:
    from oceancast.tasks.forecasting import forecast

    forecast.validate_forecast(run, model, work)


@step(name="publish")
def publish(run: Run, release: Release, work: Path) -> None:
    from oceancast.tasks.forecasting.forecast import FILES

    releasing.publish(run, release, work / FILES)


@step(name="alert")
def alert(run: Run, model: ModelVersion, work: Path) -> None:
    """Only the newest forecast, from fresh input, may move an alert."""
    from oceancast.tasks.alerting.hindcasts import regional_record
    from oceancast.tasks.alerting.judging import judge_heatwaves
    from oceancast.tasks.forecasting.forecast import read_outlooks

    region, chain, outlooks = run.region, run.chain, read_outlooks(work)
    is_fresh = not notices.is_stale(region, chain, run.issued, run.as_of or today())
    if outlooks and is_fresh and is_newest(region, chain, run.issued):
        judge_heatwaves(region, run.issued, outlooks, cache(partial(regional_record, run, model)))
    notices.announce_run(region, chain)


@step(name="report")
def report(region: Region) -> Status:
    status = reporting.publish_status(region)
    indented = reporting.describe(region, status).replace("\n", "\n    ")
    key = region.name.lower().replace("_", "-")
    create_markdown_artifact(f"    {indented}", key=f"{key}-status", description="Region status")
    return status


def is_newest(region: Region, chain: Chain, when: date) -> bool:
    latest = read_latest(region, chain)
    return latest is None or when >= latest.issued
