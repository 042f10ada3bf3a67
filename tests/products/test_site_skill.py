from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.config import load_region
from oceancast.errors import ConfigError, InputError
from oceancast.ingest.updating import ingest
from oceancast.products.history.updating import update_history
from oceancast.products.site_skill.pairing import site_history
from oceancast.products.site_skill.scoring import describe, score_by_lead
from oceancast.storage.archive import Archive
from oceancast.storage.archive.writing import Batch, Fields, commit
from oceancast.storage.runs import plan_run
from oceancast.variables import PHYSICS
from support import regions
from support.coasts import coast
from support.commands import said
from support.published import FIRST, GRID, LEADS, publish

CONFIG = """
name = "test"
store = "store"
[physics]
source = "files"
paths = ["sea.nc"]
[[sites]]
name = "Bay"
lat = -40.9
lon = 147.4
"""


def truth(day):
    return 10 + 0.1 * day


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """Live runs of days 0 to 2 are 0.2 too warm, and replays of days 3 and 4 are 0.5 too cold."""
    path = tmp_path_factory.mktemp("skill") / "region.toml"
    path.write_text(CONFIG)
    region, days = load_region(path), np.arange(-20, 13)
    sea = xr.DataArray(truth(days), {"time": FIRST + pd.to_timedelta(days, "D")}, name="thetao")
    sea = sea.expand_dims(GRID, [1, 2])
    theirs = xr.DataArray(
        [truth(1 + np.arange(4)) + 0.3],
        {"init_time": [FIRST + pd.Timedelta(days=1)], "lead": range(4)},
    )
    theirs = theirs.expand_dims({"member": [0], **GRID}, [2, 3, 4]).to_dataset(name="thetao")
    commit(
        Archive(region, PHYSICS), Batch([Fields.of(sea, "test", "", False)], theirs.astype("f4"))
    )
    for day in range(5):
        sst = truth(day + LEADS) + (0.2 if day < 3 else -0.5)
        values = {"sst": sst, "sst_p10": sst - 0.3, "sst_p90": sst + 0.3, "sst_anomaly": sst - 10}
        publish(
            region, day, "live" if day < 3 else "replay", sites=["Bay"] * (day > 0), values=values
        )
    update_history(region, PHYSICS)
    return path


def history(config, where="bay", first=None, last=None):
    return site_history(plan_run(load_region(config), PHYSICS, None), where, first, last)


@pytest.mark.parametrize("where", ["bay", "-40.6, 148"])
def test_each_rival_has_the_error_that_it_was_given(config, where):
    pairs = history(config, where).pairs
    rivals = ["oceancast", "persistence", "climatology"]
    live, replay = (score_by_lead(x, PHYSICS, rivals) for _, x in pairs.groupby("run_mode"))
    climatology = np.sqrt(np.mean(np.square([0.7, 0.8, 0.9])))
    np.testing.assert_allclose(live.loc[7], [3, 0.2, 0.7, climatology, 0.2, 1], atol=1e-5)
    np.testing.assert_allclose(
        replay.loc[1, ["count", "bias", "coverage"]], [2, -0.5, 0], atol=1e-5
    )
    beside = score_by_lead(pairs, PHYSICS, ["oceancast", "provider"])
    np.testing.assert_allclose(beside[["count", "provider"]], [[1, 0.3]] * 3, atol=1e-5)


def test_errors_are_told_in_the_units_of_the_target(config):
    said = describe(history(config), replace(PHYSICS, target="par"), 1, "Files")
    assert "typically out by 0.20 mol m-2 day-1" in said


def test_dates_are_those_forecast_for(config):
    pairs = history(config, first=date(2020, 1, 6), last=date(2020, 1, 7)).pairs
    assert pairs.groupby("time").size().to_dict() == {
        pd.Timestamp("2020-01-06"): 5,
        pd.Timestamp("2020-01-07"): 5,
    }


def test_an_unknown_site_or_period_is_explained(config):
    with pytest.raises(ConfigError, match="sites are: Bay"):
        history(config, "Cove")
    for period in ((date(2021, 1, 1), None), (date(2015, 1, 1), date(2015, 3, 1))):
        with pytest.raises(InputError, match="start on 2020-01-01, observations end on 2020-01-13"):
            history(config, "Bay", *period)


def test_the_command_keeps_live_runs_and_replays_apart(config, tmp_path):
    results = ["--plot", str(tmp_path / "bay.svg"), "--output", str(tmp_path / "bay.csv")]
    words = ["verify", str(config), "--site", "Bay", *results]
    live, replays = said(*words).split("Replays")
    assert (
        "7 days ahead, the forecast was typically out by 0.20 °C, the last reading by 0.70" in live
    )
    assert "too few to judge" in live
    assert "typically out by 0.50 °C" in replays
    assert "Live forecasts: 7 days ahead" in (tmp_path / "bay.svg").read_text()
    assert len(pd.read_csv(tmp_path / "bay.csv")) == 12 + 11 + 10 + 9 + 8


def test_a_logged_site_is_scored_against_its_logger(tmp_path):
    record = coast(years=4, sites=1)
    days = pd.date_range(end="2020-01-20", periods=len(record.days), name="time")
    logger = pd.Series(record.logger[:, 0], days, name="temp")
    logger.to_csv(tmp_path / "pens.csv")
    pd.Series(record.sea[:, 0], days, name="sst")[:"2020-01-10"].to_csv(tmp_path / "sea.csv")
    region = regions.region(
        tmp_path / "store",
        physics={"source": "files", "paths": [str(tmp_path / "sea.csv")]},
        sites=[{"name": "Pens", "logger": str(tmp_path / "pens.csv")}],
    )
    ingest(region, PHYSICS, regions.TODAY)
    publish(region, 0, places={"site": ["sea"]}, sites=())
    update_history(region, PHYSICS)

    found = site_history(plan_run(region, PHYSICS, None), "Pens", date(2019, 6, 1), None)
    pairs = found.pairs
    assert (found.water, found.runs_of_the_cell) == ("its logger", 1)
    assert pairs.query("run_mode == 'live'").lead.max() == 19
    np.testing.assert_allclose(pairs.observed, logger[pairs.time], atol=1e-4)
    rivals = ["oceancast", "persistence", "climatology"]
    scores = score_by_lead(pairs.query("run_mode == 'hindcast'"), PHYSICS, rivals)
    assert scores.oceancast[7] < scores.persistence[7]
    assert scores.oceancast[1] < scores.climatology[1] < logger.std()
