"""The real toolbox, against a stand-in for its service."""

import logging
import time
from datetime import date

import numpy as np
import pandas as pd
import pytest

from oceancast.demo.sea import Sea
from oceancast.errors import CredentialsError, SourceError
from oceancast.ingest.updating import has_caught_up, ingest
from oceancast.operations.checkup import checks
from oceancast.sources import calls
from oceancast.storage.levels import read_levels
from oceancast.storage.published import Latest
from oceancast.variables import PHYSICS
from support import regions
from support.providers import PASSWORD, Reply
from support.regions import archive, archived, ledger, refusals

TRUTH = Sea((113, 18, 114, 19), date(2021, 1, 1), date(2023, 6, 30)).physics()
INSIDE = TRUTH.sel(lon=slice(113.24, 113.76), lat=slice(18.24, 18.76))
MULTI_YEAR = "cmems_mod_glo_phy_my_0.083deg_P1D-m"
THETAO = "cmems_mod_glo_phy-thetao_anfc_0.083deg_P1D-m"
ANALYSES = {
    THETAO: ["thetao"],
    "cmems_mod_glo_phy-so_anfc_0.083deg_P1D-m": ["so"],
    "cmems_mod_glo_phy-cur_anfc_0.083deg_P1D-m": ["uo", "vo"],
    "cmems_mod_glo_phy_anfc_0.083deg_P1D-m": ["mlotst", "zos", "tob"],
}
TODAY, CHUNK_DAYS = date(2023, 4, 10), 800


def publish(
    world,
    today=TODAY,
    truth=TRUTH,
    history_end="2023-01-31",
    version="202311",
    names=("thetao",),
    chunk_days=CHUNK_DAYS,
):
    """The analyses run warm, by an amount that varies with place and season, on a nudged grid."""
    history = truth[list(names)].sel(time=slice(None, history_end))
    world.publish(MULTI_YEAR, version, history, chunk_days=chunk_days)
    live = truth.sel(time=slice("2021-10-01", pd.Timestamp(today) + pd.Timedelta(days=9)))
    season = np.sin(2 * np.pi * (live.time - live.time[0]).dt.days / 365.2422)
    live = live.assign(thetao=live.thetao + 0.8 + (live.lat - 18) * season).astype("f4")
    live = live.rename(bottomT="tob").assign_coords(lon=live.lon + 1e-5)
    for dataset, held in ANALYSES.items():
        if held[0] in names:
            world.publish(dataset, "202406", live[held], f"{today}T12:05:00Z", CHUNK_DAYS)


def region(store, variables=("thetao",), **more):
    physics = {"source": "copernicus", "variables": list(variables)}
    return regions.region(store, bbox=[113.25, 18.25, 113.75, 18.75], physics=physics, **more)


def assert_is_the_truth(region, until, truth=INSIDE):
    record = archived(region)
    assert str(record.time.dt.date[-1].item()) == until
    for name, field in record.items():
        np.testing.assert_allclose(field, truth[name].sel(time=slice(None, until)), atol=2e-3)


def test_seven_variables_run_to_yesterday_without_a_step(world, tmp_path, caplog):
    publish(world, names=PHYSICS.variables)
    sea = region(tmp_path, PHYSICS.variables)
    with caplog.at_level(logging.DEBUG, "oceancast"):
        ingest(sea, PHYSICS, TODAY)

    assert_is_the_truth(sea, "2023-04-09")
    assert set(archived(sea)) == set(PHYSICS.variables)
    assert archived(sea).lon.to_numpy() * 12 == pytest.approx(np.arange(1359, 1366), abs=1e-9)
    assert ledger(sea, "provisional")["thetao"].idxmax() == pd.Timestamp("2023-02-01")
    assert ledger(sea, "source")["thetao"].unique().tolist() == [MULTI_YEAR, THETAO]
    assert "MB to download" in caplog.text
    assert PASSWORD not in caplog.text

    theirs = archive(sea).forecasts(archive(sea).head(), pd.date_range("2023-04-01", "2023-04-10"))
    assert theirs.thetao.dims == ("init_time", "lead", "member", "lat", "lon")
    np.testing.assert_allclose(
        theirs.thetao.sel(init_time="2023-04-09", lead=range(1, 11), member=0),
        INSIDE.thetao.sel(time=slice("2023-04-10", "2023-04-19")),
        atol=2e-3,
    )


