"""The steps of one forecast. Each leaves its result in the run's local working folder."""

import logging
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.outlook import Outlook
from oceancast.steps import Step
from oceancast.tasks.bulletin.building import write_panel
from oceancast.tasks.cluster import on_dask
from oceancast.tasks.forecasting.heatwaves import heatwave_outlooks
from oceancast.tasks.forecasting.thresholds import NO_THRESHOLDS, thresholds
from oceancast.tasks.model_store.files import load_model
from oceancast.tasks.model_store.registry import ModelVersion
from oceancast.tasks.publishing import netcdf, site_tables, stac
from oceancast.tasks.publishing.index import FORECAST, Release
from oceancast.tasks.runs import Run
from oceancast.tasks.sites import locate_sites

log = logging.getLogger(__name__)

FILLED, OUTLOOKS, FILES = "filled.nc", "outlooks.pickle", "files"


def fill_gaps(run: Run, version: ModelVersion, work: Path) -> None:
    model = load_model(run, version)
    with on_dask(run.region.operations.dask_address):
        filled = model.filler.update(run.observations(model.steps_read))
    filled.isel(time=slice(-model.forecaster.history_steps, None)).to_netcdf(work / FILLED)


def make_forecast(run: Run, version: ModelVersion, release: Release, work: Path) -> None:
    forecaster, target = load_model(run, version).forecaster, run.chain.target
    observed, filled = run.observations(forecaster.history_steps), xr.load_dataset(work / FILLED)
    sites, provider = locate_sites(run.region, forecaster.sea), _provider_forecast(run)
    forecast = forecaster.forecast(observed, filled=filled, provider=provider)
    notes, outlooks = list(version.notes), list[Outlook]()
    limits = thresholds(run) if run.chain.step is Step.DAY else None
    if run.chain.step is Step.DAY:

        def ensemble(mask: xr.DataArray) -> xr.DataArray:
            return forecaster.ensemble(observed, filled=filled, provider=provider, where=mask)

        fields, outlooks = heatwave_outlooks(
            run, observed[target], forecast, forecaster.sea, ensemble, limits
        )
        forecast = forecast.assign(fields)
        notes += filter(None, [limits.note if limits else NO_THRESHOLDS])
    if limits:
        forecast.attrs["heatwave_baseline"] = "{}-{}".format(*limits.years)
    for note in notes:
        log.warning("%s", note)
    forecast["input_filled"] = observed[target].isel(time=-1, drop=True).isnull() & forecaster.sea

    product = netcdf.build_product(run, release, version, forecast, forecaster, notes)
    files = work / FILES
    files.mkdir()
    netcdf.write_product(product, files / FORECAST)
    tables = site_tables.write_site_tables(run, product, sites, outlooks, files)
    write_panel(
        run,
        version,
        product,
        observed[target],
        dict(zip(tables, sites, strict=True)),
        limits,
        notes,
        files,
    )
    stac.write_item(run.region, run.chain, release, product, files)
    (work / OUTLOOKS).write_bytes(pickle.dumps(outlooks))


def read_outlooks(work: Path) -> list[Outlook]:
    outlooks: list[Outlook] = pickle.loads((work / OUTLOOKS).read_bytes())
    return outlooks


def validate_forecast(run: Run, version: ModelVersion, work: Path) -> None:
    """Check the very file that would be published."""
    from oceancast.tasks.gate import check_forecast

    product = xr.load_dataset(work / FILES / FORECAST, decode_timedelta=False)
    sea = load_model(run, version).forecaster.sea
    check_forecast(run.region, run.chain, product, int(sea.sum()))


def _provider_forecast(run: Run) -> xr.DataArray | None:
    issued = pd.DatetimeIndex([run.issued]).as_unit("ns")
    forecasts = run.archive.provider_forecasts(run.snapshot, issued)
    if forecasts is None:
        return None
    times = issued[0] + pd.to_timedelta(np.asarray(forecasts["lead"]), "D")
    return forecasts.isel(time=0, drop=True).assign_coords(lead=times).rename(lead="time")
