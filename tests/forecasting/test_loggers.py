from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.errors import ConfigError, InputError
from oceancast.forecasting.loggers import Loggers, read_loggers
from oceancast.readers import read_inputs
from support.coasts import coast
from support.commands import said

RECORD = coast(years=4)


def labelled(values, names=("North", "South")):
    return xr.DataArray(values, {"time": RECORD.days, "site": list(names)})


def test_the_command_adds_the_loggers_that_it_is_given(tmp_path):
    sea, logged, output = (tmp_path / name for name in ("sea.csv", "logged.csv", "out.nc"))
    labelled(RECORD.sea).to_dataframe("sst").to_csv(sea)
    labelled(RECORD.logger)[-150:, 1:].to_dataframe("temperature").to_csv(logged)
    options = f"--var sst --train-until 2020-06-30 --leads 1,7 --model damped --loggers {logged}"
    arguments = ["hindcast", str(sea), *options.split(), "--output", str(output)]
    assert "against the loggers" in said(*arguments)

    made = xr.load_dataset(output)
    assert made["logger_p10"].dims == ("forecast_reference_time", "lead", "site")
    assert made["sst"].notnull().all()
    assert made["logger"].count(["forecast_reference_time"]).values.tolist() == [[0, 150]] * 2
    tomorrow = made["logger"].sel(site="South", lead=1)[-150:-1]
    assert np.sqrt(np.mean((tomorrow.values - RECORD.logger[-149:, 1]) ** 2)) < 0.7


def test_a_logger_takes_the_nearest_cell_of_a_grid_and_may_run_on_past_it():
    cells = np.dstack([RECORD.sea, np.full_like(RECORD.sea, np.nan)])
    grid = xr.DataArray(cells, {"time": RECORD.days, "lat": [-34, -34.25], "lon": [18, 18.25]})
    at = {"lat": ("site", [-34.3, -34]), "lon": ("site", [18.25, 18])}
    loggers = Loggers(labelled(RECORD.logger).assign_coords(at), grid[:-3])
    np.testing.assert_array_equal(loggers.sea[:-3], RECORD.sea[:-3, ::-1])
    assert loggers.forecast().indexes["time"].equals(pd.date_range("2021-01-01", periods=45))


def test_loggers_that_do_not_fit_the_sea_are_refused_with_the_cause():
    sea = labelled(RECORD.sea)
    with pytest.raises(ConfigError, match=r"'East' cannot be placed.*North, South"):
        Loggers(labelled(RECORD.logger, ["north", "East"]), sea)
    with pytest.raises(InputError, match="no reading since"):
        Loggers(labelled(RECORD.logger)[:100], sea[100:])
    with pytest.raises(InputError, match="daily sea temperature"):
        Loggers(labelled(RECORD.logger), sea.resample(time="MS").mean())


def test_real_loggers_are_forecast_better_than_by_a_ridge_regression(data):
    """The bounds are the errors of a ridge regression on each logger and its satellite cell."""
    sea = read_inputs([data / "loggers/south_africa_oisst.csv"])["sst"]
    loggers = Loggers(read_loggers(data / "loggers/south_africa_loggers.csv"), sea)
    skill = loggers.skill(loggers.hindcast(date(2005, 12, 31), [1, 3, 7, 14]))
    assert (skill.loc["site model"] < [0.670, 0.988, 1.108, 1.179]).all()
    assert skill.loc["(10-90% coverage)"].between(0.75, 0.85).all()
