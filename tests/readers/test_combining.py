"""Values that compete for a day are combined rightly, or refused."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.errors import InputError
from oceancast.readers import read_inputs
from support.records import BAD, CUBE, DAYS, SST, TABLE, assert_reads

HOURS = pd.date_range(DAYS[0], periods=960, freq="h", unit="ns")
HOURLY = pd.DataFrame({"time": HOURS, "sst": np.repeat(SST, 24) + (HOURS.hour - 11.5) / 11.5})
SIX_HOURLY = xr.concat(
    [(CUBE + n - 1.5).assign_coords(time=DAYS + pd.Timedelta(hours=6 * n)) for n in range(4)],
    "time",
).sortby("time")


@pytest.mark.parametrize(
    "files",
    [[HOURLY], [HOURLY[::-1]], [HOURLY[:500], HOURLY[500:]], [HOURLY[:600], HOURLY[300:]]],
)
def test_readings_become_daily_means_and_maxima(read, tmp_path, files):
    assert_reads(read(*files), SST)
    assert_reads(read_inputs(tmp_path, maxima=True).sst_max, SST + 1)


@pytest.mark.parametrize(
    "parts",
    [[slice(20)], [slice(7), slice(7, 20)], [slice(n, 20, 4) for n in range(4)], np.c_[:20]],
)
def test_a_day_s_fields_are_averaged_however_they_are_filed(read, parts):
    assert_reads(read(*(SIX_HOURLY.isel(time=part) for part in parts)), CUBE.sst[:5], DAYS[:5])


def test_a_day_with_one_of_its_four_files_is_missing(read):
    field = read(*(SIX_HOURLY.isel(time=[n]) for n in range(13)))
    assert_reads(field, CUBE.sst[:4].where(CUBE.time[:4] < DAYS[3]), DAYS[:4])


def test_a_lazy_cube_is_reduced_alike(tmp_path, monkeypatch):
    monkeypatch.setattr("oceancast.readers.source_file.DASK_CHUNK_VALUES", 100)
    SIX_HOURLY.chunk(time=7).to_zarr(tmp_path / "a.zarr", consolidated=False)
    record = read_inputs(tmp_path, maxima=True)
    assert len(record.sst.chunks[0]) > 1
    assert_reads(record.sst, CUBE.sst)
    assert_reads(record.sst_max, CUBE.sst + 1.5)


@pytest.mark.parametrize("lost", [np.nan, 999.9, 85])
def test_a_day_with_few_readings_is_missing(read, lost):
    gone = (np.repeat(BAD, 24) & (HOURS.hour > 4)) | HOURS.hour.isin([11, 12])
    assert_reads(read(HOURLY.assign(sst=HOURLY.sst.mask(gone, lost))), np.where(BAD, np.nan, SST))


def test_each_site_and_season_has_its_own_cadence(read):
    upgraded = pd.concat([TABLE[:20].rename(columns={"date": "time"}), HOURLY[480:]])
    table = pd.concat([upgraded.assign(site="a"), HOURLY.assign(site="b")])
    assert_reads(read(table), np.c_[SST, SST])


def test_daily_products_at_different_hours_are_not_averaged(read):
    noon = (CUBE + 1).assign_coords(time=DAYS + pd.Timedelta("12h")).isel(time=slice(30))
    assert_reads(read(noon, CUBE), CUBE.sst)


def test_a_repeated_step_must_agree(read):
    again = CUBE.isel(time=[5, 6])
    assert_reads(read(xr.concat([CUBE, again], "time")), CUBE.sst)
    assert_reads(read(CUBE, CUBE.astype("f4")), CUBE.sst)
    with pytest.raises(InputError, match="2004-02-15 twice"):
        read(xr.concat([CUBE, again + 1], "time"))
    with pytest.raises(InputError, match="lines 7 and 42 give different values for 2004-02-15"):
        read(pd.concat([TABLE, TABLE[5:6].assign(sst=1)]))
    for rivals in ([CUBE, CUBE + 1], [TABLE, TABLE.assign(sst=SST + 1)]):
        with pytest.raises(InputError, match="neither is newer"):
            read(*rivals)


def test_a_later_download_revises_an_earlier_one(read):
    assert_reads(read(TABLE[:35].assign(sst=1), TABLE), SST)


@pytest.mark.parametrize("south", [TABLE, TABLE[2:-3], HOURLY])
def test_two_sensors_in_files_of_one_name(tmp_path, south):
    for folder, table in (("north", TABLE), ("south", south.assign(sst=south.sst + 1))):
        (tmp_path / folder).mkdir()
        table.to_csv(tmp_path / folder / "sst.csv", index=False)
    with pytest.raises(InputError, match="one site, 'sst'"):
        read_inputs(tmp_path / "*/sst.csv")


def test_one_sensor_in_a_folder_for_each_deployment(tmp_path):
    for folder, table in (("spring", TABLE[:22]), ("summer", TABLE[20:])):
        (tmp_path / folder).mkdir()
        table.to_csv(tmp_path / folder / "sst.csv", index=False)
    assert_reads(read_inputs(tmp_path / "*/sst.csv").sst, SST)


@pytest.mark.parametrize("heading", ["id", "Device", "Pen", "logger_sn"])
def test_sensors_that_take_turns_are_not_averaged(read, heading):
    later = HOURLY.assign(time=HOURS + pd.Timedelta("7min"), sst=HOURLY.sst + 3, **{heading: "b"})
    assert_reads(read(pd.concat([HOURLY.assign(**{heading: "a"}), later])), np.c_[SST, SST + 3])
    assert_reads(read(HOURLY.assign(**{heading: range(960)})), SST)


def test_serial_numbers_in_names_are_not_dates(tmp_path):
    TABLE.to_csv(tmp_path / "reef_20190001.csv")
    TABLE.assign(sst=SST + 1)[:-1].to_csv(tmp_path / "reef_20194455.csv")
    with pytest.raises(InputError, match="one site, 'reef'"):
        read_inputs(tmp_path)


def test_sensors_are_sites_only_if_they_run_side_by_side(read):
    assert_reads(read(TABLE.assign(sensor=np.repeat(["a", "b"], 20))), SST)
    both = pd.concat([TABLE.assign(sensor="a"), TABLE.assign(sensor="b", sst=SST + 1)])
    assert_reads(read(both).sel(site=["a", "b"]), np.c_[SST, SST + 1])
    assert_reads(read(both, select={"sensor": "b"}), SST + 1)


@pytest.mark.parametrize("shift", [np.repeat([0, 0.01], 20), np.sin(np.arange(40)) / 500])
def test_a_buoy_that_moves_a_little_is_one_site(read, shift):
    buoy = TABLE.assign(lat=34.7 + shift, lon=-121.6)
    assert_reads(read(buoy), SST)
    other = TABLE.assign(lat=36, lon=-120, sst=SST + 1)
    assert_reads(read(pd.concat([buoy, other])), np.c_[SST, SST + 1])


@pytest.mark.parametrize(
    ("every", "period"), [("7D", "weekly"), ("8D", "8-day"), ("MS", "monthly")]
)
def test_periods_do_not_mix(read, every, period):
    with pytest.raises(InputError, match=f"reef_2002.nc: it is {period}"):
        read(CUBE, CUBE.assign_coords(time=pd.date_range("2005", periods=40, freq=every)))


def test_a_short_file_that_lacks_a_row_costs_only_its_own_days(read):
    field = read(CUBE.isel(time=slice(38)), CUBE.isel(time=[38, 39], lon=[0, 1]))
    assert_reads(field, CUBE.sst.where((CUBE.time < DAYS[38]) | (CUBE.lon < 120.5)))


@pytest.mark.parametrize("west", [-180, 0])
def test_a_global_grid_keeps_its_last_columns(read, west):
    lon = np.float32(west + 0.125 + np.arange(1440) / 4)
    field = read(CUBE.isel(lon=[0] * 1440).assign_coords(lon=lon))
    assert field.sizes["lon"] == 1440
    assert field.notnull().all()


def test_files_in_different_units_take_the_first_one_s(read):
    kelvin = CUBE.assign(sst=(CUBE.sst + 273.15).assign_attrs(units="K"))
    field = read(CUBE.isel(time=slice(20)), kelvin.isel(time=slice(20, None)), convert=False)
    assert_reads(field, CUBE.sst)
    assert field.units == "degC"


def test_a_store_of_long_series_is_read_in_its_own_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr("oceancast.readers.source_file.DASK_CHUNK_VALUES", 100)
    axes = {"time": pd.date_range("2020", periods=50), "lat": range(4), "lon": range(6)}
    sst = xr.DataArray(np.full((50, 4, 6), 15.0), axes, name="sst")
    sst.chunk(lat=2, lon=2).to_zarr(tmp_path / "a.zarr", consolidated=False)
    assert read_inputs(tmp_path / "a.zarr").sst.data.chunksize == (50, 2, 2)
