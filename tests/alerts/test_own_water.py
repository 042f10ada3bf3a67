"""A site with a logger, from its files to the events that its subscribers get."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.alerts.journal.journal import read_journal
from oceancast.alerts.judging import judge_forecast
from oceancast.alerts.outlooks import observed_layout, observed_summaries
from oceancast.alerts.own_water import with_own_water
from oceancast.alerts.thresholds import thresholds
from oceancast.ingest.updating import ingest
from oceancast.sites import locate_sites
from oceancast.storage.own_series import own_digests
from oceancast.storage.runs import plan_run
from oceancast.variables import PHYSICS
from support import regions
from support.coasts import coast, red_noise, summer

RECORD = coast(years=6, sites=1)


@pytest.fixture(scope="module")
def archived(tmp_path_factory):
    """The sea stops on 10 December. One logger runs to the year's end, and one died in November."""
    folder = tmp_path_factory.mktemp("farm")
    sea = pd.DataFrame({"sst": RECORD.sea[:, 0]}, RECORD.days.rename("time"))
    sea[:"2020-12-10"].to_csv(folder / "sea.csv")
    logger = pd.DataFrame({"temp": RECORD.logger[:, 0]}, sea.index)["2019-06-01":]
    logger.loc["2020-12-27":, "temp"] = [17.5, 19, 20.5, 21, 35]
    logger.to_csv(folder / "alive.csv")
    logger[:"2020-11-15"].to_csv(folder / "dead.csv")
    sites = [
        {"name": "Pens", "depth_m": 5, "logger": str(folder / "alive.csv"), "limit_degc": 20},
        {"name": "Reef", "logger": str(folder / "dead.csv"), "cold_limit_degc": 15},
        {"name": "New", "logger": str(folder / "none/*.csv")},
        {"name": "Deep", "depth_m": 20},
        {"name": "Beach", "limit_degc": 18},
    ]
    physics = {"source": "files", "paths": [str(folder / "sea.csv")]}
    region = regions.region(folder / "store", physics=physics, sites=sites)
    ingest(region, PHYSICS, regions.TODAY)
    return region


def summaries(region, day):
    """Return a run, and its sites by name. The sea's own forecast plays no part."""
    run = plan_run(region, PHYSICS, date.fromisoformat(day))
    observed = run.observations(366)["thetao"]
    sites = locate_sites(region, observed_layout(observed).sea)
    cells = [summary.sea or summary for summary in observed_summaries(run)]
    made = with_own_water(run, sites, cells, thresholds(run, observed.indexes["time"]))
    return run, {summary.site.name: summary for summary in made}


def test_a_logged_site_is_told_of_its_own_water_and_the_others_of_their_cells(archived):
    _, sites = summaries(archived, "2020-11-01")
    pens, today = sites["Pens"], RECORD.days.get_loc("2020-11-01")
    assert pens.observed[-1] == pytest.approx(RECORD.logger[today, 0])
    assert pens.sea.observed[-1] == pytest.approx(RECORD.sea[today, 0])
    usual = 15 + summer(pd.DatetimeIndex(pens.days))[:, 0]
    assert pens.normal == pytest.approx(usual, abs=0.8)
    assert pens.expected[-1] == pytest.approx(usual[-1], abs=1)
    assert np.mean(pens.threshold - pens.normal) == pytest.approx(1.4, abs=0.3)
    assert pens.water.description == "your logger at 5 m"
    assert {name: site.water.caveat for name, site in sites.items()} == {
        "Pens": "",
        "Reef": "",
        "New": "No logger reading yet: coastal water can differ by degrees.",
        "Deep": "Surface only: coastal water at 20 m can differ by degrees.",
        "Beach": "No logger: coastal water can differ by degrees.",
    }


def test_the_baseline_stands_still_within_a_month(archived):
    early, late = (summaries(archived, f"2020-10-{day}")[1]["Pens"] for day in ("02", "30"))
    np.testing.assert_array_equal(early.threshold[28:], late.threshold[:-28])


