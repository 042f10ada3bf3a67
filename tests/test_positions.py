import numpy as np
import pytest
import xarray as xr

from oceancast.errors import ConfigError
from oceancast.positions import width_of
from oceancast.sites import find_place

GRID = xr.DataArray(np.ones((1, 2, 2)), {"time": [0], "lat": [-43.5, -43], "lon": [-148, -147.5]})


@pytest.mark.parametrize("typed", ["-43.1,-147.9", " -43.1, -147.9 ", "43.1°S 147.9°W"])
def test_a_place_is_found_however_its_position_is_written(typed):
    assert find_place(GRID, typed).place == {"lat": 1, "lon": 0}


def test_a_site_may_be_named_like_a_position():
    table = xr.DataArray(np.ones((1, 2)), {"time": [0], "site": ["Reef", "12 5"]})
    assert find_place(table, "12 5").place == {"site": 1}


@pytest.mark.parametrize(
    ("typed", "message"), [("-147.9,-43.1", "no position"), ("Reef", "no site 'Reef'")]
)
def test_what_is_neither_is_refused(typed, message):
    with pytest.raises(ConfigError, match=message):
        find_place(GRID, typed)


def test_a_box_may_cross_the_dateline_or_go_round_the_earth():
    boxes = [(10, 0, 12, 1), (179, 0, -178, 1), (-180, 0, 180, 1)]
    assert list(map(width_of, boxes)) == [2, 3, 360]
