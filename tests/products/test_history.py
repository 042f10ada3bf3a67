import json
import shutil
import tarfile
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.config import load_region
from oceancast.operations.housekeeping import clean_up
from oceancast.products.history.updating import update_history
from oceancast.storage import store as storage
from oceancast.storage.published import product_folder, read_forecast, read_index
from oceancast.storage.runs import plan_run
from oceancast.storage.store import Store, state
from oceancast.variables import COLOUR, PHYSICS
from support import regions
from support.published import FIRST, GRID, publish, value

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def region_in(store, **tables):
    return regions.region(store, physics={"source": "files", "paths": ["sea.nc"]}, **tables)


def open_cube(region, chain=PHYSICS):
    return xr.open_zarr(product_folder(region, chain).locate("forecasts.zarr"), chunks=None)


def read_sites(region):
    url = product_folder(region, PHYSICS).locate("sites.parquet")
    return pd.read_parquet(
        url, storage_options={"use_listings_cache": False} if "://" in url else None
    )


def held(cube):
    """List (day, version, mode), and check that every value is that version's."""
    days = (cube.indexes["forecast_reference_time"] - FIRST).days.to_numpy()
    expected = value(xr.DataArray(days, dims="forecast_reference_time"), cube.version, cube.lead)
    for field in cube.data_vars.values():
        assert abs(field - expected).max(skipna=False) < 1e-4
    return list(zip(days, cube.version.to_numpy(), cube.run_mode.to_numpy(), strict=True))


def in_table(table):
    days = (table.forecast_reference_time - FIRST).dt.days
    np.testing.assert_allclose(table.sst, value(days, table.version, table.lead), atol=1e-4)
    return sorted(set(zip(days, table.version, table.run_mode, strict=True)))


def test_each_date_stands_once_and_no_replay_displaces_a_live_run(store_url):
    region = region_in(store_url)
    updates = [
        [(1, None), (2, "live")],
        [(3, "replay")],
        [(3, "live"), (2, "replay")],
        [(0, "replay")],
    ]
    for runs in updates:
        for day, mode in runs:
            publish(region, day, mode, sites=("=Bay", "NA"))
        update_history(region, PHYSICS)

    expected = [(0, 1, "replay"), (1, 1, "unsorted"), (2, 1, "live"), (3, 2, "live")]
    cube, table = open_cube(region), read_sites(region)
    assert held(cube) == in_table(table) == expected
    assert cube.sst.dtype == "f4"
    assert cube.sst.dims == ("forecast_reference_time", "lead", "lat", "lon")
    assert cube.time.sel(forecast_reference_time=FIRST, lead=45) == np.datetime64("2020-02-15")
    assert table.groupby("site").size().to_dict() == {"=Bay": 180, "NA": 180}
    assets = json.loads(product_folder(region, PHYSICS).read("collection.json"))["assets"]
    assert [asset["href"] for asset in assets.values()] == ["./forecasts.zarr", "./sites.parquet"]


@pytest.mark.parametrize("day", [2, 1], ids=["appended", "superseded"])
def test_a_reader_sees_all_of_an_update_or_none_wherever_it_is_killed(tmp_path, monkeypatch, day):
    region = region_in(tmp_path / "store")
    for earlier in (0, 1, 1):  # so that both sets of chunks are in use
        publish(region, earlier)
        update_history(region, PHYSICS)
    opened, write_all, seen = open_cube(region), Store.write_all, []
    before = held(opened)
    publish(region, day)

    def write_half_then_look(store, files):
        write_all(store, dict(list(files.items())[::2]))
        seen.append(held(open_cube(region)))
        shutil.copytree(tmp_path / "store", tmp_path / f"killed{len(seen)}")
        write_all(store, files)

    with monkeypatch.context() as patched:
        patched.setattr(Store, "write_all", write_half_then_look)
        update_history(region, PHYSICS)
    after = held(open_cube(region))
    assert after[-1] == (day, 1 if day == 2 else 3, "live")
    assert seen == [before] * 3
    assert held(opened) == before
    for number in (1, 2, 3):
        killed = region_in(tmp_path / f"killed{number}")
        publish(killed, day)
        update_history(killed, PHYSICS)
        assert held(open_cube(killed)) == [*after[:-1], (day, after[-1][1] + 1, "live")]