def test_a_new_reading_makes_a_new_run_while_the_sea_stands_still(archived):
    run = plan_run(archived, PHYSICS, date(2020, 12, 20))
    assert own_digests(run) != own_digests(replace(run, as_of=date(2020, 12, 21)))


def test_subscribers_hear_once_of_a_dead_logger_and_are_warned_while_the_sea_is_down(archived):
    heard, widths = {}, {}
    for day in ("11-15", "11-18", "11-21", "11-25", "12-29", "12-31"):
        run, sites = summaries(archived, f"2020-{day}")
        before = read_journal(archived).sequence
        judge_forecast(run, list(sites.values()), run.as_of)
        widths[day] = (sites["Reef"].high - sites["Reef"].low)[0]
        for event in read_journal(archived).events.values():
            if event.sequence > before:
                heard.setdefault((event.data.site, event.kind), []).append(
                    (day, event.data.summary)
                )

    ((day, notice),) = heard["Reef", "stale"]
    assert day == "11-21"
    assert "no reading from its logger since 15 Nov 2020" in notice
    assert widths["11-25"] > 1.4 * widths["11-15"]

    day, warning = next(told for told in heard["Pens", "warning"] if "reached 20 °C" in told[1])
    assert day == "12-29"
    assert "20.5 °C on 29 Dec 2020" in warning
    assert "your logger at 5 m" in warning
    assert "rests on the logger" in warning
    ((day, held),) = heard["Pens", "stale"]
    assert (day, "35.0 °C on 31 Dec 2020" in held) == ("12-31", True)


def test_on_a_grid_a_depth_takes_its_level_and_a_logger_feels_the_coming_wind(tmp_path):
    days, grid = RECORD.days.rename("time"), {"lat": [-34.25, -34], "lon": [18, 18.25]}
    levels = np.hstack([RECORD.sea, RECORD.logger])
    cube = xr.DataArray(levels, {"time": days, "depth": [0.5, 15.8]}, name="thetao")
    cube.expand_dims(grid, axis=[2, 3]).to_netcdf(tmp_path / "sea.nc")
    wind = xr.DataArray(red_noise(len(days), 0.3, seed=3), [days], name="u10")
    wind.expand_dims(grid, axis=[1, 2]).to_netcdf(tmp_path / "wind.nc")
    gale = xr.DataArray(
        [[[3.0]] * 3], {"init_time": RECORD.days[-1:], "lead": [0, 1, 2], "member": [0]}
    )
    gale.expand_dims(grid, axis=[3, 4]).rename("u10").to_netcdf(tmp_path / "runs.nc")
    (cube[:, 0] - wind).to_series().rename("temp").to_csv(tmp_path / "logger.csv")
    at = {"lat": -34, "lon": 18.2}
    region = regions.region(
        tmp_path / "store",
        physics={"source": "files", "paths": [f"{tmp_path}/sea.nc"]},
        weather={"source": "files", "paths": [f"{tmp_path}/wind.nc"]}
        | {"forecasts": [f"{tmp_path}/runs.nc"]},
        sites=[
            {"name": "Deep", "depth_m": 15, **at},
            {"name": "Pens", "logger": f"{tmp_path}/logger.csv", **at},
        ],
    )
    ingest(region, PHYSICS, regions.TODAY)
    sites = summaries(region, "2020-12-30")[1]
    deep, pens = sites["Deep"], sites["Pens"]
    assert deep.water.description == "the open sea at 15.8 m deep"
    assert deep.observed == pytest.approx(RECORD.logger[-367:-1, 0])
    assert deep.normal == pytest.approx(15 + summer(pd.DatetimeIndex(deep.days))[:, 0], abs=1)
    assert pens.expected[0] - RECORD.sea[-1, 0] == pytest.approx(-2.7, abs=0.6)
