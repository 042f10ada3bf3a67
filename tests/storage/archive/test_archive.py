"""What the archive keeps, and what it survives."""

import shutil
import signal
import subprocess
import sys
import tarfile
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.config import Region, load_region
from oceancast.demo.sea import Sea
from oceancast.errors import StoreError
from oceancast.ingest.updating import ingest
from oceancast.storage.archive.reading import _contents
from oceancast.storage.archive.repository import open_repository
from oceancast.storage.archive.writing import Batch, Fields, commit
from oceancast.storage.store import LEASE_CHECKS
from support import regions
from support.regions import TODAY, archive, archived, files_under, ledger

SEA = Sea((10, 40, 10.5, 40.5), date(2020, 1, 1), date(2020, 2, 20)).physics()
CLEAN = SEA[["thetao"]]


def ingested(folder):
    region = regions.region(
        folder / "store", physics={"source": "files", "paths": [f"{folder}/in*"]}
    )
    ingest(region, region.chains[0], TODAY)
    return region


def killed(region, at, call):
    """Run a call in a process that dies on reaching one of the writer's methods."""
    script = (
        "import os, sys; from oceancast.config import Region;"
        "from oceancast.storage.archive import Archive, writing as w;"
        f"w._Writer.{at} = lambda *_: os.kill(os.getpid(), 9);"
        f"r = Region.model_validate_json(sys.argv[1]); a = Archive(r, r.chains[0]); {call}"
    )
    ended = subprocess.run([sys.executable, "-c", script, region.model_dump_json()], check=False)
    return ended.returncode == -signal.SIGKILL


def fields(record):
    return [Fields.of(values, "a source", "1", False) for values in record.values()]


@pytest.fixture
def empty(tmp_path):
    return regions.region(tmp_path, bbox=[10, 40, 11, 41], physics={"source": "copernicus"})


def test_variables_may_be_added_and_reordered(empty, monkeypatch):
    commit(archive(empty), Batch(fields(SEA[["so", "thetao"]])))
    feeds = Region.feeds
    sea = replace(archive(empty).feed, variables=("ice", "zos", "thetao", "so"))
    monkeypatch.setattr(Region, "feeds", lambda *given: feeds(*given) | {"sea": sea})
    commit(archive(empty), Batch(fields(SEA[["zos"]].isel(time=slice(9)))))
    counts = (ledger(empty, "checksum") != 0).sum().to_dict()
    assert counts == {"thetao": 51, "so": 51, "zos": 9, "ice": 0}
    xr.testing.assert_allclose(archived(empty).thetao, SEA.thetao)


def test_a_step_keeps_the_time_when_it_first_arrived(empty, monkeypatch):
    for now, record in (
        ("2020-02-01 06:10", CLEAN.isel(time=slice(31))),
        ("2020-03-01", CLEAN + 1),
    ):
        monkeypatch.setattr(pd.Timestamp, "now", lambda zone, now=now: pd.Timestamp(now, tz=zone))
        commit(archive(empty), Batch(fields(record)))
    available = ledger(empty, "available")
    assert available.thetao.astype(str)[30:32].tolist() == [
        "2020-02-01 06:10:00",
        "2020-03-01 00:00:00",
    ]
    assert available.so.isna().all()


def test_forecasts_lie_apart_from_the_observations(empty):
    def runs(days, leads, members, sites):
        coords = {
            "init_time": pd.to_datetime(days),
            "lead": leads,
            "member": members,
            "site": sites,
        }
        values = np.random.default_rng(0).random([len(axis) for axis in coords.values()], "f4")
        return xr.Dataset({"uo": (list(coords), values), "vo": (list(coords), -values)}, coords)

    first = runs(["2020-01-01", "2020-03-08"], [0, 1], [0, 1], ["a"])
    commit(archive(empty), Batch(forecasts=first))
    assert archive(empty).newest().steps_of("uo").empty
    before = archive(empty).newest().runs
    later = runs(["2020-02-02", "2020-03-08"], [1, 2, 3], [0], ["a", "b"])
    observed = later.uo.isel(lead=0, member=0, init_time=[0], drop=True).rename(init_time="time")
    commit(archive(empty), Batch(fields(observed.to_dataset()), later))

    held = archive(empty).newest()
    found = held.forecasts(pd.date_range("2019", "2021"))
    xr.testing.assert_equal(found, later.combine_first(first.isel(init_time=[0])))
    assert (held.runs.checksum[before.index] == before.checksum).tolist() == [True, False]
    assert held.forecasts(pd.date_range("2019", periods=3)) is None


