"""Real replies of ERDDAP servers, served again through an independent copy of the protocol."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.config.erddap import PRESETS
from oceancast.errors import ConfigError, InputError, SourceError
from oceancast.ingest.updating import ingest
from oceancast.operations.checkup import checks
from oceancast.products.labels import credit
from support import regions
from support.open_sources import serve_erddap
from support.providers import Reply
from support.regions import TODAY, archived, ledger

MOOREA, OAHU = (-150, -17.7, -149.7, -17.4), (-158.5, 21, -157.5, 22)
REPLIES = {
    "coral-reef-watch": ("erddap_dhw_5km_2016.nc", "physics", MOOREA),
    "mur": ("erddap_jplMURSST41_2019.nc", "physics", MOOREA),
    "oc-cci-chlorophyll": ("erddap_chlorophyll_monthly.nc", "colour", OAHU),
}


@pytest.fixture
def mur(data):
    return xr.load_dataset(data / "providers" / REPLIES["mur"][0])


def region(store, dataset="mur", chain="physics", bbox=MOOREA, **more):
    return regions.region(
        store, bbox=bbox, **{chain: {"source": "erddap", "dataset": dataset, **more}}
    )


def ingested(region):
    return ingest(region, region.chains[0], TODAY)


def assert_holds(region, dataset):
    (expected,), (found,) = dataset.sortby("latitude").values(), archived(region).values()
    np.testing.assert_allclose(
        found.dropna("time", how="all"), expected.dropna("time", how="all"), rtol=1e-6
    )


@pytest.mark.parametrize("preset", REPLIES)
def test_a_preset_gives_the_servers_values(world, data, tmp_path, preset):
    name, chain, box = REPLIES[preset]
    dataset = xr.load_dataset(data / "providers" / name)
    serve_erddap(world, PRESETS[preset].url, dataset)
    sea = region(tmp_path, preset, chain, box)
    assert (
        PRESETS[preset].url.rpartition("/")[2]
        in dict(checks(sea, tmp_path))[f"{chain} from erddap"]()
    )
    ingested(sea)
    assert_holds(sea, dataset)
    assert credit(sea, sea.chains[0]) == PRESETS[preset].credit


def test_holes_are_filled_and_the_last_week_is_revised(world, mur, tmp_path):
    sea, early = region(tmp_path), mur.drop_isel(time=[20, 21, 83, 84]).copy(deep=True)
    early.analysed_sst[-7:] += 0.1
    serve_erddap(world, PRESETS["mur"].url, early)
    assert ingested(sea) == 81

    serve_erddap(world, PRESETS["mur"].url, mur)
    assert ingested(sea) == 2 + 7 + 2
    assert_holds(sea, mur)
    assert ledger(sea, "provisional").thetao.tolist() == [False] * 77 + [True] * 8


def test_any_data_set_is_read_across_its_seam_and_in_parts(world, mur, tmp_path):
    url = "https://coastwatch.noaa.gov/erddap/griddap/own"
    around = xr.DataArray(np.arange(-179.5, 180), dims="longitude")
    near = mur.isel(longitude=slice(4)).assign_coords(longitude=[178.5, 179.5, -179.5, -178.5])
    globe = (
        near.reindex(longitude=around).rename(analysed_sst="t").expand_dims(altitude=[0.0], axis=1)
    )
    serve_erddap(world, url, globe)
    world.faults[".nc?"] = [Reply(status=429), Reply(status=413)]
    with pytest.raises(ConfigError, match=r"own has no thetao\. Choose from t,"):
        ingested(region(tmp_path, url))
    sea = region(tmp_path, f"{url}.html", bbox=(178, -18, -178, -17), variables={"thetao": "t"})
    ingested(sea)
    assert_holds(sea, near)
    assert sea.physics.description == "sea temperature from own"


def test_a_reply_of_other_dates_is_not_stored(world, data, mur, tmp_path):
    later = mur.assign_coords(time=mur.time + pd.Timedelta(days=80))
    serve_erddap(world, PRESETS["mur"].url, later)
    world.faults[".nc?"] = [Reply((data / "providers" / REPLIES["mur"][0]).read_bytes())]
    sea = region(tmp_path)
    assert ingested(sea) == 5
    assert_holds(sea, mur.isel(time=slice(80, None)))


@pytest.mark.parametrize(
    ("part", "status", "message"),
    [
        (".nc?", 400, r"refused the request \(400\). Bad Request: Query error"),
        (".nc?", 404, "being reloaded"),
        ("/info/", 404, "no gridded data set jplMURSST41"),
    ],
)
def test_an_error_is_named_and_not_asked_for_again(
    world, data, mur, tmp_path, part, status, message
):
    serve_erddap(world, PRESETS["mur"].url, mur)
    world.faults[part] = [
        Reply((data / f"providers/erddap_error_{status}.txt").read_bytes(), status)
    ]
    with pytest.raises(SourceError, match=message):
        ingested(region(tmp_path))


def test_a_weekly_data_set_is_not_taken_for_a_daily_one(world, mur, tmp_path):
    serve_erddap(world, PRESETS["mur"].url, mur.isel(time=slice(None, None, 8)))
    with pytest.raises(InputError, match="every 8 day"):
        ingested(region(tmp_path))
