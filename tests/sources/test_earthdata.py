"""The real earthaccess, against a stand-in for NASA's services."""

import tempfile
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.demo.files import NASA_PRODUCTS, write_nasa
from oceancast.demo.sea import Sea
from oceancast.errors import CredentialsError, SourceError
from oceancast.ingest.updating import ingest
from oceancast.operations.checkup import checks
from oceancast.variables import COLOUR
from support import regions
from support.providers import FILES_HOST, HOSTS, SST_HOST, Reply
from support.regions import archive, archived, ledger, refusals

TRUTH = Sea((120, 30, 121.5, 31.5), date(2024, 1, 1), date(2025, 7, 1)).colour()
BOX = {"lon": slice(120.25, 121.25), "lat": slice(30.25, 31.25)}
SENSORS = {"AQUA_MODIS": "MODISA", "JPSS1_VIIRS": "VIIRSJ1"}
TODAY = date(2025, 7, 15)


def publish(
    world, months, names=("chlor_a",), truth=TRUTH, sensor="AQUA_MODIS", nrt=False, revision="2025"
):
    with tempfile.TemporaryDirectory() as folder:
        write_nasa(truth.sel(time=slice(*months)), Path(folder), names)
        for path in Path(folder).iterdir():
            name = path.name.replace("AQUA_MODIS", sensor).replace(".nc", ".NRT" * nrt + ".nc")
            collection = f"{SENSORS[sensor]}_L3m_{name.split('.')[4]}" + "_NRT" * nrt
            world.granules[name] = collection, revision, path.read_bytes()


def region(store, variables=("chlor_a",), **more):
    colour = {"source": "earthdata", "variables": list(variables), **more}
    return regions.region(store, bbox=[120.25, 30.25, 121.25, 31.25], colour=colour)


def assert_holds(region, until, truth=TRUTH, name="chlor_a", **tolerance):
    expected = truth[name].sel(time=slice(None, until), **BOX)
    np.testing.assert_allclose(archived(region)[name], expected, **tolerance)


def downloads(world):
    return [url for url in world.requests if url.endswith(".nc")]


@pytest.fixture
def impatient(monkeypatch):
    """earthaccess pauses for 3 s over each download that fails."""
    monkeypatch.setattr("earthaccess.Store._download_file.retry.sleep", lambda _: None)


def test_six_products_are_cut_to_the_box(world, tmp_path):
    publish(world, ("2024-01", "2024-02"), NASA_PRODUCTS)
    for stray in (
        "20240101_20240131.L3m.MO.CHL.chlor_a.9km",
        "20020701_20240731.L3m.MC.CHL.chlor_a.4km",
    ):
        world.granules[f"AQUA_MODIS.{stray}.nc"] = "MODISA_L3m_CHL", "2026", b"not wanted"
    sea = region(tmp_path, NASA_PRODUCTS)
    ingest(sea, COLOUR, TODAY)

    assert len(downloads(world)) == 12
    for name, (_, _, packing) in NASA_PRODUCTS.items():
        assert_holds(sea, "2024-02", name=name, atol=packing[0] if packing else 0)
    assert all(
        url.startswith(tuple(f"https://{host}/" for host in HOSTS)) for url in world.requests
    )


def test_a_new_month_its_refinement_and_a_reprocessing(world, tmp_path):
    sea = region(tmp_path)
    publish(world, ("2024-01", "2024-03"))
    ingest(sea, COLOUR, TODAY)
    world.requests.clear()
    assert ingest(sea, COLOUR, TODAY) == 0
    assert not downloads(world)

    publish(world, ("2024-04", "2024-05"), truth=TRUTH * 1.1, nrt=True)
    assert ingest(sea, COLOUR, date(2024, 5, 20)) == 1  # May has not ended
    assert ledger(sea, "provisional")["chlor_a"].tolist() == [False, False, False, True]

    publish(world, ("2024-04", "2024-04"))
    ingest(sea, COLOUR, date(2024, 5, 21))
    assert_holds(sea, "2024-04")
    assert not ledger(sea, "provisional")["chlor_a"].any()

    publish(world, ("2024-01", "2024-04"), truth=TRUTH * 0.9, revision="2026")
    assert ingest(sea, COLOUR, date(2024, 5, 22)) == 4
    assert_holds(sea, "2024-04", TRUTH * 0.9)


def test_a_successor_is_adjusted_to_aqua(world, tmp_path):
    sea = region(tmp_path, ["chlor_a", "nflh"])
    publish(world, ("2024-01", "2024-08"), ["chlor_a", "nflh"])
    publish(
        world,
        ("2024-03", "2024-10"),
        truth=TRUTH * (1.2 + 0.2 * (TRUTH.lat - 30)),
        sensor="JPSS1_VIIRS",
    )
    ingest(sea, COLOUR, TODAY)

    assert_holds(sea, "2024-10", rtol=0.07)  # they differ by 25 to 45%
    assert ledger(sea, "source")["chlor_a"].tolist() == ["modis-aqua"] * 8 + ["viirs-noaa20"] * 2
    assert archived(sea).nflh.isel(time=-1).count() == 0