def test_an_update_writes_no_more_as_the_history_grows(tmp_path, monkeypatch):
    region, staged, written = region_in(tmp_path), storage._staged, []
    monkeypatch.setattr(storage, "_staged", lambda files: written.extend(files) or staged(files))

    def cost(*days):
        for day in days:
            publish(region, day)
        written.clear()
        update_history(region, PHYSICS)
        return len(written)

    cost(0)
    appending = cost(1)
    cost(*range(2, 12))
    cost(11)
    assert cost(12) == appending
    assert cost(12) < 2 * appending
    assert cost() == 0


def test_retention_trims_both(tmp_path):
    region = region_in(tmp_path, operations={"keep_products_days": 10})
    for day in range(11):
        publish(region, day)
    firsts = []
    for day in (10, 11, 12, 12):
        publish(region, day)
        update_history(region, PHYSICS)
        clean_up(region, PHYSICS, NOW)
        firsts.append((held(open_cube(region))[0][0], in_table(read_sites(region))[0][0]))
    assert firsts == [(0, 0), (0, 1), (2, 2), (2, 2)]
    chunks = regions.files_under(tmp_path / "products/test/sst/forecasts.zarr/sst_p10")
    assert len(chunks) == 1 + 2 * 11


def test_older_runs_follow_a_change_of_places_and_a_lost_ledger(tmp_path):
    region = region_in(tmp_path)
    publish(region, 0, places={"site": ["a", "gone"]})
    update_history(region, PHYSICS)
    publish(region, 1, places={"site": ["new", "a"]})
    update_history(region, PHYSICS)
    state(region).delete("history")
    update_history(region, PHYSICS)
    cube = open_cube(region)
    assert held(cube.sel(site="a")) == [(0, 1, "live"), (1, 1, "live")]
    assert cube.sst.sel(site="new", lead=1).isnull().to_numpy().tolist() == [True, False]

    publish(region, 2, places=GRID)
    update_history(region, PHYSICS)
    assert open_cube(region).sst.count(["lead", "lat", "lon"]).to_numpy().tolist() == [0, 0, 270]


def test_a_site_that_is_given_to_a_client_leaves_every_file_of_the_table(tmp_path):
    region = region_in(tmp_path)
    publish(region, 0, sites=("Bay", "Pens"))
    update_history(region, PHYSICS)
    private = region_in(tmp_path, sites=[{"name": "Bay"}, {"name": "Pens", "client": "farm"}])
    update_history(private.view(None), PHYSICS)
    assert set(read_sites(region).site) == {"Bay"}


def test_the_runs_of_the_first_release_join_and_its_chlorophyll_is_filled(data, tmp_path):
    with tarfile.open(data / "released/store-8949949.tar.gz") as packed:
        packed.extractall(tmp_path, filter="data")
    tasman, gulf = (load_region(tmp_path / f"{name}.toml") for name in ("tasman", "gulf"))
    for region, chain in ((tasman, PHYSICS), (gulf, COLOUR)):
        update_history(region, chain, plan_run(region, chain, None))
        cube, name = open_cube(region, chain), chain.published_as
        assert set(cube.run_mode.to_numpy()) == {"unsorted"}
        for slot, release in enumerate(read_index(region, chain).runs):
            published = read_forecast(region, chain, release)
            np.testing.assert_array_equal(cube[name][slot], published[name])
            np.testing.assert_array_equal(cube.time[slot], published.time)
    first = read_sites(tasman).query("lead == 1").tail(1)
    assert (first.site.item(), first.sst.item()) == ("Maria Island", pytest.approx(19.92))

    path = tmp_path / "store/products/gulf/chlorophyll/filled.nc"
    filled = xr.load_dataset(path)
    observed = plan_run(gulf, COLOUR, None).observations().chlor_a.sel(time=filled.time)
    gaps = observed.isnull() & observed.notnull().any("time")
    assert gaps.any()
    assert str(filled.indexes["time"][-1].date()) == "2016-01-01"
    np.testing.assert_array_equal(filled.chlor_a.where(~gaps), observed)
    assert ((filled.chlor_a > 0) & (filled.chlor_a_error > 0) == gaps).all()
    assert (filled.chlor_a_filled == gaps).all()
    assert '"./filled.nc"' in path.with_name("collection.json").read_text()
