import re

import pytest

from oceancast.alerts.rules.state import TrackRecord
from oceancast.alerts.rules.water import Water
from oceancast.names import site_page
from support import regions
from support.waters import CALM, judge_sites, summary

FILES = {"source": "files", "paths": ["x"]}
RECORDS = dict.fromkeys(("heatwave", "limit", "cold", "coral"), TrackRecord(20, 14, 70, 30, 15))
RULES = {"limit_degc": [12, 14], "cold_limit_degc": 0, "coral": True}


def test_a_watch_says_where_what_when_how_warm_and_how_sure(tmp_path):
    sea = regions.region(tmp_path, physics=FILES, public_url="https://example.org/sea/")
    (watch,) = judge_sites(sea, [summary(CALM, "..x", "..x", "", limit_degc=14)], RECORDS)
    assert watch.data.summary == (
        "Bay: watch, water of 14 °C or more likely. 10.5 °C on 20 Jan 2020, 0.5 above normal. "
        "67% chance within 10 days, from about 23 Jan. High of 14.5 °C due 23 Jan. "
        "7 in 10 past watches here came true. Source: a test, 7 km away. "
        f"https://example.org/sea/{site_page('Bay')}"
    )


@pytest.mark.parametrize("name", ["Bay", "Storm Bay North pens, lease 281"])
def test_every_message_is_short_and_keeps_its_link_and_its_caveat(tmp_path, name):
    sea = regions.region(tmp_path, physics=FILES, simulated=True, public_url="https://sea.example")
    water = Water("modelled sea surface temperature", 12.0, "Surface only, not 5 m.")
    days, sent = CALM + "m?mmmm" + "s" * 25 + "x" * 9 + "." * 25 + "cc" + CALM, []
    for end in range(5, len(days)):
        site = summary(
            days[:end], days[end : end + 12].replace("?", "m"), name=name, water=water, **RULES
        )
        sent += judge_sites(sea, [site], RECORDS)
    assert {(event.rule, event.kind) for event in sent} >= {
        (rule, kind) for rule in RECORDS for kind in ("watch", "warning", "all_clear")
    } | {("limit", "outlook"), ("coral", "update")}
    for event in sent:
        text = event.data.summary
        assert len(text) < 300
        assert text.startswith(f"SIMULATED. {name}: ")
        assert text.endswith(f"Surface only, not 5 m. https://sea.example/{site_page(name)}")
        assert not re.search("hindcast|trajector|ensemble|anomaly|nan|None", text)
        assert event.kind == "all_clear" or "in 10 past" in event.data.track_record
