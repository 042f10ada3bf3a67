"""Faulty readings in a real record, from their file to the events that subscribers get."""

import numpy as np
import pytest

from oceancast.alerts.journal.journal import read_journal
from oceancast.alerts.judging import judge_observations
from oceancast.ingest.updating import ingest
from oceancast.storage.runs import plan_run
from oceancast.storage.store import state
from oceancast.variables import PHYSICS
from support import real, regions

WARM = "2012-07-20"  # `gm` is in the middle of a long heatwave, and over its limit


@pytest.fixture(scope="module")
def record(data):
    return real.table(data / "physics/nw_atlantic_glorys.csv").loc["2005":"2012", ["gm", "ss"]]


@pytest.fixture
def region(tmp_path):
    return regions.region(
        tmp_path / "store",
        physics={"source": "files", "paths": [str(tmp_path / "sea.csv")], "credit": "GLORYS"},
        heatwaves={"baseline": [2005, 2011]},
        sites=[{"name": "gm", "limit_degc": 16}, {"name": "ss"}],
    )


def cycle(region, sea):
    """Judge a record on its last day, and return the new events."""
    sea.stack().rename("sst").to_csv(region.physics.paths[0])
    before, today = read_journal(region).sequence, sea.index[-1].date()
    ingest(region, PHYSICS, regions.TODAY)
    judge_observations(plan_run(region, PHYSICS, today), today)
    return [event for event in read_journal(region).events.values() if event.sequence > before]


def told(events):
    return [(event.data.site, event.rule or event.data.cause, event.kind) for event in events]


def test_a_spike_raises_no_alert_at_its_site_or_another(region, record):
    sea = record[:"2011-06-11"].copy()
    sea.loc["2011-06-10", "gm"] = 31
    assert cycle(region, sea[:-2]) == []
    assert told(cycle(region, sea[:-1])) == [("gm", "held back", "stale")]
    assert cycle(region, sea) == []


def test_five_days_of_zeros_end_no_warning(region, record):
    sea = record[:"2012-07-25"].copy()
    sea.loc["2012-07-21":, "gm"] = 0
    cycle(region, sea[:WARM])
    standing = [alert for alert in read_journal(region).active if alert.site == "gm"]
    assert {alert.rule for alert in standing} == {"heatwave", "limit"}

    events = [e for end in (-4, None) for e in cycle(region, sea[:end]) if e.data.site == "gm"]
    assert told(events) == [("gm", "held back", "stale"), ("gm", "no data", "stale")]
    assert [alert for alert in read_journal(region).active if alert.site == "gm"] == standing


@pytest.mark.parametrize("mending", ["blanked", "deleted"])
def test_taking_a_wrong_value_out_withdraws_its_warning(region, record, mending):
    """The value is too near the truth for the gate."""
    sea = record.loc[: record.gm["2011"].ge(15).idxmax()].copy()
    sea.iloc[-1, 0] = 16.1
    assert ("gm", "limit", "warning") in told(cycle(region, sea))
    sea.iloc[-1, 0] = np.nan
    events = cycle(region, sea if mending == "blanked" else sea[:-1])
    assert ("gm", "limit", "withdrawn") in told(events)


def test_alerts_name_their_source_and_outlast_cut_caches(region, record):
    cycle(region, record[:"2011-06-11"])
    (curves,) = (state(region) / "thresholds").names()
    (tile,) = (state(region) / "thresholds").names(curves)
    for key in (f"thresholds/{curves}/{tile}", "alerts/hindcast-record.json", "alerts/today.json"):
        state(region).write(key, (state(region).read(key) or b'{"format_version": 2}')[:15])
    warnings = [event for event in cycle(region, record[:WARM]) if event.kind == "warning"]
    assert ("gm", "heatwave", "warning") in told(warnings)
    assert {event.data.water for event in warnings} == {"sea temperature from GLORYS"}
