"""What the archive, the quarantine and the status make of suspect readings."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from oceancast.config import load_region
from oceancast.errors import ConfigError
from oceancast.ingest.updating import ingest
from oceancast.operations.reporting import describe
from oceancast.products.status import read_status
from oceancast.storage.quarantine import held_back
from support import real
from support.commands import said
from support.real import JUNE
from support.regions import TODAY, archive, archived, refusals


@pytest.fixture
def shelf(data):
    return real.shelf(data)


@pytest.fixture
def grid(data):
    return real.grid(data)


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
    return said("quarantine", words[0], folder / "region.toml", *words[1:])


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


def test_the_status_says_what_is_held_back_and_what_is_unreadable(shelf, tmp_path):
    shelf.loc["2015-06-10":, "gm"] = shelf.gm["2015-06-09"]
    region_of(tmp_path, shelf[:"2015-06-09"])
    (tmp_path / "sea.nc").write_text("<html>")
    region = region_of(tmp_path, shelf[:"2015-07-29"])
    status = read_status(region, datetime.now(UTC))
    assert status.problems[1:] == [
        "1 physics file(s) cannot be read, and are in quarantine.",
        "The physics readings of 1 place(s) look wrong, and are held back.",
    ]
    assert "2015-06-10 to 2015-07-29 at gm, " in describe(region, status)
    assert "sea.nc: " in describe(region, status)


def test_one_hot_cell_is_held_back_alone(grid, tmp_path):
    good = grid.copy()
    grid[JUNE, 3, 3], good[JUNE, 3, 3] = grid[JUNE, 3, 3] + 6, np.nan
    region_of(tmp_path, grid[:JUNE])
    region = region_of(tmp_path, grid[: JUNE + 1])
    np.testing.assert_allclose(archived(region).thetao, good[: JUNE + 1], atol=1e-5)
    assert len(read_status(region, datetime.now(UTC)).problems) == 1  # that no cycle has run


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


def test_a_shifted_grid_stays_refused_when_its_feed_keeps_only_the_latest_days(grid, tmp_path):
    grid[JUNE : JUNE + 20] += 6
    for first, last in ((0, JUNE + 10), (JUNE + 10, JUNE + 25)):
        region = region_of(tmp_path, grid[first:last])
    assert len(refusals(region)) == 20
    assert archived(region).thetao[JUNE:].count() == grid[:5].size


@pytest.mark.parametrize(("cooler", "is_ice"), [(15, True), (8, False)])
def test_a_grid_at_zero_is_ice_only_if_it_has_cooled_to_that(grid, tmp_path, cooler, is_ice):
    sea = (grid[600:1000] - cooler).clip(min=0)
    sea[JUNE - 600 :] = 0
    kept = archived(region_of(tmp_path, sea)).thetao.count()
    assert kept == (sea if is_ice else sea[: JUNE - 600]).size


def test_a_storm_that_cools_a_whole_grid_passes(grid, tmp_path):
    grid[JUNE:] -= 4
    np.testing.assert_allclose(archived(region_of(tmp_path, grid)).thetao, grid, atol=1e-5)


@pytest.mark.parametrize(("rows", "days", "refused"), [(1, 999, 0), (2, 90, 0), (6, 90, 1)])
def test_a_new_land_mask_or_winter_ice_costs_a_day_at_most(grid, tmp_path, rows, days, refused):
    grid[JUNE : JUNE + days, :rows] = np.nan
    assert len(refusals(region_of(tmp_path, grid))) == refused
