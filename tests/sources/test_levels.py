"""A site's depth without a logger, from files that have levels and from those that have none."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.demo.sea import Sea
from oceancast.errors import FeedError
from oceancast.ingest.updating import ingest
from oceancast.operations.checkup import checks
from oceancast.storage.levels import read_levels
from oceancast.variables import PHYSICS
from support import regions
from support.regions import TODAY, archived

TOP = (
    Sea((179.5, -20, 180.5, -19.5), date(2020, 1, 1), date(2020, 1, 31))
    .physics()
    .thetao[:, :3, -4:]
)
CUBE = xr.concat([TOP, TOP - 1, TOP - 2], pd.Index([0.5, 5.1, 15.8], name="depth"))


def region(folder, depths, source="files", **place):
    place = place or {"lat": TOP.lat[1].item(), "lon": TOP.lon[0].item()}
    sites = [{"name": name, "depth_m": depth, **place} for name, depth in depths.items()]
    physics = {"source": source, "paths": [f"{folder}/in*"] if source == "files" else []}
    return regions.region(folder / "store", physics=physics, sites=sites, bbox=[179, -21, 181, -19])


def said(region, folder):
    return [check() for name, check in checks(region, folder) if name.startswith("depth")]


def test_each_depth_of_a_place_gets_its_level_as_the_files_grow(tmp_path):
    cube, sea = CUBE.copy(), region(tmp_path, {"Top": 0.5, "Five": 5, "Deep": 15, "Abyss": 300})
    cube[2, :, :, 0] = np.nan
    for name, days in (("in_1.nc", slice(20)), ("in_2.nc", slice(20, None))):
        cube.isel(time=days).to_netcdf(tmp_path / name)
        ingest(sea, PHYSICS, TODAY)
    levels = read_levels(sea, date(2020, 1, 30))
    assert levels.depth.to_series().to_dict() == {"Five": 5.1, "Deep": 15.8}
    np.testing.assert_allclose(levels.T, [TOP[:30, 1, 0] - 1, TOP[:30, 1, 1] - 2])
    assert "speak of the surface" in said(sea, tmp_path)[2]


def test_a_table_gives_each_site_its_own_level(tmp_path):
    for name, depth in (("North", 4), ("South", 6)):
        rows = pd.DataFrame({"time": TOP.time, "site": name, "depth": 0, "temp": TOP[:, 0, 0]})
        deep = rows.assign(depth=depth, temp=rows.temp - depth)
        pd.concat([rows, deep]).to_csv(tmp_path / f"in_{name}.csv", index=False)
    sea = region(tmp_path, {"North": 5, "South": 5}, max_distance_km=1)
    ingest(sea, PHYSICS, TODAY)
    levels = read_levels(sea, TODAY)
    assert levels.depth.values.tolist() == [4, 6]
    np.testing.assert_allclose(levels.T, [TOP[:, 0, 0] - 4, TOP[:, 0, 0] - 6], atol=1e-4)


def test_a_source_with_only_a_surface_says_so(tmp_path):
    TOP.to_netcdf(tmp_path / "in.nc")
    sea = region(tmp_path, {"Pens": 5})
    ingest(sea, PHYSICS, TODAY)
    assert read_levels(sea, TODAY) is None
    assert "speak of the surface" in said(sea, tmp_path)[0]
    assert "only the surface" in said(region(tmp_path, {"Pens": 5}, "oisst"), tmp_path)[0]


def test_a_depth_that_fails_does_not_stop_the_sea(tmp_path):
    CUBE.where(CUBE.depth < 10).to_netcdf(tmp_path / "in.nc")
    with pytest.raises(FeedError, match="no water as deep as 'Deep'"):
        ingest(sea := region(tmp_path, {"Deep": 15, "Five": 5}), PHYSICS, TODAY)
    np.testing.assert_allclose(archived(sea).thetao, TOP)
    assert read_levels(sea, TODAY).site.item() == "Five"
