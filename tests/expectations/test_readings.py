"""Single readings that must be held back, and real ones that must pass."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

from oceancast.cli import build_app
from oceancast.config import load_region
from oceancast.errors import ConfigError
from oceancast.expectations.readings import flag_readings
from oceancast.ingest.updating import ingest
from oceancast.storage.flags import Flag
from oceancast.storage.quarantine import held_back
from support.regions import TODAY, archive, archived, refusals

JUNE = 890  # 10 June 2015, in the records below
TABLES = [
    "physics/nw_atlantic_glorys.csv",
    "physics/nw_atlantic_oisst.csv",
    "physics/tao_sst.csv",
    "loggers/south_africa_loggers.csv",
    "loggers/south_africa_oisst.csv",
]


def table(path):
    rows = pd.read_csv(path, parse_dates=["time"])
    return rows.pivot(index="time", columns=rows.columns[0], values=rows.columns[2]).asfreq("D")


def flags(values):
    values = np.asarray(values)
    return flag_readings(values, np.zeros(values.shape, bool), (-3.0, 45.0))


def held(values):
    return np.unique(np.nonzero(flags(values))[0]).tolist()


@pytest.fixture
def shelf(data):
    return table(data / TABLES[0]).loc["2013":"2015"].copy()


@pytest.fixture
def gm(shelf):
    return shelf[["gm"]].to_numpy(copy=True)


@pytest.fixture
def grid(data):
    with xr.open_dataset(data / "physics/tasmania_oisst.nc") as sea:
        return sea.sst.sel(time=slice("2013", "2015"))[:, :8, -8:].load()


@pytest.mark.parametrize("name", [*TABLES, "physics/tasmania_oisst.nc"])
def test_under_a_thousandth_of_a_real_record_is_held_back(data, name):
    values = table(data / name) if name in TABLES else xr.load_dataset(data / name).sst
    assert np.count_nonzero(flags(values)) < 0.001 * np.isfinite(np.asarray(values)).sum()


def test_spikes_and_flat_lines_are_those_of_ioos_qc(gm):
    qartod = pytest.importorskip("ioos_qc.qartod")
    gm[[100, 500, JUNE], 0] += [6, -3, 20]
    gm[600:650] = gm[600]
    days, found = pd.date_range("2013", periods=len(gm)), flags(gm)[:, 0]
    spikes = qartod.spike_test(gm[:, 0], fail_threshold=2, method="differential") == 4
    flat = qartod.flat_line_test(gm[:, 0], days, 4 * 86400, 4 * 86400, tolerance=1e-9) == 4
    assert np.flatnonzero(spikes).tolist() == [100, 500, JUNE]
    assert np.flatnonzero(flat).tolist() == list(range(604, 650))
    flat[601:604] = True  # which are known in hindsight
    np.testing.assert_array_equal(found > 0, spikes | flat)


@pytest.mark.parametrize(("first", "days"), [(JUNE, 1), (JUNE, 5), (JUNE, 60), (780, 2), (780, 30)])
@pytest.mark.parametrize("reading", [0, 31])
def test_a_sensor_that_fails_to_one_value_is_held_until_it_is_mended(gm, reading, first, days):
    gm[first : first + days] = reading
    assert held(gm) == list(range(first, first + days))


@pytest.mark.parametrize("offset", [6, -9])
def test_an_impossible_step_is_held_however_long_it_lasts(gm, offset):
    gm[JUNE : JUNE + 150] += offset
    assert held(gm) == list(range(JUNE, JUNE + 150))


@pytest.mark.parametrize("step", [3, 4, -3, -5])
def test_a_real_sudden_change_is_accepted_the_next_day(gm, step):
    gm[JUNE:] += step
    assert held(gm[: JUNE + 1]) == [JUNE]
    assert held(gm[: JUNE + 2]) == held(gm) == []


def test_a_bad_first_reading_does_not_condemn_the_rest(gm):
    gm[0] = 25
    assert held(gm) == [1]


def test_water_under_ice_may_stay_the_same(gm):
    assert held((gm - 9).clip(min=-0.3)) == []


def test_a_cell_is_held_while_its_neighbours_do_not_follow(grid):
    values = grid.to_numpy()
    values[JUNE : JUNE + 5, 3, 3] += 3.8
    found = flags(values)
    assert np.argwhere(found).tolist() == [[day, 3, 3] for day in range(JUNE, JUNE + 5)]
    assert found[JUNE + 2, 3, 3] == Flag.NEIGHBOURS


def region_of(folder, record):
    """Ingest a table or a grid."""
    if isinstance(record, pd.DataFrame):
        record.stack().rename("sst").to_csv(folder / "sea.csv")
    else:
        record.to_netcdf(folder / "sea.nc")
    config = folder / "region.toml"
    config.write_text('name = "r"\nstore = "store"\n[physics]\nsource = "files"\npaths = ["sea.*"]')
    region = load_region(config)
    ingest(region, region.chains[0], TODAY)
    return region


def quarantine(folder, *words):
    arguments = ["quarantine", words[0], str(folder / "region.toml"), *words[1:]]
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False).output


def test_days_give_the_same_archive_one_by_one_and_all_together(shelf, tmp_path):
    sea = shelf[: JUNE + 6].copy()
    sea.iloc[JUNE, 0] = 31
    sea.iloc[JUNE:, 1] = sea.iloc[JUNE, 1]
    sea.iloc[JUNE + 1 :, 2] -= 4
    for end in (0, 1, 2, 3, 6):
        region = region_of(tmp_path, sea[: JUNE + end])
    expected = sea.to_numpy(copy=True)
    expected[JUNE, 0] = expected[JUNE + 1 :, 1] = np.nan
    np.testing.assert_allclose(archived(region).thetao, expected, atol=1e-5)
    (stuck,) = held_back(archive(region), {"site": 1})
    assert (str(stuck.first), str(stuck.last)) == ("2015-06-11", "2015-06-15")
    assert stuck.reason == "it is stuck at one value"
    assert not held_back(archive(region), {"site": 2})

    head = archive(region).head()
    assert archive(region_of(tmp_path, sea)).head() == head
    assert not held_back(archive(region_of(tmp_path, shelf)))


def test_readings_are_listed_and_can_be_accepted(shelf, tmp_path):
    shelf.loc["2015-06-10":, ["gm", "ss"]] += 6
    region_of(tmp_path, shelf[:"2015-06-12"])
    assert "2015-06-10 to 2015-06-12 at gm, " in quarantine(tmp_path, "list")
    with pytest.raises(ConfigError, match="Nothing there"):
        quarantine(tmp_path, "accept", "--site", "mab")
    assert "from 2015-06-10 to 2015-06-12" in quarantine(tmp_path, "accept", "--site", "gm")
    region = load_region(tmp_path / "region.toml")
    ingest(region, region.chains[0], TODAY)
    assert archived(region).thetao.sel(site="gm").notnull().all()
    missing = archived(region_of(tmp_path, shelf[:"2015-06-20"])).thetao.isnull().sum("time")
    assert missing.to_series().loc[lambda count: count > 0].to_dict() == {"ss": 11}


def test_zeros_in_part_of_a_grid_are_held_back_alone(grid, tmp_path):
    grid[JUNE : JUNE + 5, :3] = 0
    region = region_of(tmp_path, grid)
    np.testing.assert_allclose(archived(region).thetao, grid.where(grid != 0), atol=1e-5)
    assert "and 23 more cell(s), 0.0 °C" in quarantine(tmp_path, "list")


@pytest.mark.parametrize("offset", [6, -6])
def test_a_shifted_grid_stays_refused_until_it_is_accepted(grid, tmp_path, offset):
    grid[JUNE:] += offset
    region_of(tmp_path, grid[: JUNE + 2])
    region = region_of(tmp_path, grid)
    assert len(refusals(region)) == len(grid) - JUNE
    quarantine(tmp_path, "accept", "--to", "2015-06-10")
    ingest(region, region.chains[0], TODAY)
    np.testing.assert_allclose(archived(region).thetao, grid, atol=1e-5)


def test_a_storm_that_cools_a_whole_grid_passes(grid, tmp_path):
    grid[JUNE:] -= 4
    np.testing.assert_allclose(archived(region_of(tmp_path, grid)).thetao, grid, atol=1e-5)


@pytest.mark.parametrize(("rows", "days", "refused"), [(1, 999, 0), (2, 90, 0), (6, 90, 1)])
def test_a_new_land_mask_or_winter_ice_costs_a_day_at_most(grid, tmp_path, rows, days, refused):
    grid[JUNE : JUNE + days, :rows] = np.nan
    assert len(refusals(region_of(tmp_path, grid))) == refused
