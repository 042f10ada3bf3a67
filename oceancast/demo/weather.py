"""The simulated sea's weather as files, with simulated ensemble forecasts of it."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.demo.files import LABEL
from oceancast.steps import times_of
from oceancast.variables import FORECAST_WEATHER, VARIABLES

LEADS, MEMBERS = 16, 8
SKILL_DAYS = 6  # after which a run explains about a third of the variance


def write_weather(past: xr.Dataset, folder: Path) -> None:
    """Write the past, and a run for each day of its last two years and for the day after."""
    folder.mkdir(parents=True, exist_ok=True)
    past.assign_attrs(LABEL).to_netcdf(folder / "past.nc")
    init_times = times_of(past)[-730:] + pd.Timedelta(days=1)
    simulate_runs(past, init_times).to_netcdf(folder / "runs.nc")


def simulate_runs(past: xr.Dataset, init_times: pd.DatetimeIndex, seed: int = 0) -> xr.Dataset:
    """Mix the weather that followed with other years', more of the latter the longer the lead.

    Each member is as likely as the truth. A day after the record is taken from the year before.
    """
    times, random = times_of(past), np.random.default_rng(seed)
    valid = np.asarray((init_times - times[0]).days)[:, None] + np.arange(LEADS)
    years = len(times) // 365
    shifts = 365 * random.integers(1, years, (1 + MEMBERS // 2, len(init_times), 1))
    own, others = np.where(valid < len(times), valid, valid - 365), (valid + shifts) % (365 * years)
    skill = np.exp(-((np.arange(1, LEADS + 1) / SKILL_DAYS) ** 1.5))
    skill = skill.reshape(-1, *[1] * (len(past.dims) - 1))
    runs = {}
    for name in [name for name in FORECAST_WEATHER if name in past]:
        values = past[name].to_numpy()
        normal = past[name].groupby("time.month").mean().sel(month=times.month).to_numpy()
        anomaly = values - normal
        mean = skill * anomaly[own] + np.sqrt(skill * (1 - skill)) * anomaly[others[0]]
        spread = np.sqrt(1 - skill) * anomaly[others[1:]]
        members = normal[own] + mean + np.concatenate([spread, -spread])
        dims = ("member", "init_time", "lead", *past[name].dims[1:])
        runs[name] = dims, members.clip(*VARIABLES[name].limits).astype("f4"), past[name].attrs
    axes = {"init_time": init_times.rename(None), "lead": range(LEADS), "member": range(MEMBERS)}
    title = {"title": "SIMULATED weather forecasts; lead counts days"}
    made = xr.Dataset(runs, {**past.drop_dims("time").coords, **axes}, title)
    return made.transpose(*axes, ...)
