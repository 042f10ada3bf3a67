"""Move the alerts, and send their events."""

from typing import TYPE_CHECKING

from oceancast.alerts import notices
from oceancast.alerts.delivery import sending
from oceancast.storage.registry import ModelVersion
from oceancast.storage.runs import Run
from oceancast.tasks.step import step, today

if TYPE_CHECKING:
    from oceancast.forecasting.forecast import Forecast

announce = step("announce")(notices.announce_run)
judge_freshness = step("judge freshness")(notices.judge_freshness)
deliver = step("deliver")(sending.deliver)


@step("alert")
def alert(forecast: Forecast) -> None:
    from oceancast.alerts import judging

    judging.judge_forecast(forecast.run, forecast.outlooks, forecast.run.as_of or today())


@step("alert on observations")
def alert_on_observations(run: Run) -> None:
    from oceancast.alerts import judging

    judging.judge_observations(run, run.as_of or today())


@step("track record")
def refresh_track_record(run: Run, model: ModelVersion) -> None:
    from oceancast.alerts import track_record

    track_record.refresh_track_record(run, model)