def test_a_run_that_has_lost_its_lease_commits_nothing(empty):
    def lost():
        raise StoreError("Another run took over")

    commit(archive(empty), Batch(fields(CLEAN)))
    head, outer = archive(empty).head(), LEASE_CHECKS.set((lost,))
    with pytest.raises(StoreError, match="took over"):
        commit(archive(empty), Batch(fields(CLEAN + 1)))
    LEASE_CHECKS.reset(outer)
    assert archive(empty).head() == head


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_sample_of_each_format_opens_whole(tmp_path, version):
    """Each holds a simulated sea and two forecasts, and what its writer read back of them."""
    with tarfile.open(Path(__file__).parent / f"samples/format-{version}.tar.gz") as sample:
        sample.extractall(tmp_path, filter="data")
    physics = {"source": "copernicus", "variables": ["so"]}
    region = regions.region(tmp_path, bbox=[113.25, 18.25, 113.5, 18.5], physics=physics)
    expected, old = xr.load_dataset(tmp_path / "expected.nc"), archive(region).head()
    assert archive(region).digest(old, ["thetao", "so"], TODAY) == expected.digest
    if version == 1:
        assert killed(region, "write_batch", "w.migrate(a)")
        assert archive(region).head() == old

    xr.testing.assert_equal(archived(region), expected[["thetao", "so"]])
    held, head = archive(region).newest(), archive(region).head()
    assert held.about["format_version"] == 2
    runs = held.forecasts(held.times).thetao.isel(member=0, lead=slice(1, None), drop=True)
    xr.testing.assert_equal(runs, expected.forecast)
    assert archive(region).digest(head, ["thetao", "so"], TODAY) == expected.digest
    assert archive(region).revision_error(head, TODAY) == expected.revision_error
    xr.testing.assert_equal(archive(region).read(old, ["so"], held.times), expected[["so"]])


@pytest.mark.parametrize("name", ["tasman", "gulf"])
def test_a_released_archive_takes_commits_and_expires(data, tmp_path, store_url, name):
    """Icechunk 1 wrote it, and it stays in that format."""
    with tarfile.open(data / "released/store-8949949.tar.gz") as sample:
        sample.extractall(tmp_path / "sample", filter="data")
    region = load_region(tmp_path / f"sample/{name}.toml")
    files = files_under(archive(region).folder.url)
    old = archive(region.model_copy(update={"store": store_url}))
    old.folder.write_all(files)
    cited, target = old.head(), old.chain.target
    given = old.newest().read(target, old.newest().times)

    old.keep(cited)
    for change in (2, 1):
        commit(old, Batch([Fields.of(given[-2:] + change, "a source", "2", False)]))
    snapshots = len((old.folder / "snapshots").names())
    old.expire({cited}, datetime.now(UTC) + timedelta(seconds=2))

    assert len((old.folder / "snapshots").names()) < snapshots
    assert open_repository(old.folder).spec_version == 1
    _contents.cache_clear()
    times = given.indexes["time"]
    xr.testing.assert_equal(old.contents(cited).read(target, times), given)
    given[-2:] += 1
    xr.testing.assert_equal(old.newest().read(target, times), given)


@pytest.mark.parametrize("part", ["chunks", "manifests", "snapshots"])
def test_a_cut_archive_gives_a_message(tmp_path, part):
    CLEAN.to_netcdf(tmp_path / "in.nc")
    region = ingested(tmp_path)
    shutil.copytree(tmp_path / "store", tmp_path / "copy")  # past this process's caches
    for path in (tmp_path / "copy").glob(f"state/test/archive/*/{part}/*"):
        path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(StoreError, match="restore it from a copy"):
        archived(region.model_copy(update={"store": str(tmp_path / "copy")}))


def test_a_kill_in_mid_write_leaves_the_last_commit(empty):
    commit(archive(empty), Batch(fields(CLEAN)))
    warmer = (
        "c = a.newest(); x = c.read('thetao', c.times) + 1;"
        "w.commit(a, w.Batch([w.Fields.of(x, 'a source', '2', False)]))"
    )
    assert killed(empty, "_write_first_received", warmer)
    xr.testing.assert_allclose(archived(empty), CLEAN)


def test_a_kill_while_the_archive_is_created_needs_no_repair(tmp_path):
    CLEAN.to_netcdf(tmp_path / "in.nc")
    folder = archive(ingested(tmp_path)).folder
    for part in set(folder.names()) - {"snapshots"}:
        folder.delete(part)
    xr.testing.assert_allclose(archived(ingested(tmp_path)), CLEAN)


def test_a_newer_archive_is_refused(tmp_path, monkeypatch):
    CLEAN.to_netcdf(tmp_path / "in.nc")
    monkeypatch.setattr("oceancast.storage.archive.writing.FORMAT", 3)
    with pytest.raises(StoreError, match="Upgrade oceancast"):
        archived(ingested(tmp_path))
