"""What the input suite refuses, and the real extremes that it must let through."""

from datetime import date

import numpy as np
import pytest
import xarray as xr

from oceancast.demo.sea import Sea
from oceancast.ingest.updating import ingest
from support import regions
from support.regions import TODAY, archived, refusals

DAY = "2020-03-01"


@pytest.fixture
def sea():
    return Sea((10, 40, 12, 42), date(2020, 1, 1), date(2020, 4, 30)).physics()[["thetao"]]


def refused(record, folder, chain="physics"):
    record.to_netcdf(folder / "sea.nc")
    region = regions.region(
        folder / "store", **{chain: {"source": "files", "paths": [str(folder / "*.nc")]}}
    )
    ingest(region, region.chains[0], TODAY)
    return refusals(region), region


FAULTS = {
    "holds no values": lambda x, before: x * np.nan,
    "physical range": lambda x, before: x + 273.15,
    "covers far less": lambda x, before: np.where(np.arange(24)[:, None] < 12, x, np.nan),
    "repeats": lambda x, before: before,
    "same value": lambda x, before: 0 * x + 15,
    "mirrored": lambda x, before: x[::-1],
    "mirrored north to south or east to west": lambda x, before: x[:, ::-1],
    "jumps": lambda x, before: x + 6,
}


@pytest.mark.parametrize("known_days", [0, 60])
def test_each_bad_day_is_refused_alone(sea, tmp_path, known_days):
    if known_days:  # the first bad day is then held against the archive, and the last is the newest
        refused(sea.isel(time=slice(known_days)), tmp_path)
    reasons = dict(zip(range(60, 110, 7), FAULTS, strict=True))
    for at, reason in reasons.items():
        sea.thetao[at] = FAULTS[reason](sea.thetao[at].values, sea.thetao[at - 1].values)
    found, region = refused(sea.isel(time=slice(110)), tmp_path)
    assert [day for day, _ in found] == [str(sea.time.dt.date[at].item()) for at in reasons]
    assert all(part in whole for part, whole in zip(FAULTS, found.values(), strict=True))
    assert archived(region).thetao.dropna("time", how="all").sizes["time"] == 110 - len(FAULTS)
    assert (tmp_path / "store/state/test/data-docs/physics-input/last-failure/index.html").exists()


def test_a_lasting_fault_stays_refused_until_it_is_mended(sea, tmp_path):
    frozen = sea.copy(deep=True)
    frozen.thetao.loc[DAY:] = sea.thetao.loc["2020-02-29"].values
    assert len(refused(frozen, tmp_path)[0]) == 61
    assert not refused(sea, tmp_path)[0]


def test_a_stray_value_is_masked_and_its_day_kept(sea, tmp_path):
    wide = sea.interp(lat=np.linspace(40, 41.9, 60), lon=np.linspace(10, 11.9, 60))
    wide.thetao[50, 30, 50] = 99
    found, region = refused(wide, tmp_path)
    assert not found
    assert np.isnan(archived(region).thetao[50, 30, 50])


def test_polar_water_and_a_record_heatwave_pass(sea, tmp_path):
    assert not refused(0 * sea - 1.8, tmp_path)[0]
    sea.thetao[60:] += np.arange(61).clip(max=6)[:, None, None] * 1.5
    assert not refused(sea, tmp_path)[0]


def test_a_monsoon_month_passes(tmp_path):
    colour = Sea((10, 40, 12, 42), date(2015, 1, 1), date(2021, 1, 1)).colour()[["chlor_a"]]
    colour.chlor_a[-5, 3:] = np.nan
    assert not refused(colour, tmp_path, "colour")[0]


@pytest.mark.parametrize(
    "name", ["king_george_my_allvars_2015_2016", "reunion_my_thetao_2018_2021"]
)
def test_real_downloads_pass_whole(data, tmp_path, name):
    assert not refused(xr.load_dataset(data / f"physics/copernicus_samples/{name}.nc"), tmp_path)[0]
