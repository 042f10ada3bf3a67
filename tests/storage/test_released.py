"""State of release 0.1.0 that its sample store lacks, or that no cycle on it would show."""

import json
import tarfile
from datetime import date

import pytest
import xarray as xr

from oceancast.alerts.delivery.outbox import backlogs
from oceancast.alerts.journal.journal import read_journal
from oceancast.alerts.judging import judge_observations
from oceancast.alerts.rules.state import TrackRecord
from oceancast.alerts.track_record import read_track_record
from oceancast.config import load_region
from oceancast.errors import ConfigError
from oceancast.ingest.updating import ingest
from oceancast.storage.registry import read_registry
from oceancast.storage.runs import plan_run
from oceancast.storage.store import state
from oceancast.variables import PHYSICS
from support.commands import said
from support.regions import TODAY, archive, archived, refusals


@pytest.fixture
def region(data, tmp_path):
    with tarfile.open(data / "released/store-8949949.tar.gz") as sample:
        sample.extractall(tmp_path, filter="data")
    return load_region(tmp_path / "tasman.toml")


def store(region, key, **fields):
    """Write a document of format 1, or change some fields of one."""
    document = json.loads(state(region).read(key) or '{"format_version": 1}') | fields
    state(region).write(key, json.dumps(document).encode())


def test_its_track_record_is_quoted_until_the_next_replay(region):
    record = TrackRecord(watches=62, hits=41, days_of_warning=92, warnings=39, lasting=21)
    assert read_track_record(region) == {"heatwave": record}


def test_its_alerts_are_judged_as_under_unchanged_settings(region):
    """Other settings would end a warning with a withdrawal, in place of its all-clear."""
    before, today = read_journal(region), date(2016, 2, 2)
    judge_observations(plan_run(region, PHYSICS, today), today)
    after = read_journal(region)
    assert after.judged == dict.fromkeys(before.alerts, today)
    assert (after.alerts, after.events) == (before.alerts, before.events)


def test_an_endpoint_keeps_its_place(region):
    waits = {"failures": 2, "fault": "HTTP 503", "next_attempt": "2027-01-04T20:30:00Z"}
    store(region, "outbox/FARM_WEBHOOK_URL.cloudevents.json", delivered=4, **waits)
    (backlog,) = backlogs(region)
    assert [event.sequence for event in backlog.events] == [5, 6]
    assert backlog.cursor.model_dump(mode="json").items() >= waits.items()


def test_its_quarantine_and_its_list_of_files_outlast_an_ingest(region):
    name, (path,) = archive(region).name, region.physics.paths
    refusal = {"time": "2016-01-05", "variable": "so", "source": "so.nc", "reason": "it is empty"}
    store(region, f"quarantine/{name}.json", refused=[refusal | {"checksum": 7}])
    seen = {path: {"stamp": "0" * 16, "first": "2004-01-01", "last": "2016-06-30"}}
    store(region, f"files/{name}.json", settings="0" * 16, files=seen)
    before = archived(region)

    ingest(region, PHYSICS, TODAY)

    assert refusals(region) == {("2016-01-05", "so"): "it is empty"}
    xr.testing.assert_equal(archived(region), before)


def test_its_model_on_trial_is_listed_and_never_said_to_serve(region, tmp_path):
    key, config = "models/physics/registry.json", tmp_path / "tasman.toml"
    (first,) = json.loads(state(region).read(key))["versions"]
    candidate = first | {"number": 2, "parent": 1, "status": "on trial", "serves_from": None}
    store(region, key, versions=[first, candidate])

    assert said("models", "list", config).count("old recipe") == 2
    for verb in ("promote", "rollback"):
        with pytest.raises(ConfigError, match="trains a new one"):
            said("models", verb, config)
    assert [v.status for v in read_registry(region, PHYSICS).versions] == ["accepted", "on trial"]
