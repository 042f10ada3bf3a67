"""What a release stored opens whole, and its regions go on from there."""

import json
import tarfile
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from oceancast.alerts.journal.journal import read_journal
from oceancast.config import load_region
from oceancast.storage.registry import read_registry
from support.regions import archived, files_under
from support.seas import SECRET, events


@pytest.fixture
def released(data, tmp_path, prefect_server, receiver, monkeypatch):
    """Format 1 of everything, as version 0.1.0 wrote it. Its webhook now has a URL."""
    with tarfile.open(data / "released/store-8949949.tar.gz") as sample:
        sample.extractall(tmp_path, filter="data")
    monkeypatch.setenv("FARM_WEBHOOK_URL", receiver.url)
    monkeypatch.setenv("FARM_WEBHOOK_SECRET", SECRET)
    return tmp_path


def keep_later_steps(path, first):
    """Take the past out of an input file, so that it can come only from the store."""
    whole = xr.load_dataset(path)
    whole.sel(time=slice(first, None)).to_netcdf(path)
    return whole


def kept_for_good(store):
    """The published runs, the sent alerts, and the model files, which are named by their hash."""
    return {
        name: content
        for name, content in files_under(store).items()
        if "/v1/" in name or "/cap/" in name or len(name.rpartition("/")[2]) == 64
    }


def assert_whole(history, given):
    """The archive puts its axes in ascending order."""
    expected = given.sortby(list(given.dims))
    np.testing.assert_array_equal(history["time"], expected["time"])
    np.testing.assert_allclose(history, expected, rtol=1e-6)


def test_a_released_daily_region_goes_on(released, receiver):
    from oceancast.flows.cycle import physics_cycle

    config, products = released / "tasman.toml", released / "store/products/tasman"
    given = keep_later_steps(released / "data/sst.nc", "2016-02-02")
    before = kept_for_good(released / "store")
    journal = json.loads((released / "store/state/tasman/alerts/journal.json").read_text())
    waiting = {event["id"]: event["data"]["summary"] for event in journal["events"]}
    standing = {entry["alert"]["id"] for entry in journal["alerts"].values()}
    assert (len(waiting), len(standing)) == (6, 3)

    for day in (2, 3):
        physics_cycle(config, date(2016, 2, day), fine_tune=True)
        status = json.loads((products / "status.json").read_text())
        assert status["ok"], status["problems"]
        assert {alert["alert_id"] for alert in status["alerts"]} == standing

    arrived = [(event["id"], event["data"]["summary"]) for event in events(receiver)]
    assert arrived[:6] == list(waiting.items())
    assert len(dict(arrived)) == len(arrived)
    assert len(events(receiver, "heatwave.warning")) == 3  # the three that waited
    runs = json.loads((products / "sst/runs.json").read_text())["runs"]
    assert {run["issued"] for run in runs} == {"2016-01-31", *(f"2016-02-0{d}" for d in "123")}
    assert kept_for_good(released / "store").items() >= before.items()
    assert_whole(archived(load_region(config))["thetao"], given["sst"])


def test_a_released_monthly_region_goes_on(released):
    from oceancast.flows.cycle import colour_cycle

    config, products = released / "gulf.toml", released / "store/products/gulf/chlorophyll"
    given = keep_later_steps(released / "data/chl.nc", "2016-02-01")
    before, region = kept_for_good(released / "store"), load_region(config)

    colour_cycle(config, date(2016, 3, 1), fine_tune=True)

    runs = json.loads((products / "runs.json").read_text())["runs"]
    assert {run["issued"] for run in runs} == {"2016-01-01", "2016-02-01"}
    assert kept_for_good(released / "store").items() >= before.items()
    assert read_registry(region, region.chains[0]).versions[0].number == 1
    assert_whole(archived(region)["chlor_a"], given["chlor_a"])


def test_a_store_of_format_2_goes_on(tmp_path, prefect_server, receiver, monkeypatch):
    """`support.sample` wrote it, from a simulated sea."""
    from oceancast.flows.cycle import physics_cycle

    with tarfile.open(Path(__file__).with_name("samples") / "format-2.tar.gz") as sample:
        sample.extractall(tmp_path, filter="data")
    monkeypatch.setenv("HOOK_URL", receiver.url)
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    config, status = tmp_path / "region.toml", tmp_path / "store/products/bay/status.json"
    given = keep_later_steps(tmp_path / "sea.nc", "2025-02-10")
    before, region = kept_for_good(tmp_path / "store"), load_region(config)
    waiting = [event.id for event in read_journal(region).events.values()]
    standing = {alert["alert_id"] for alert in json.loads(status.read_text())["alerts"]}
    assert len(waiting) > len(standing) == 3

    physics_cycle(config, date(2025, 2, 10), fine_tune=False)

    assert {alert["alert_id"] for alert in json.loads(status.read_text())["alerts"]} == standing
    assert [event["id"] for event in events(receiver) if event["id"] in waiting] == waiting
    assert events(receiver, "forecast.published")[-1]["data"]["issued"] == "2025-02-10"
    assert kept_for_good(tmp_path / "store").items() >= before.items()
    assert_whole(archived(region)["thetao"], given["thetao"])