def test_a_new_day_a_revision_and_a_reprocessing(world, tmp_path):
    sea = region(tmp_path)
    publish(world)
    ingest(sea, PHYSICS, TODAY)

    revised = TRUTH.copy(deep=True)
    revised.thetao.loc["2023-04-08":"2023-04-09"] += 0.3
    publish(world, date(2023, 4, 11), revised)
    world.requests.clear()
    assert ingest(sea, PHYSICS, date(2023, 4, 11)) == 3
    assert not any(f"arco/{MULTI_YEAR}" in url for url in world.requests)
    assert_is_the_truth(sea, "2023-04-10", revised.sel(lat=INSIDE.lat, lon=INSIDE.lon))
    error = archive(sea).revision_error(archive(sea).head(), date(2023, 4, 25))
    assert error == pytest.approx(0.3, abs=1e-3)

    publish(world, date(2023, 4, 11), TRUTH + 0.1, "2023-02-28", version="202501")
    ingest(sea, PHYSICS, date(2023, 4, 11))
    assert_is_the_truth(sea, "2023-04-10", INSIDE + 0.1)
    assert ledger(sea, "provisional")["thetao"].idxmax() == pd.Timestamp("2023-03-01")


def test_empty_days_come_from_the_analyses_or_are_quarantined_and_are_tried_again(world, tmp_path):
    sea, blank = region(tmp_path), TRUTH.copy(deep=True)
    blank.thetao.loc["2023-02-15"] = np.nan
    publish(world, truth=blank)
    history = TRUTH[["thetao"]].sel(time=slice(None, "2023-01-31"))
    history = history.where(history.time < history.time[-20])
    world.publish(MULTI_YEAR, "202311", history, chunk_days=CHUNK_DAYS)
    ingest(sea, PHYSICS, TODAY)
    assert refusals(sea) == {("2023-02-15", "thetao"): "it holds no values"}
    assert ledger(sea, "provisional")["thetao"].idxmax() == pd.Timestamp("2023-01-12")
    assert archived(sea).thetao.dropna("time", how="all").sizes["time"] == 828

    publish(world)
    assert ingest(sea, PHYSICS, TODAY) == 21
    assert not refusals(sea)
    assert_is_the_truth(sea, "2023-04-09")


def test_an_outage_of_the_reanalysis_holds_up_no_new_day(world, tmp_path, monkeypatch):
    sea = region(tmp_path)
    publish(world, date(2023, 4, 9))
    ingest(sea, PHYSICS, TODAY)  # before the day's update, yesterday is still a forecast
    assert_is_the_truth(sea, "2023-04-08")
    assert archive(sea).newest().runs.index.tolist() == [pd.Timestamp("2023-04-08")]

    latest = Latest.model_construct(issued=date(2023, 4, 8))
    monkeypatch.setattr("oceancast.ingest.updating.read_latest", lambda *_: latest)
    publish(world, history_end="2023-02-28")
    world.faults["openid-connect/token"] = [Reply(status=503)] * calls.ATTEMPTS
    with pytest.raises(SourceError, match=f"Reading {MULTI_YEAR} failed"):
        ingest(sea, PHYSICS, TODAY)
    assert_is_the_truth(sea, "2023-04-09")


def test_a_refused_chunk_is_not_stored_as_gaps(world, tmp_path):
    sea, as_of = region(tmp_path), date(2023, 1, 31)
    publish(world, chunk_days=400)
    world.faults[f"{MULTI_YEAR}/timeChunked.zarr/thetao/1."] = [Reply(status=403)]
    ingest(sea, PHYSICS, TODAY, as_of)
    assert len(refusals(sea)) == 0  # the analyses stand in for them
    assert ledger(sea, "provisional").thetao["2022-02-05":].all()

    ingest(sea, PHYSICS, TODAY, as_of)
    assert_is_the_truth(sea, "2023-01-31")
    assert not ledger(sea, "provisional").thetao.any()


