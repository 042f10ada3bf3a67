"""Single readings that must be held back, and real ones that must pass."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.expectations.readings import flag_readings
from oceancast.storage.flags import Flag
from support import real
from support.real import JUNE, table

TABLES = [
    "physics/nw_atlantic_glorys.csv",
    "physics/nw_atlantic_oisst.csv",
    "physics/tao_sst.csv",
    "loggers/south_africa_loggers.csv",
    "loggers/south_africa_oisst.csv",
]


def flags(values):
    values = np.asarray(values)
    return flag_readings(values, np.zeros(values.shape, bool), (-3.0, 45.0))


def held(values):
    return np.unique(np.nonzero(flags(values))[0]).tolist()


@pytest.fixture
def gm(data):
    return real.shelf(data)[["gm"]].to_numpy(copy=True)


@pytest.fixture
def grid(data):
    return real.grid(data)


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
