"""One real forecast, below the flows, from a record too short for the networks."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.demo.sea import Sea
from oceancast.forecasting.forecast import make_forecast
from oceancast.model_store.serving import model_for
from oceancast.products.release import plan_release
from oceancast.products.site_skill.pairing import site_history
from oceancast.storage.archive import Archive
from oceancast.storage.archive.writing import Batch, Fields, commit
from oceancast.storage.runs import plan_run
from oceancast.tasks.publishing import write_files
from oceancast.variables import PHYSICS
from support import regions

SEA = Sea((-150, -41, -149.5, -40.5), date(2023, 6, 1), date(2025, 2, 10))
NAME = "Bahía =1"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    sea = SEA.physics().thetao
    limit = round(sea[-1].mean().item(), 1)
    region = regions.region(
        tmp_path_factory.mktemp("store"),
        physics={"source": "files", "paths": ["sea.nc"], "effort": "quick"},
        sites=[{"name": NAME, "lat": -40.75, "lon": -149.8, "limit_degc": limit}],
    )
    commit(Archive(region, PHYSICS), Batch([Fields.of(sea, "test", "", False)]))
    return plan_run(region, PHYSICS, None)


def test_the_trajectories_give_the_chances_in_the_sites_table(run, tmp_path):
    model = model_for(run)
    _, (table,) = write_files.fn(make_forecast(run, model, plan_release(run, model)), tmp_path)
    rows = pd.read_csv(tmp_path / table, parse_dates=["time"])
    paths = xr.load_dataset(tmp_path / "trajectories.nc").sst.sel(site=NAME)

    chances = (paths >= rows.limit_1_degc[0]).mean("member")
    assert 0.05 < chances.mean() < 0.95
    np.testing.assert_array_equal(paths.time, rows.time)
    np.testing.assert_allclose(chances, rows.limit_1_probability, atol=0.011)
    np.testing.assert_allclose(pd.read_parquet(tmp_path / "sites.parquet").sst, rows.sst)


def test_dates_before_any_run_are_hindcast_only_after_what_the_model_learned(run):
    model_for(run)
    pairs = site_history(run, NAME, date(2024, 1, 1), None).pairs
    assert set(pairs.run_mode) == {"hindcast"}
    assert pairs.forecast_reference_time.min() == run.calendar[int(0.8 * len(run.calendar)) - 1]
    next_day = pairs.query("lead == 1")
    assert abs(next_day.oceancast - next_day.observed).mean() < 0.3
