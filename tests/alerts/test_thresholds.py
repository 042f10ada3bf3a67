from datetime import date

import numpy as np
import pandas as pd
import pytest

from oceancast.alerts.outlooks import observed_summaries
from oceancast.ingest.updating import ingest
from oceancast.storage.runs import plan_run
from oceancast.variables import PHYSICS
from support import regions

DAYS = pd.date_range("2010-01-01", "2019-03-01", name="time")


@pytest.fixture(scope="module")
def bay(tmp_path_factory):
    """Summarise a sea that warms by 0.2 °C each New Year, with noise of 0.1 °C."""
    folder = tmp_path_factory.mktemp("warming")
    noise = np.random.default_rng(0).normal(0, 0.1, len(DAYS))
    pd.Series(15 + 0.2 * (DAYS.year - 2010) + noise, DAYS, name="sst").to_csv(folder / "sea.csv")
    physics = {"source": "files", "paths": [str(folder / "sea.csv")]}

    def region(**rules):
        return regions.region(folder, physics=physics, heatwaves=rules, sites=[{"name": "Bay"}])

    def summarise(day, **rules):
        (site,) = observed_summaries(plan_run(region(**rules), PHYSICS, day))
        return pd.DataFrame({"normal": site.normal, "threshold": site.threshold}, site.days)

    ingest(region(), PHYSICS, regions.TODAY)
    return summarise


def test_a_moving_baseline_follows_the_warming_and_new_year_revises_no_past_day(bay):
    july, february = date(2018, 7, 1), date(2019, 2, 28)
    before, after = (bay(day, moving_baseline_years=3) for day in (date(2018, 12, 31), february))
    assert after.normal[[july, february]].tolist() == pytest.approx([16.2, 16.4], abs=0.03)
    assert before.threshold[july] == after.threshold[july]
    assert bay(february, baseline=(2010, 2012)).normal[july] == pytest.approx(15.2, abs=0.03)


def test_a_higher_percentile_raises_the_threshold_alone(bay):
    usual, rare = (bay(date(2019, 2, 28), baseline=(2010, 2012), percentile=p) for p in (90, 99))
    assert (rare.threshold > usual.threshold).all()
    assert rare.normal.equals(usual.normal)
