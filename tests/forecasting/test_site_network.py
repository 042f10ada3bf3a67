from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from oceancast.alerts.outlooks import observed_sites
from oceancast.alerts.own_water import own_waters
from oceancast.forecasting.site_network import hold_contest
from oceancast.ingest.updating import ingest
from oceancast.model_store.site_network import KEY, last_contest
from oceancast.models.site import networks
from oceancast.storage.runs import plan_run
from oceancast.storage.store import state
from oceancast.variables import PHYSICS
from support import regions
from support.coasts import coast, weekly


def test_the_winner_serves_later_days_until_the_next_contest(tmp_path, monkeypatch):
    brief = replace(networks.SCHEDULE, steps=25, validate_every=25, learning_rate=0.03)
    monkeypatch.setattr(networks, "SCHEDULE", brief)
    monkeypatch.setattr("oceancast.ingest.gate.keep_docs", lambda *_: None)
    record = weekly(coast(years=4, sites=1, kept=0.3))
    for name, values in {"sst": record.sea, "temp": record.logger}.items():
        pd.DataFrame(values, record.days.rename("time"), [name]).to_csv(tmp_path / f"{name}.csv")
    region = regions.region(
        tmp_path / "store",
        physics={"source": "files", "paths": [f"{tmp_path}/sst.csv"]},
        sites=[{"name": "Pens", "logger": f"{tmp_path}/temp.csv"}],
    )
    ingest(region, PHYSICS, regions.TODAY)
    first, second = (plan_run(region, PHYSICS, date(2020, 12, day)) for day in (1, 2))

    def error(run):
        (summary,) = next(own_waters(run, observed_sites(run))).summaries(None, forecast=True)
        return summary.rmse[3]

    before = error(first)
    hold_contest(first)
    hold_contest(second)
    assert last_contest(region) == date(2020, 12, 1)
    assert error(first) == before
    assert error(second) < 0.9 * before

    state(region).write(KEY, b"damaged")
    assert error(second) == pytest.approx(before, rel=0.01)
