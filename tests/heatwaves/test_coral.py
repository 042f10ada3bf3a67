import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.errors import InputError
from oceancast.heatwaves.coral import grade_stress
from oceancast.heatwaves.heat_stress import heat_stress, tables
from support.commands import said


def series(values, start="2020-01-01"):
    return xr.DataArray(np.array(values, "f4"), {"time": pd.date_range(start, periods=len(values))})


def test_the_command_equals_coral_reef_watch_at_lizard_island(data, oceancast, tmp_path):
    file, output = data / "coral/lizard_island_pixel.csv", tmp_path / "stress.csv"
    oceancast("heat-stress", file, "--var", "CRW_SST", "--mmm", "28.59", "--output", output)
    ours, theirs = pd.read_csv(output), pd.read_csv(file)
    assert list(ours)[:4] == ["time", "hotspot", "dhw", "alert_level"]
    np.testing.assert_allclose(ours.hotspot, theirs.CRW_HOTSPOT, atol=1e-4)
    np.testing.assert_allclose(ours.dhw[83:], theirs.CRW_DHW[83:], atol=0.005)
    assert ours.alert_level.tolist() == theirs.CRW_BAA_7D_MAX.tolist()
    assert ours.alert_level.max() == 4


def test_it_equals_coral_reef_watch_in_the_florida_keys(data):
    theirs = pd.read_csv(data / "coral/florida_keys.txt", sep=r"\s+", skiprows=21)
    days = pd.to_datetime({"year": theirs.YYYY, "month": theirs.MM, "day": theirs.DD})
    temperature = xr.DataArray(29.6264 + theirs["90th_HS>0"].to_numpy("f4"), {"time": days.values})
    ours = heat_stress(temperature, 29.6264).sel(time=days.values)
    np.testing.assert_allclose(ours.dhw[83:], theirs["DHW_from_90th_HS>1"][83:], atol=2e-4)
    np.testing.assert_array_equal(ours.alert_level, theirs.BAA_7day_max)


def test_a_hotspot_of_exactly_one_counts_and_four_weeks_of_it_are_an_alert():
    stress = heat_stress(series([28] * 90 + [29.59] * 28 + [28] * 8), 28.59)
    assert stress.dhw[[82, 89, 96, 117]].values.tolist()[1:] == [0, 1, 4]
    assert stress.alert_level[[89, 90, 116, 117, 123, 124]].values.tolist() == [0, 2, 2, 3, 3, 0]
    assert stress.dhw[:83].isnull().all()


def test_a_short_gap_is_bridged_and_a_long_one_is_not_taken_for_cool_water():
    hot = series([30] * 300)
    short, long = (heat_stress(hot.drop_isel(time=range(100, 100 + n)), 29) for n in (7, 8))
    assert (short.dhw[83:] == 12).all()
    assert long.dhw[100:191].isnull().all()
    assert long.alert_level[100:191].isnull().all()
    assert (long.dhw[191:] == 12).all()


def test_trajectories_joined_to_a_past_are_graded_as_one_record():
    record = 29 + np.random.default_rng(0).normal(0.6, 0.8, (5, 200)).astype("f4")
    mmm = np.full(5, 29, "f4")
    ahead = grade_stress(record[None, :, 155:], mmm, before=grade_stress(record[:, :155], mmm))
    for part, whole in zip(ahead, grade_stress(record, mmm), strict=True):
        np.testing.assert_allclose(part[0], whole[:, 155:], atol=2e-4)


@pytest.mark.parametrize(("first", "mmm", "has_note"), [(1985, 28.0, False), (2010, 28.48, True)])
def test_the_mmm_is_centred_on_1988_if_the_record_allows(first, mmm, has_note):
    days = pd.date_range(f"{first}-01-01", "2014-12-31")
    warming = 0.02 * (days.year - 1988.2857) + np.where(days.month == 8, 28, 26)
    stress = heat_stress(series(warming, days[0]))
    assert float(stress.mmm) == pytest.approx(mmm, abs=0.01)
    assert ("understates" in stress.attrs["comment"]) == has_note


def test_a_short_record_needs_an_mmm():
    with pytest.raises(InputError, match="Give it with --mmm"):
        heat_stress(series([28] * 400))


def test_a_grid_in_blocks_equals_one_in_memory_and_its_table_leaves_out_land(monkeypatch):
    monkeypatch.setattr("oceancast.heatwaves.heat_stress.BLOCK_VALUES", 1200)
    places = xr.DataArray([[0, 1], [np.nan, 2], [3, 0]], {"lat": [1, 2, 3], "lon": [5, 6]})
    grid = series(28 + np.sin(np.arange(1100) / 58)) + places
    lazy = heat_stress(grid.chunk(time=100))
    xr.testing.assert_identical(lazy.compute(), heat_stress(grid))
    assert len(pd.concat(tables(lazy))) == 5 * 1100


def test_the_command_writes_a_grid_as_netcdf(tmp_path):
    places = xr.DataArray([[0, 1], [np.nan, 2]], {"lat": [1.0, 2.0], "lon": [5.0, 6.0]})
    sea = (series([28] * 100) + places).assign_attrs(units="degC")
    sea.to_dataset(name="sst").to_netcdf(tmp_path / "sea.nc")
    options = "--var", "sst", "--mmm", 28, "--output", tmp_path / "stress.nc"
    assert "up to 24.0 degree heating weeks" in said("heat-stress", tmp_path / "sea.nc", *options)
    last = xr.load_dataset(tmp_path / "stress.nc").isel(time=-1)
    np.testing.assert_array_equal(last.hotspot, places)
    np.testing.assert_allclose(last.dhw, 12 * places, atol=1e-4)
    np.testing.assert_array_equal(last.alert_level, [[0, 4], [np.nan, 4]])
