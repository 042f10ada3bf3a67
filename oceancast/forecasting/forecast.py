"""Make one run's forecast: fill the gaps, run the model, and work out the heatwave chances."""

import logging
from dataclasses import dataclass

import xarray as xr

from oceancast.alerts.outlooks import forecast_outlooks
from oceancast.alerts.rules.summary import SiteSummary
from oceancast.config.weather import PAST, RUNS
from oceancast.model_store.files import load_model
from oceancast.model_store.inputs import read_inputs
from oceancast.models.forecaster import Forecaster
from oceancast.sites import Located, locate_sites
from oceancast.storage.published import Release
from oceancast.storage.registry import ModelVersion
from oceancast.storage.runs import Run
from oceancast.weather import UNTAUGHT

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Forecast:
    """All that the check, the alerts and the products need of one run."""

    run: Run
    version: ModelVersion
    release: Release
    fields: xr.Dataset  # under their published names
    forecaster: Forecaster
    observed: xr.DataArray  # the target's recent past
    sea: xr.DataArray
    sites: list[Located]
    outlooks: list[SiteSummary]
    notes: list[str]


def make_forecast(run: Run, version: ModelVersion, release: Release) -> Forecast:
    log.info("Forecasting %s from %s", run.chain.product, run.issued)
    model, target = load_model(run, version), run.chain.target
    forecaster, inputs = model.forecaster, read_inputs(run, model)
    sites, observed = locate_sites(run.region, forecaster.sea), inputs.observed
    prediction = forecaster.predict(inputs)
    forecast = forecaster.fields(prediction)
    outlooks = forecast_outlooks(run, forecast, forecaster.sea, sites, prediction.deferred)
    forecast, notes = forecast.assign(outlooks.fields), [*version.notes, *outlooks.notes]
    if outlooks.thresholds:
        forecast.attrs["heatwave_baseline"] = "{}-{}".format(*outlooks.thresholds.years)
    expected = "forecast" if RUNS in run.region.feeds(run.chain) else "past"
    if (weather := prediction.weather_used) and weather.status != expected:
        notes.append(str(weather))
    if not weather and PAST in run.region.feeds(run.chain):
        forecast.attrs |= UNTAUGHT
    for note in notes:
        log.warning("%s", note)
    forecast["input_filled"] = observed[target].isel(time=-1, drop=True).isnull() & forecaster.sea
    name = run.chain.published_as
    return Forecast(
        run=run,
        version=version,
        release=release,
        fields=forecast.rename(
            {"value": name} | {x: f"{name}_{x}" for x in ("p10", "p90", "anomaly")}
        ),
        forecaster=forecaster,
        observed=observed[target],
        sea=forecaster.sea,
        sites=sites,
        outlooks=outlooks.summaries,
        notes=notes,
    )
