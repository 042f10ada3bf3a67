import numpy as np
import pandas as pd

from oceancast.alerts.rules.chlorophyll import monthly_observations
from oceancast.alerts.rules.summary import summarise
from oceancast.alerts.rules.water import SiteGroup, Water
from oceancast.config.alerting import Site
from oceancast.variables import COLOUR
from support import regions
from support.waters import judge_sites, summary

YEAR = [1, 1, 6, 6, 1, 1, 1, 1, 1, 1, 1, 1]  # it blooms every spring
FILES = {"source": "files", "paths": ["x"]}


def bay(values):
    months = pd.date_range("2010-01-01", periods=len(values), freq="MS")
    past = monthly_observations(months, np.array([values], "f4"), "")
    return summarise(SiteGroup([Site(name="Bay", chlorophyll=True)], [Water("MODIS")], past), 10)


def test_only_a_month_far_above_its_own_normal_warns_and_cloud_does_not_clear_it(tmp_path):
    sea, record, sent = regions.region(tmp_path, colour=FILES), YEAR * 6, []
    for value in (1.9, 1, 7, 6, 3, np.nan, 1.1):
        record = [*record, value]
        sent += judge_sites(sea, bay(record), chain=COLOUR)
    assert [(event.type, str(event.data.issued)) for event in sent] == [
        ("oceancast.chlorophyll.warning", "2016-05-01"),
        ("oceancast.chlorophyll.all_clear", "2016-07-01"),
    ]
    assert "3 mg/m³ in May 2016, 3.0 times the normal." in sent[0].data.summary
    assert all("not a harmful-bloom warning" in event.data.summary for event in sent)


def test_a_site_that_varies_a_lot_needs_more_and_later_months_change_no_threshold():
    record = list(10 ** np.random.default_rng(0).normal(0, 0.4, 240))
    (short,), (whole,) = bay(record[:200]), bay(record)
    np.testing.assert_array_equal(short.threshold[:201], whole.threshold[:201])
    assert (whole.threshold / whole.normal)[239] > 4


def test_one_chain_leaves_the_others_alerts_alone(tmp_path):
    sea = regions.region(tmp_path, colour=FILES, physics=FILES)
    assert len(judge_sites(sea, bay([*YEAR * 6, 5]), chain=COLOUR)) == 1
    assert [event.rule for event in judge_sites(sea, [summary("..mmmmm", "")])] == ["heatwave"]
    assert judge_sites(sea, bay([*YEAR * 6, 5]), chain=COLOUR) == []
