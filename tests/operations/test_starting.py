"""`init --at`, on places whose answer any atlas gives."""

import pytest

from oceancast.config import load_region
from oceancast.errors import ConfigError
from support.commands import said


def init(folder, *words):
    output = said("init", *words, "--output", folder / "region.toml")
    return load_region(folder / "region.toml"), output


@pytest.mark.parametrize(
    "typed", ["-43.1,147.6", "-43.1, 147.6", "43.1°S 147.6°E", "(-43.1;147.6)"]
)
def test_a_position_gives_a_region_that_needs_no_account(tmp_path, typed):
    region, _ = init(tmp_path, f"--at={typed}")
    (site,), (west, south, east, north) = region.sites, region.bbox
    assert (site.name, site.lat, site.lon) == ("43.1S 147.6E", -43.1, 147.6)
    assert (east - west, north - south) == (2, 2)
    assert west < site.lon < east
    assert south < site.lat < north
    assert (region.physics.source, region.heatwaves.baseline) == ("oisst", (1991, 2020))


@pytest.mark.parametrize(
    ("at", "box"),
    [
        ("0,179.9", (179, -1, 181, 1)),
        ("-30,359.9", (-1, -31, 1, -29)),
        ("89.9,10", (9, 89, 11, 90)),
    ],
)
def test_the_box_may_meet_the_edges_of_the_map(tmp_path, at, box):
    assert init(tmp_path, f"--at={at}")[0].bbox == box


def test_a_site_in_a_fjord_reaches_the_open_sea(tmp_path):
    region, said = init(tmp_path, "--at=61.1,6.0")  # Sognefjord
    assert region.sites[0].max_distance_km > 50
    assert "km from open water" in said


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--at=-42,146.6"], "42S 146.6E is inland"),
        (["--at=48.85,2.35"], "inland"),
        (["--at=147.6,-43.1"], "latitude and then the longitude"),
        (["--at=-43,1,147,6"], "decimal point"),
        (["files", "--at=0,0"], "either"),
        ([], "either"),
    ],
)
def test_a_position_that_will_not_do_writes_nothing(tmp_path, words, message):
    with pytest.raises(ConfigError, match=message):
        init(tmp_path, *words)
    assert not list(tmp_path.iterdir())
