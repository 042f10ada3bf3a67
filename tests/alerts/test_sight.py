"""Readings that the gate holds back, from their file to the notices."""

from datetime import date

import pandas as pd

from oceancast.alerts.journal.journal import read_journal
from oceancast.alerts.judging import judge_observations
from oceancast.ingest.updating import ingest
from oceancast.storage.runs import plan_run
from oceancast.variables import PHYSICS
from support import regions
from support.coasts import coast


def test_only_its_site_is_told_once_and_a_replay_quotes_no_later_day(tmp_path):
    record, names = coast(years=2, sites=3), pd.Index(["Spiked", "Stuck", "Sound"], name="site")
    sea = pd.DataFrame(record.sea, record.days.rename("time"), names)
    year = record.days[-1].year
    sea.loc[f"{year}-12-09", "Spiked"] = 31
    sea.loc[f"{year}-11-01" :, "Stuck"] = sea.loc[f"{year}-11-01", "Stuck"]
    sea.stack().rename("sst").to_csv(tmp_path / "sea.csv")
    region = regions.region(
        tmp_path / "store",
        physics={"source": "files", "paths": [str(tmp_path / "sea.csv")]},
        sites=[{"name": name, "limit_degc": 30} for name in names],
    )
    ingest(region, PHYSICS, regions.TODAY)
    for day in (date(year, 12, n) for n in (8, 9, 10)):
        judge_observations(plan_run(region, PHYSICS, day), day)

    events = read_journal(region).events.values()
    assert {event.kind for event in events} == {"stale"}
    stuck, spiked = (event.data for event in events if event.data.cause == "held back")
    assert spiked.summary.startswith(f"Spiked: suspect data are held back. 31.0 °C on 9 Dec {year}")
    assert f"on 8 Dec {year} will move no alert unless confirmed: it is stuck" in stuck.summary