def test_pace_gives_several_variables_from_one_download(world, tmp_path):
    month = TRUTH[["chlor_a", "poc"]].isel(time=0, drop=True).sortby("lat", ascending=False)
    name = "PACE_OCI.20240101_20240131.L3m.MO.BGC.V3_2.4km.nc"
    world.granules[name] = "PACE_OCI_L3M_BGC", "2025", bytes(month.to_netcdf(engine="netcdf4"))
    sea = region(tmp_path, ["chlor_a", "poc", "sst"], sensors=["pace-oci"])
    ingest(sea, COLOUR, TODAY)
    assert (set(archived(sea)), len(downloads(world))) == ({"chlor_a", "poc"}, 1)


def test_bad_downloads_are_quarantined_and_the_next_run_recovers(world, tmp_path, impatient):
    sea = region(tmp_path)
    publish(world, ("2024-01", "2024-06"))
    whole = next(content for name, (*_, content) in world.granules.items() if ".20240201" in name)
    blank = xr.load_dataset(whole, engine="netcdf4") * np.nan
    replies = {
        2: Reply(b"<html>Earthdata Login</html>"),
        3: Reply(whole[:5000], headers={"Content-Length": len(whole)}),
        4: Reply(whole[:5000]),  # cut with no sign of it
        5: Reply(status=503),
        6: Reply(bytes(blank.to_netcdf(engine="netcdf4"))),
    }
    world.faults = {f".20240{month}01": [reply] * 20 for month, reply in replies.items()}
    assert ingest(sea, COLOUR, TODAY) == 1
    assert list(refusals(sea)) == [(f"2024-0{month}-01", "chlor_a") for month in replies]

    world.faults.clear()
    assert ingest(sea, COLOUR, TODAY) == 5
    assert not refusals(sea)
    assert_holds(sea, "2024-06")


def test_a_short_outage_is_retried_and_a_long_one_is_named(world, tmp_path):
    sea = region(tmp_path)
    publish(world, ("2024-01", "2024-01"))
    world.faults = {"/profile": [Reply(status=503)], "umm_json": [Reply(status=503)]}
    assert ingest(sea, COLOUR, TODAY) == 1

    before = archive(sea).head()
    world.faults = {"umm_json": [Reply(status=503)] * 20}
    with pytest.raises(SourceError, match="may be down"):
        ingest(sea, COLOUR, TODAY)
    assert archive(sea).head() == before


def test_old_files_that_always_fail_hold_up_no_new_month(world, tmp_path, impatient):
    sea = region(tmp_path)
    publish(world, ("2024-01", "2024-05"))
    world.faults = {f".2024{month:02}01_": [Reply(status=404)] * 99 for month in (1, 2, 3)}
    assert ingest(sea, COLOUR, TODAY) == 2
    assert len(refusals(sea)) == 3


def test_each_host_is_judged_by_itself(world, tmp_path, impatient):
    sea = region(tmp_path, ["chlor_a", "sst"])
    publish(world, ("2024-01", "2024-07"), ["chlor_a", "sst"])
    world.faults = {SST_HOST: [Reply(status=503)] * 99}
    with pytest.raises(SourceError, match=r"Downloading .*SST"):
        dict(checks(sea, tmp_path))["colour from earthdata"]()
    assert ingest(sea, COLOUR, TODAY) == 7
    assert len(refusals(sea)) == 3  # after which the host was left alone

    publish(world, ("2024-08", "2024-11"))
    world.faults = {FILES_HOST: [Reply(status=503)] * 99}
    with pytest.raises(SourceError, match=f"{FILES_HOST} gives no files"):
        ingest(sea, COLOUR, TODAY)
    assert archived(sea).sst.count("time").max() == 7


@pytest.mark.parametrize(
    ("part", "status", "message"),
    [("umm_json", 401, "renew"), (".nc", 401, "renew"), ("_token", 503, "may be down")],
)
def test_an_expired_token_and_an_outage_are_told_apart(
    world, tmp_path, impatient, part, status, message
):
    publish(world, ("2024-01", "2024-01"))
    world.faults[part] = [Reply(status=status)] * 99
    with pytest.raises(SourceError, match=message) as failure:
        ingest(region(tmp_path), COLOUR, TODAY)
    assert isinstance(failure.value, CredentialsError) == (status == 401)


def test_an_empty_token_does_not_hide_a_password(world, tmp_path, monkeypatch):
    monkeypatch.setenv("EARTHDATA_TOKEN", "")
    publish(world, ("2024-01", "2024-02"))
    assert (
        dict(checks(region(tmp_path), tmp_path))["colour from earthdata"]()
        == "modis-aqua to 2024-02"
    )


@pytest.mark.parametrize(("password", "message"), [("wrong", "refused"), ("", "needs an account")])
def test_bad_credentials_are_named(world, tmp_path, monkeypatch, password, message):
    monkeypatch.setenv("EARTHDATA_PASSWORD", password)
    with pytest.raises(CredentialsError, match=message):
        ingest(region(tmp_path), COLOUR, TODAY)


def test_start_leaves_earlier_months_alone(world, tmp_path):
    publish(world, ("2024-01", "2024-03"))
    sea = region(tmp_path, start="2024-03-01")
    ingest(sea, COLOUR, TODAY)
    assert archived(sea).indexes["time"].tolist() == [pd.Timestamp("2024-03-01")]
