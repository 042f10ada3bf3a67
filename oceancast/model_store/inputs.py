"""Gather what a model reads from a run's archives."""

from dataclasses import replace
from functools import partial

import pandas as pd
import xarray as xr

from oceancast.cluster import in_parallel, on_dask
from oceancast.model_store.model import Model
from oceancast.model_store.records import open_record
from oceancast.models.data.inputs import Inputs
from oceancast.storage.runs import Run
from oceancast.storage.weather import read_weather


def read_inputs(run: Run, model: Model, starts: int = 1) -> Inputs:
    """Read enough to forecast from each of the run's last `starts` steps, and fill its gaps."""
    days, address = run.calendar[-starts:], run.region.operations.dask_address
    record = open_record(run, run.calendar[-(starts - 1 + model.steps_read) :], run.variables)
    weather = read_weather(run, days) if model.forecaster.climatology.weather else None
    with on_dask(address):
        inputs = model.inputs(record, outside_forecasts(run, days), weather)
    return replace(inputs, map=partial(in_parallel, address))


def outside_forecasts(run: Run, init_times: pd.DatetimeIndex) -> xr.DataArray | None:
    forecasts = run.archive.forecasts(run.snapshot, init_times)
    return None if forecasts is None else forecasts[run.chain.target]
