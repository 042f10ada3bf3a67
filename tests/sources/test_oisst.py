"""Real OISST of the sea off Tasmania, served as NOAA's servers lay it out."""

import time
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.errors import SourceError
from oceancast.ingest.updating import ingest
from oceancast.operations.checkup import checks
from oceancast.sources import web
from oceancast.sources.base import open_source
from oceancast.sources.oisst.client import SUBSETS_MIRROR
from oceancast.storage.published import Latest
from oceancast.variables import PHYSICS
from support import real, regions
from support.open_sources import Oisst, serve_erddap
from support.providers import OISST_HOSTS, PSL_HOST, Reply
from support.regions import archive, archived, ledger, refusals

BOX = {"lon": slice(154, 155), "lat": slice(-45, -44)}
TODAY, SETTLED = date(2015, 2, 1), date(2015, 1, 10)


@pytest.fixture
def noaa(world, data):
    return Oisst(real.grid(data), TODAY).serve(world)


def region(store, start="2013-01-01", bbox=(154, -45, 155, -44)):
    return regions.region(store, bbox=bbox, physics={"source": "oisst", "start": start})


def assert_holds(region, sst, first="2013", last=SETTLED):
    expected = sst.sel(time=slice(first, str(last)), **BOX)
    np.testing.assert_allclose(
        archived(region).thetao.sel(time=slice(str(last))), expected, atol=1e-4
    )


def asked(world, host):
    return [url for url in world.requests if host in url]


def test_years_come_as_subsets_and_preliminary_days_become_final(world, noaa, tmp_path):
    sea, noaa.subset_holes = region(tmp_path), pd.to_datetime(["2014-07-04"])
    ingest(sea, PHYSICS, TODAY)
    assert_holds(sea, noaa.sst, last="2015-01-17")
    assert len(asked(world, PSL_HOST)) == 3
    assert ledger(sea, "provisional").thetao["2015-01-17":].tolist() == [False] + [True] * 14
    assert not asked(world, OISST_HOSTS[1])

    world.requests.clear()
    noaa.today = date(2015, 2, 2)
    assert ingest(sea, PHYSICS, noaa.today, as_of=date(2015, 1, 19)) == 1
    assert_holds(sea, noaa.sst, last="2015-01-18")
    assert not asked(world, PSL_HOST)


def test_a_backfill_resumes_after_an_outage_and_may_use_the_mirror(world, noaa, tmp_path):
    sea = region(tmp_path)
    world.faults = {"mean.2014": [Reply(status=503)] * 9, "erddap": [Reply(status=403)]}
    with pytest.raises(SourceError, match=r"OISST of 2014.*failed 3 times \(503\)"):
        ingest(sea, PHYSICS, TODAY, SETTLED)
    assert archived(sea).sizes["time"] == 365

    noon = noaa.sst.assign_coords(time=noaa.sst.time + np.timedelta64(12, "h"))
    mirrored = noon.rename(lat="latitude", lon="longitude").expand_dims(zlev=[0.0], axis=1)
    serve_erddap(world, SUBSETS_MIRROR, mirrored.to_dataset())
    world.requests.clear()
    ingest(sea, PHYSICS, TODAY, SETTLED)
    assert_holds(sea, noaa.sst)
    assert {url.split("mean.")[1][:4] for url in asked(world, PSL_HOST)} == {"2014"}


def test_a_running_region_goes_on_while_the_history_is_down(world, noaa, tmp_path, monkeypatch):
    sea = region(tmp_path, "2014-12-20")
    ingest(sea, PHYSICS, TODAY, date(2015, 1, 5))
    latest = Latest.model_construct(issued=date(2015, 1, 5))
    monkeypatch.setattr("oceancast.ingest.updating.read_latest", lambda *_: latest)
    world.faults = {PSL_HOST: [Reply(status=403)], "erddap": [Reply(status=403)]}
    with pytest.raises(SourceError, match="Neither NOAA PSL nor its mirror"):
        ingest(sea, PHYSICS, TODAY, date(2015, 1, 11))
    assert_holds(sea, noaa.sst, "2014-12-20", "2015-01-11")


def test_requests_are_paced_and_wait_as_long_as_they_are_told(world, noaa, tmp_path, monkeypatch):
    pauses = []
    monkeypatch.setattr(web, "PAUSE_SECONDS", 100.0)
    monkeypatch.setattr(time, "sleep", lambda seconds: pauses.append(round(seconds, -1)))
    world.faults["mean.2015"] = [Reply(status=429, headers={"Retry-After": 30})]
    ingest(sea := region(tmp_path, "2014-12-01"), PHYSICS, TODAY, SETTLED)
    assert pauses == [100, 30, 100]
    assert_holds(sea, noaa.sst, "2014-12")


def test_a_broken_file_is_quarantined_and_an_outage_goes_to_the_mirror(world, noaa, tmp_path):
    sea = region(tmp_path, "2015-01-27")
    world.faults = {OISST_HOSTS[0]: [Reply(status=503)] * 3, "0129_pre": [Reply(b"<html>")]}
    assert ingest(sea, PHYSICS, TODAY) == 4
    assert "web page" in refusals(sea)["2015-01-29", "thetao"]
    assert len(asked(world, OISST_HOSTS[0])) == 3
    assert ingest(sea, PHYSICS, TODAY) == 1
    assert not refusals(sea)


def test_a_box_may_span_the_prime_meridian(world, noaa, tmp_path):
    sst = noaa.sst
    noaa.sst = sst.assign_coords(lon=(sst.lon - 154.5) % 360).sortby("lon")
    sea = region(tmp_path, "2015-01-01", (-0.5, -45, 0.5, -44))
    ingest(sea, PHYSICS, TODAY, date(2015, 1, 12))
    assert archived(sea).lon.values.tolist() == [-0.375, -0.125, 0.125, 0.375]
    assert_holds(sea, sst, "2015", "2015-01-12")


def test_a_real_daily_file_is_read_and_one_of_another_day_is_not(world, data, tmp_path):
    path = data / "providers/oisst-avhrr-v02r01.20260701.nc"
    world.servers |= dict.fromkeys(OISST_HOSTS, lambda _: Reply(path.read_bytes()))
    sea = region(tmp_path, "2026-07-01", (179, -18, -179, -16))
    assert ingest(sea, PHYSICS, date(2026, 7, 3)) == 1
    expected = xr.load_dataset(path).sst[:, 0].sel(lon=slice(179, 181), lat=slice(-18, -16))
    np.testing.assert_allclose(archived(sea).thetao, expected, atol=1e-4)


def test_doctor_asks_for_a_subset_and_a_daily_file(world, noaa, tmp_path):
    check = dict(checks(region(tmp_path), tmp_path))["physics from oisst"]
    noaa.today = date(2015, 1, 31)
    assert open_source(archive(region(tmp_path)), TODAY).check() == "16 sea cells, to 2015-01-30"
    world.faults = dict.fromkeys([PSL_HOST, "erddap"], [Reply(status=403)] * 9)
    with pytest.raises(SourceError, match="refused"):
        check()
    assert archive(region(tmp_path)).head() is None
