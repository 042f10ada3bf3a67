"""Name and describe the fields of a stand-alone forecast."""

from collections.abc import Sequence

import pandas as pd
import xarray as xr

from oceancast import __version__
from oceancast.models.data.anomalies import is_logged
from oceancast.models.data.inputs import ISSUED
from oceancast.models.forecaster import Forecaster
from oceancast.steps import times_of

LEVELS = {
    "value": "forecast of {}",
    "p10": "10% quantile of {}",
    "p90": "90% quantile of {}",
    "trajectory": "equally likely course of {}",
}


def labelled(
    fields: xr.Dataset,
    name: str,
    observed: xr.DataArray,
    forecaster: Forecaster,
    notes: Sequence[str],
) -> xr.Dataset:
    """Put the forecaster's fields under the user's name for the target, with its attributes."""
    fields, subject = fields.copy(), observed.attrs.get("long_name", name)
    for key in LEVELS.keys() & fields.keys():
        fields[key].attrs = observed.attrs | {"long_name": LEVELS[key].format(subject)}
    units = "log10" if is_logged(forecaster.target) else observed.attrs.get("units", "1")
    fields["anomaly"].attrs = {"long_name": "departure from the seasonal normal", "units": units}
    fields.attrs |= {
        "source": f"oceancast {__version__}",
        "trained_until": f"{forecaster.trained_until:%Y-%m-%d}",
        "comment": " ".join(notes),
    }
    names = {key: f"{name}_{key}" for key in (*LEVELS, "anomaly") if key in fields}
    return fields.rename(names | {"value": name})


def with_loggers(forecast: xr.Dataset, loggers: xr.Dataset) -> xr.Dataset:
    """Join the loggers' forecast to the sea's. It starts later if they have reported since."""
    loggers = loggers.drop_vars("lead").rename({ISSUED: "logger_reference_time"})
    joined = forecast.merge(
        loggers,
        join="outer",
        compat="no_conflicts",
        fill_value={"no_better_than_climatology": True},
    )
    leads = (times_of(joined) - pd.Timestamp(forecast[ISSUED].item())).days
    return joined.assign_coords(lead=("time", leads))
