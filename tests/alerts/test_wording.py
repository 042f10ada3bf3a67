import json
import re
from dataclasses import replace

import pytest

from oceancast.alerts.delivery.forms import render
from oceancast.alerts.rules.state import TrackRecord
from oceancast.alerts.rules.water import Water
from oceancast.alerts.waters import cell_water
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
        "Bay: watch, water likely to reach 14 °C. 10.5 °C on 20 Jan 2020, 0.5 above normal. "
        "67% chance within 10 days, from about 23 Jan. High near 14.5 °C on 23 Jan. "
        "7 in 10 such watches came true. Source: a test, 7 km away. "
        f"https://example.org/sea/{site_page('Bay')}"
    )


def test_every_message_is_short_and_keeps_its_caveat_and_if_there_is_room_its_link(tmp_path):
    sea = regions.region(tmp_path, physics=FILES, simulated=True, public_url="https://sea.example")
    water = Water("modelled sea surface temperature", 12.0, "Surface only, not 5 m.")
    days, sent = "....." + "m?mmmm" + "s" * 13 + "x" * 3 + "." * 17 + "cc" + "." * 7, []
    names = "Bay", "Storm Bay North pens, lease 281", "L" * 100
    for end in range(3, len(days), 2):
        ahead = days[end : end + 12].replace("?", "m")
        sites = [summary(days[:end], ahead, name=name, water=water, **RULES) for name in names]
        sent += judge_sites(sea, sites, RECORDS)
    assert {(event.rule, event.kind) for event in sent} >= {
        (rule, kind) for rule in RECORDS for kind in ("watch", "warning", "all_clear")
    } | {("limit", "outlook"), ("coral", "update")}
    for event in sent:
        text, name = event.data.summary, event.data.site
        assert len(text) < 300
        assert text.startswith(f"SIMULATED. {name}: ")
        assert event.data.url == f"https://sea.example/{site_page(name)}"
        assert name == names[-1] or text.endswith(f"Surface only, not 5 m. {event.data.url}")
        assert not re.search("hindcast|trajector|ensemble|anomaly|nan|None", text)
        assert event.kind == "all_clear" or "in 10 such" in event.data.track_record


def test_an_update_says_which_way_it_goes(tmp_path):
    sea, days = regions.region(tmp_path, physics=FILES), "..sxssssss......"
    rules = {"limit_degc": [12, 14], "months": [7]}
    sent = [
        event.data.headline
        for end in range(2, len(days))
        for event in judge_sites(sea, [summary(days[:end], "", **rules)])
    ]
    assert sent == [
        "Bay: warning, water has reached 12 °C",
        "Bay: warning raised, water has reached 14 °C",
        "Bay: warning lowered to the 12 °C limit",
        "Bay: all clear, water back within limits",
    ]


def test_a_logger_is_told_that_the_track_record_is_the_seas(tmp_path):
    site = summary(CALM, "..x", limit_degc=14)
    sea = regions.region(tmp_path, physics=FILES)
    (watch,) = judge_sites(sea, [replace(site, sea=site)], RECORDS)
    assert "At the open sea's surface, 7 in 10 such watches came true." in watch.data.summary


def test_a_chat_keeps_the_link_a_link(tmp_path):
    sea = regions.region(tmp_path, physics=FILES, public_url="https://sea.example/a_b")
    (event,) = judge_sites(sea, [summary(CALM + "x", "", limit_degc=14)])
    slack, teams, discord = (json.loads(render(event, f)[0]) for f in ("slack", "teams", "discord"))
    url = f"https://sea.example/a_b/{site_page('Bay')}"
    assert slack["blocks"][1]["text"] == {"type": "mrkdwn", "text": f"<{url}|See the forecast>"}
    assert teams["attachments"][0]["content"]["actions"][0]["url"] == url
    assert discord["content"].endswith(f"km away.\n<{url}>")


@pytest.mark.parametrize(
    ("physics", "named"),
    [
        ({"source": "oisst"}, "satellite"),
        ({"source": "copernicus"}, "modelled"),
        (FILES | {"credit": "Harbour buoys"}, "Harbour buoys"),
    ],
)
def test_an_alert_calls_only_a_model_modelled(tmp_path, physics, named):
    sea = regions.region(tmp_path, physics=physics, bbox=(147, -45, 149, -42))
    (warning,) = judge_sites(sea, [summary(CALM + "x", "", limit_degc=14, water=cell_water(sea))])
    assert named in warning.data.summary.partition("Source: ")[2]
    assert ("model" in warning.data.summary) == (named == "modelled")
