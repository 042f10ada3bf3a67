"""Forecast runs, however their axes are named and their files are cut."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.errors import InputError
from oceancast.readers.runs import read_runs

RUNS = xr.Dataset(
    {
        "u10": (
            ("init_time", "lead", "member", "site"),
            np.arange(48.0).reshape(4, 3, 2, 2) / 4,
            {"units": "m s-1"},
        )
    },
    {
        "init_time": pd.date_range("2020-01-01", periods=4, unit="ns"),
        "lead": [0, 1, 2],
        "member": [0, 1],
        "site": ["north", "south"],
    },
    {"title": "SIMULATED"},
)


def in_knots(runs):
    return runs.assign(u10=(runs.u10 * 3600 / 1852).assign_attrs(units="knots"))


def twice_a_day(runs):
    hours = ("lead", np.arange(6) * 12, {"units": "hours"})
    halves = runs.isel(lead=[0, 0, 1, 1, 2, 2]).assign_coords(lead=hours)
    return halves + xr.DataArray([-1, 1] * 3, dims="lead")


SAVED = {
    "as they are": lambda x: [x],
    "CF's names": lambda x: [
        x.assign_coords(lead=pd.to_timedelta(x.lead.values, unit="D"))
        .rename(init_time="forecast_reference_time", lead="step", member="number")
        .transpose("number", "site", ...)
    ],
    "knots": lambda x: [in_knots(x)],
    "leads in hours": lambda x: [twice_a_day(x)],
    "a file for each run": lambda x: [x.isel(init_time=n) for n in (2, 0, 3, 1)],
    "a file for each member": lambda x: [x.isel(member=[n]) for n in (0, 1)],
    "a file for each site": lambda x: [x.isel(site=[n]) for n in (1, 0)],
}


@pytest.mark.parametrize("saved", SAVED)
def test_runs_as_saved(tmp_path, saved):
    for number, part in enumerate(SAVED[saved](RUNS)):
        part.to_netcdf(tmp_path / f"{number}.nc")
    runs = read_runs([tmp_path], ["u10", "tcc"])
    xr.testing.assert_allclose(runs, RUNS)
    assert runs.title == "SIMULATED"


def test_one_run_on_a_grid_with_no_members():
    grid = RUNS.isel(member=0, drop=True).rename(site="lat").assign_coords(lat=[2.0, 1.0])
    runs = read_runs(grid.expand_dims(lon=[5.0]))
    assert runs.u10.dims == ("init_time", "lead", "member", "lat", "lon")
    np.testing.assert_array_equal(runs.u10.squeeze(), grid.u10.sortby("lat"))


def test_observations_are_not_runs():
    with pytest.raises(InputError, match="no forecast runs"):
        read_runs(RUNS.isel(lead=0, drop=True))
