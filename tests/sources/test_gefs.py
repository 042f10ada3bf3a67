"""The real client, against stores built from dynamical.org's templates and served on loopback."""

import logging
from datetime import date

import numpy as np
import pandas as pd
import pytest

from oceancast.config.weather import PAST, RUNS
from oceancast.errors import SourceError
from oceancast.ingest.updating import update
from oceancast.sources import calls
from oceancast.sources.base import open_source
from oceancast.sources.gefs import client
from oceancast.storage.archive import Archive
from support import regions
from support.gefs import dynamical

TODAY = date(2027, 1, 5)  # a Tuesday
WEST_OF_DATELINE = [179.3, -10.2, 179.7, -9.6]


def analysed(name, times, lat, lon):
    """The wind turns round at noon. The 3-hour means of sun and cloud are traps."""
    hour, day = (x.to_numpy()[:, None, None] for x in (times.hour, times.day))
    covered = (times - pd.Timedelta(hours=6)).day.to_numpy()[:, None, None]
    return {
        "t2m": day + lat + lon % 360 / 100,
        "u10": np.where(hour < 12, 4.0, -4.0),
        "v10": np.full(hour.shape, 3.0),
        "tcc": np.where(hour % 6, 0, 40),
        "shortwave": np.where(hour % 6, 999, 10 * covered + 4 * hour),
    }[name]


def forecast(name, init_time, member, hours):
    if name in client.AVERAGED:
        return np.where(hours == 0, np.nan, np.where(hours % 6, 99, (hours - 6) // 24))
    return {"u10": hours // 24 + member, "v10": init_time.day, "t2m": 20.0}[name]


@pytest.fixture
def served(tmp_path, data):
    with dynamical(tmp_path / "served", data / "providers" / "gefs") as stand_in:
        yield stand_in


def source(tmp_path, catalogue, role, bbox=WEST_OF_DATELINE, as_of=None, **settings):
    weather = {"source": "gefs", "catalogue": catalogue, **settings}
    region = regions.region(
        tmp_path / "store", bbox=bbox, physics={"source": "copernicus"}, weather=weather
    )
    return open_source(Archive(region, region.chains[0], role), TODAY, as_of)


def test_the_analysis_becomes_daily_means_across_the_dateline(tmp_path, served):
    served.analyse(pd.date_range("2027-01-01", "2027-01-04 21:00", freq="3h"), analysed)
    gefs = source(tmp_path, served.catalogue, PAST, [179.5, -10.25, -179.75, -9.5])
    assert gefs.check().startswith("2027-01-01 to 2027-01-03, about 0.03 GB")
    update(gefs)

    held = gefs.held
    assert held.times.day.tolist() == [1, 2, 3]  # the 4th still lacks its last six hours of sun
    assert held.space["lon"].values.tolist() == [179.5, 179.75, 180, 180.25]
    assert held.space["lat"].values.tolist() == [-10.25, -10, -9.75, -9.5]
    air = held.read("t2m", held.times)
    np.testing.assert_allclose(air, (air.time.dt.day + air.lat + air.lon / 100), atol=1e-5)
    means = {name: held.read(name, held.times).mean(["lat", "lon"]) for name in gefs.feed.variables}
    np.testing.assert_allclose(means["u10"], 0)
    np.testing.assert_allclose(means["wind_speed"], 5)
    np.testing.assert_allclose(means["tcc"], 0.4)
    np.testing.assert_allclose(means["shortwave"], [46, 56, 66])

    served.analyse(pd.date_range("2027-01-01", "2027-01-05 03:00", freq="3h"), analysed)
    gefs = source(tmp_path, served.catalogue, PAST, gefs.box)
    assert update(gefs) == 6  # one day of each variable
    served.requests.clear()
    assert update(source(tmp_path, served.catalogue, PAST, gefs.box)) == 0
    assert sum(size for path, size in served.requests if "/chunks/" in path) < 10_000


def test_a_large_box_is_stored_in_blocks(tmp_path, served, monkeypatch):
    monkeypatch.setattr(client, "MOST_A_SIDE", 2)
    served.analyse(pd.date_range("2027-01-01", "2027-01-02", freq="3h"), analysed)
    gefs = source(tmp_path, served.catalogue, PAST, [179.5, -10.25, -179.75, -9.5])
    update(gefs)
    air = gefs.held.read("t2m", gefs.held.times)[0]
    assert (air.lat.values.tolist(), air.lon.values.tolist()) == (
        [-10.125, -9.625],
        [179.625, 180.125],
    )
    np.testing.assert_allclose(air, 1 + air.lat + air.lon / 100, atol=1e-5)


def test_runs_are_sampled_announced_and_taken_only_when_whole(tmp_path, served, caplog):
    caplog.set_level(logging.INFO, "oceancast")
    listed = pd.date_range("2026-12-01", "2027-01-05")
    # Of these, the 22nd is neither a Monday nor recent, and the 7th is over three weeks old.
    served.forecast(listed, forecast, ["2026-12-07", "2026-12-21", "2026-12-22", "2027-01-04"])

    def half_written(name, init_time, member, hours):
        return np.where(hours > 100, np.nan, forecast(name, init_time, member, hours))

    served.forecast(listed, half_written, ["2027-01-05"])
    gefs = source(tmp_path, served.catalogue, RUNS, past_runs=3)
    assert (
        gefs.check() == "9 runs up to 2027-01-05, about 0.08 GB to download in all, and 9 MB a day"
    )
    update(gefs)
    assert "Backfill of 9 runs of GEFS: about 78 MB to download" in caplog.text
    assert gefs.held.runs.index.day.tolist() == [21, 4]

    runs = gefs.held.forecasts(listed).isel(lat=0, lon=0)
    assert dict(runs.sizes) == {"init_time": 2, "lead": 16, "member": 31}
    assert "t2m" not in runs
    np.testing.assert_allclose(runs["u10"][1], runs.lead + runs.member)
    np.testing.assert_allclose(runs["v10"][:, 0, 0], [21, 4])
    np.testing.assert_allclose(runs["wind_speed"][1, 3, 0], 5)
    np.testing.assert_allclose(runs["shortwave"][1, :, 0], np.arange(16))

    served.forecast(listed, forecast, ["2027-01-05"])
    update(source(tmp_path, served.catalogue, RUNS, past_runs=0))
    assert gefs.held.runs.index.day.tolist() == [21, 4, 5]


def test_a_replay_fetches_no_run_after_its_next_day(tmp_path, served):
    served.forecast(
        pd.date_range("2027-01-01", "2027-01-03"), forecast, ["2027-01-02", "2027-01-03"]
    )
    gefs = source(tmp_path, served.catalogue, RUNS, as_of=date(2027, 1, 1))
    update(gefs)
    assert gefs.held.runs.index.day.tolist() == [2]


def test_a_store_that_is_down_is_named(tmp_path, served, monkeypatch):
    monkeypatch.setattr(calls, "FIRST_PAUSE_SECONDS", 0.0)
    with pytest.raises(SourceError, match="Opening noaa-gefs-analysis failed 3 times"):
        update(source(tmp_path, served.catalogue, PAST))
