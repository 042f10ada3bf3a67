"""The commands, the Python functions and the service read one awkward record alike."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast import gapfill, heatwaves
from oceancast.errors import ConfigError, InputError
from oceancast.ingest.updating import ingest
from support import regions
from support.commands import said

DAYS = pd.date_range("2001", "2004-12-31", unit="ns")
CLEAN = xr.DataArray(
    15 + np.sin(np.arange(len(DAYS)) / 9) + np.sin(np.arange(len(DAYS)) / 31),
    {"time": DAYS},
    name="sst",
).where(DAYS.day != 7)
HALVES = [(CLEAN + n).assign_coords(time=DAYS + pd.Timedelta(hours=9 + n)) for n in (-1, 1)]
READINGS = xr.concat(HALVES, "time").sortby("time").fillna(999.9)


@pytest.fixture
def mooring(tmp_path):
    """The record at 30 m, twice a day in Fahrenheit, with placeholders, under another level."""
    deep = READINGS.where(READINGS > 99, READINGS * 1.8 + 32).to_dataframe().assign(depth=30)
    pd.concat([deep, deep.assign(depth=1, sst=70)]).to_csv(tmp_path / "in.csv")
    return tmp_path / "in.csv"


def run(verb, mooring, *options):
    said(verb, mooring, "--var", "sst", "--depth", 30, "--units", "sst=degF", *options)


def test_heatwaves(mooring):
    run("heatwaves", mooring, "--baseline", "2001-2004", "--events", mooring.with_name("e.csv"))
    expected = heatwaves.detect(CLEAN, (2001, 2004)).events.intensity_max
    assert len(expected) > 10
    np.testing.assert_allclose(pd.read_csv(mooring.with_name("e.csv")).intensity_max, expected)
    np.testing.assert_allclose(
        heatwaves.detect(READINGS, (2001, 2004)).events.intensity_max, expected
    )


def test_heatwaves_on_a_model_s_calendar():
    warm = CLEAN.fillna(15) + 5 * (abs(DAYS - pd.Timestamp("2004-02-29")).days < 4)
    events = heatwaves.detect(warm.convert_calendar("noleap"), (2001, 2004)).events
    assert events.loc[events.intensity_max.idxmax(), "duration"] == 7


def test_a_climatology_leaves_placeholders_out():
    marked, clean = (
        heatwaves.fit_climatology(x, (2001, 2004)) for x in (CLEAN.fillna(999.9), CLEAN)
    )
    xr.testing.assert_allclose(marked, clean)


def test_weekly_values_among_blank_days_are_not_daily():
    with pytest.raises(InputError, match="is weekly"):
        heatwaves.detect(CLEAN.where(DAYS.day_of_week == 0), (2001, 2004))


def test_fill(mooring):
    run("fill", mooring, "--seed", 3, "--output", mooring.with_name("f.nc"))
    filled = xr.load_dataset(mooring.with_name("f.nc")).squeeze("site", drop=True)
    xr.testing.assert_allclose(filled.sst.where(filled.sst_filled == 0), CLEAN * 1.8 + 32)
    xr.testing.assert_allclose(filled.sst_max, (CLEAN + 1) * 1.8 + 32)
    assert filled.sst_filled.seed == 3
    assert 0 < filled.sst_filled.validation_rmse < 2
    xr.testing.assert_allclose(gapfill.fill(CLEAN.fillna(999.9)), gapfill.fill(CLEAN))


def test_the_service(mooring):
    reading = {"depth_m": 30, "units": {"sst": "degF"}}
    physics = {
        "source": "files",
        "paths": [str(mooring)],
        "reading": reading,
        "start": "2004-11-01",
    }
    region = regions.region(mooring.parent / "store", physics=physics)
    ingest(region, region.chains[0], regions.TODAY)
    archived = regions.archived(region).thetao.squeeze()
    np.testing.assert_allclose(archived, CLEAN.sel(time=slice("2004-11", None)), atol=1e-5)


@pytest.mark.parametrize(
    "option", ["--timezone=Hobart", "--select=2", "--bad-flags=x", "--depth=-1"]
)
def test_a_wrong_option_is_named(mooring, option):
    with pytest.raises(ConfigError, match=option.split("=")[0]):
        run("fill", mooring, "--output", mooring.with_name("f.nc"), option)


@pytest.mark.parametrize("files", ["a sensor has died", "a day has one of its readings"])
def test_the_service_reads_a_new_file_in_the_light_of_the_old(tmp_path, files):
    record = CLEAN.fillna(15).to_dataset()
    if files == "a sensor has died":
        old = [record.isel(time=slice(6)).expand_dims(depth=[1.0])]
        new = [record.isel(time=[6]).expand_dims(depth=[15.0])]
    else:
        hours = [pd.Timedelta(hours=hour) for hour in (0, 8, 16)]
        *old, last, _, _ = (
            record.isel(time=[day]).assign_coords(time=[DAYS[day] + hour])
            for day in range(7)
            for hour in hours
        )
        new = [last]
    physics = {"source": "files", "paths": [str(tmp_path / "*.nc")]}
    region = regions.region(tmp_path / "store", physics=physics)
    for year, parts in ((2001, old), (2002, new)):
        for number, part in enumerate(parts):
            part.to_netcdf(tmp_path / f"reef_{year}{number:02d}.nc")
        ingest(region, region.chains[0], regions.TODAY)
    archived = regions.archived(region).thetao.squeeze().dropna("time")
    np.testing.assert_allclose(archived, record.sst[:6], atol=1e-5)


@pytest.mark.parametrize(
    ("reading", "message"),
    [({"depht": 5}, "reading.depht"), ({"depth_m": -5}, "below the surface")],
)
def test_a_wrong_key_is_named(mooring, reading, message):
    physics = {"source": "files", "paths": [str(mooring)], "reading": reading}
    with pytest.raises(ValueError, match=message):
        regions.region(mooring.parent / "store", physics=physics)