def test_a_large_backfill_downloads_each_chunk_once(world, tmp_path, monkeypatch):
    monkeypatch.setattr("oceancast.sources.copernicus.source.BATCH_VALUES", 49 * 300)
    sea = region(tmp_path, ["thetao", "zos"])
    publish(world, chunk_days=400, names=["thetao", "zos"])
    ingest(sea, PHYSICS, TODAY, as_of=date(2023, 1, 31))
    chunks = [url.partition("zarr/")[2] for url in world.requests if "zarr/zos/" in url]
    assert sorted(key.partition("?")[0] for key in chunks) == ["zos/0.0.0", "zos/1.0.0"]
    assert_is_the_truth(sea, "2023-01-31")


def test_a_backfill_resumes_after_an_outage(world, tmp_path):
    sea = region(tmp_path)
    publish(world, chunk_days=400)
    world.faults["openid-connect/token"] = [Reply({"access_token": "t"}), *[Reply(status=503)] * 99]
    with pytest.raises(SourceError, match="next run tries again") as outage:
        ingest(sea, PHYSICS, TODAY)
    assert not isinstance(outage.value, CredentialsError)
    assert archived(sea).sizes["time"] == 400
    assert [has_caught_up(sea, PHYSICS, day) for day in (None, date(2021, 6, 1))] == [False, True]

    world.faults.clear()
    assert ingest(sea, PHYSICS, TODAY, date(2023, 3, 1)) == archived(sea).sizes["time"] - 400
    assert_is_the_truth(sea, "2023-03-01")  # and nothing after `as_of`
    assert archive(sea).newest().runs.empty


def test_a_predictor_that_is_down_does_not_stop_the_target(world, tmp_path):
    sea = region(tmp_path, ["thetao", "so"])
    publish(world, names=["thetao", "so"])
    del world.datasets["cmems_mod_glo_phy-so_anfc_0.083deg_P1D-m"]
    ingest(sea, PHYSICS, TODAY)
    last = archived(sea).isel(time=-1)
    assert (bool(last.thetao.count()), bool(last.so.count())) == (True, False)


def test_a_sites_depth_is_fetched_for_the_nearest_cell_that_is_so_deep(world, tmp_path):
    sites = [{"name": "Pens", "lat": 18.5, "lon": 113.26, "depth_m": 5}]
    sea = region(tmp_path, sites=sites)
    publish(world)
    assert dict(checks(sea, tmp_path))["depth of Pens from copernicus"]() == "the level at 5.08 m"
    ingest(sea, PHYSICS, TODAY)
    levels = read_levels(sea, TODAY)
    assert (levels.site.item(), levels.depth.item()) == ("Pens", 5.08)
    expected = TRUTH.thetao.isel(lon=5).sel(lat=18.5, time=slice(None, "2023-04-09")) - 3
    np.testing.assert_allclose(levels[:, 0], expected, atol=2e-3)


@pytest.mark.parametrize(("password", "message"), [("wrong", "refused"), ("", "needs an account")])
def test_bad_credentials_are_named_and_never_prompted_for(
    world, tmp_path, monkeypatch, password, message
):
    publish(world)
    monkeypatch.setenv("COPERNICUSMARINE_SERVICE_PASSWORD", password)
    with pytest.raises(CredentialsError, match=message):
        ingest(region(tmp_path / "store"), PHYSICS, TODAY)
    assert not (tmp_path / "store").exists()


def test_doctor_reads_the_coverage(world, tmp_path):
    publish(world)
    found = dict(checks(region(tmp_path), tmp_path))["physics from copernicus"]()
    assert found == "multi-year to 2023-01-31, analysis-forecast to 2023-04-19"


def test_a_call_that_hangs_is_given_up(world):
    with pytest.raises(SourceError, match=r"failed 3 times \(TimeoutError\)"):
        calls.patiently("Waiting", lambda: time.sleep(5), 0.01)
