"""Fill the gaps, forecast, and check the result."""

from typing import TYPE_CHECKING

from oceancast.storage.published import Release
from oceancast.storage.registry import ModelVersion
from oceancast.storage.runs import Run
from oceancast.tasks.step import step

if TYPE_CHECKING:
    from oceancast.forecasting.forecast import Forecast


@step("forecast")
def make_forecast(run: Run, model: ModelVersion, release: Release) -> Forecast:
    from oceancast.forecasting import forecast

    return forecast.make_forecast(run, model, release)


@step("check forecast")
def check_forecast(forecast: Forecast) -> None:
    from oceancast.ingest import gate

    run = forecast.run
    gate.check_forecast(run.region, run.chain, forecast.fields, int(forecast.sea.sum()))
