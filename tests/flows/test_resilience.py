"""What may fail in a cycle without costing an alert or misleading a reader."""

import json
import os
import shutil
import signal
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import psutil
import pytest
import xarray as xr

from oceancast.errors import ConfigError, StoreError
from support import servers
from support.seas import HOOK, SEA, SITE, events, write_config


def published(service, name):
    return json.loads((service.products / name).read_text())


def warnings_at_bay(receiver):
    return [event for event in events(receiver, "heatwave.warning") if event["subject"] == "Bay"]


def fail(*_, **__):
    raise RuntimeError("It broke.")


def test_a_live_run_on_fresh_data_raises_an_alert(service, receiver):
    today = datetime.now(UTC).date()
    sea = xr.load_dataset(service.folder / "sea.nc")[["thetao"]].isel(time=slice(-5 * 365, None))
    sea["time"] = pd.date_range(end=today - timedelta(1), periods=sea.sizes["time"])
    sea.to_netcdf(service.folder / "sea.nc")
    shutil.rmtree(service.store)
    write_config(service.folder, "store", baseline=f"[{today.year - 4}, {today.year - 2}]")
    service.run(None)

    (warning,) = warnings_at_bay(receiver)
    status = published(service, "status.json")
    assert warning["data"]["issued"] == str(today - timedelta(1))
    assert (status["ok"], status["mode"]) == (True, "live")
    assert status["expires"] == f"{today + timedelta(1)}T18:00:00Z"
    assert published(service, "sst/latest.json")["mode"] == "live"
    assert not events(receiver, "input.stale")


def test_a_replay_says_so_and_expires_with_its_data(service):
    service.run()
    status = published(service, "status.json")
    assert (status["mode"], status["expires"]) == ("replay", "2025-02-11T18:00:00Z")
    assert "replay" in (service.products / "index.html").read_text().lower()

    service.run(None)
    status = published(service, "status.json")
    assert (status["mode"], status["expires"]) == ("live", "2025-02-15T00:00:00Z")
    assert [run["mode"] for run in published(service, "sst/runs.json")["runs"][-2:]] == [
        "replay",
        "live",
    ]


def test_a_backfill_is_scored_to_its_full_lead_apart_from_live_runs(service):
    from oceancast.flows.cycle import backfill

    backfill(service.config, date(2024, 11, 2), date(2024, 11, 2))
    board = published(service, "sst/scoreboard.json")
    assert board["leads"] == {}
    assert {lead: tally["forecasts"] for lead, tally in board["replays"]["leads"].items()} == (
        dict.fromkeys(("1", "3", "7", "14", "30", "45"), 2)
    )


@pytest.mark.parametrize(
    ("part", "issued"),
    [
        ("oceancast.models.forecaster.Forecaster.predict", "2024-11-01"),
        ("oceancast.products.netcdf.write_product", "2024-11-01"),
        ("oceancast.products.bulletin.building.draw_maps", "2025-02-10"),
        ("oceancast.alerts.track_record.refresh_track_record", "2025-02-10"),
    ],
)
def test_the_warning_goes_out_whatever_else_fails(service, receiver, monkeypatch, part, issued):
    monkeypatch.setattr(part, fail)
    with pytest.raises(RuntimeError, match="It broke"):
        service.run()
    assert len(warnings_at_bay(receiver)) == 1
    assert published(service, "sst/latest.json")["issued"] == issued
    announced = [event["data"]["issued"] for event in events(receiver, "forecast.published")]
    assert set(announced) <= {issued}


def test_a_second_config_of_the_same_name_is_refused_but_not_an_edited_one(service, receiver):
    from oceancast.flows.cycle import physics_cycle
    from oceancast.flows.upkeep import housekeeping

    service.run()
    other = service.folder / "other.toml"
    other.write_text(service.config.read_text().replace('"Bay"', '"Reef"'))
    with pytest.raises(ConfigError, match="withdraw each other"):
        physics_cycle(other, date(2025, 2, 10), fine_tune=False)
    with pytest.raises(ConfigError, match="withdraw each other"):
        housekeeping(other)
    assert not events(receiver, "heatwave.withdrawn")

    service.config.unlink()
    physics_cycle(other, date(2025, 2, 10), fine_tune=False)
    assert [event["subject"] for event in events(receiver, "heatwave.withdrawn")] == ["Bay"]


def test_another_hosts_config_keeps_its_region_in_a_bucket(bucket, tmp_path, monkeypatch):
    from oceancast.storage.ownership import open_region, take_ownership

    first = write_config(tmp_path, bucket)
    take_ownership(open_region(first), first)
    monkeypatch.setattr("socket.gethostname", lambda: "second-host")
    assert open_region(write_config(tmp_path, bucket, tables=SITE)).sites  # edited

    assert open_region(write_config(tmp_path, bucket).rename(tmp_path / "moved.toml")).sites
    rival = write_config(tmp_path, bucket, tables=HOOK).rename(tmp_path / "rival.toml")
    with pytest.raises(ConfigError, match=r"owner\.json"):
        open_region(rival)


def test_a_damaged_journal_shows_in_the_status(service, oceancast):
    (service.store / "state/bay/alerts/journal.json").write_text("{")
    with pytest.raises(StoreError, match="damaged"):
        service.run()
    status = published(service, "status.json")
    assert not status["ok"]
    assert "alerts cannot be read" in " ".join(status["problems"])
    assert str(service.store) not in json.dumps(status)
    assert "journal.json is damaged" in oceancast("status", service.config).stdout


def test_cycles_go_on_after_the_latest_run_is_deleted(service):
    shutil.rmtree(service.products / "sst/2024-11-01")
    service.run()
    assert [run["issued"] for run in published(service, "sst/runs.json")["runs"]] == ["2025-02-10"]

    shutil.rmtree(service.products / "sst/2025-02-10/v1")
    service.run()
    assert (service.products / "sst" / published(service, "sst/latest.json")["forecast"]).exists()


def test_doctor_refuses_a_region_that_is_too_large(service, monkeypatch):
    from oceancast.errors import InputError
    from oceancast.operations.checkup import checks
    from oceancast.sources.places import MOST_CELLS
    from oceancast.steps import Step

    monkeypatch.setitem(MOST_CELLS, Step.DAY, 10)
    with pytest.raises(InputError, match="smaller bbox"):
        dict(checks(service.region, service.config))["physics from files"]()


def test_a_terminated_run_stops_its_server(tmp_path):
    os.mkfifo(tmp_path / "sea.nc")  # so that the run cannot end by itself
    command = [sys.executable, "-m", "oceancast", "run", str(write_config(tmp_path, "store"))]
    with servers.process(command, {"PREFECT_HOME": str(tmp_path / "prefect")}) as run:
        children = servers.wait_until(psutil.Process(run.pid).children)
    assert psutil.wait_procs(children, timeout=20)[1] == []


def test_ctrl_c_ends_a_run_at_once_and_quietly(tmp_path):
    """A terminal sends it to every process of the command, the Prefect server included."""
    SEA.physics()[["thetao"]].to_netcdf(tmp_path / "sea.nc")
    command = [sys.executable, "-m", "oceancast", "run", str(write_config(tmp_path, "store"))]
    env = os.environ | {"PREFECT_HOME": str(tmp_path / "prefect")}
    with subprocess.Popen(
        command, env=env, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        assert run.stderr.readline().startswith("Reading")
        os.killpg(run.pid, signal.SIGINT)
        assert "Error" not in run.stderr.read()
    assert run.returncode == 130
