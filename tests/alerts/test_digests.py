from support import regions
from support.waters import CALM, judge_sites, summary

HOOKS = [
    {"url_env": "DAILY", "digest": "daily", "events": []},
    {"url_env": "WEEKLY", "digest": "weekly", "clients": "farms", "format": "slack"},
    {"url_env": "PROGRAM"},
]
SITES = [{"name": "Cove"}, {"name": "Bay"}, {"name": "Pens", "client": "farms"}]


def test_each_endpoint_gets_one_digest_a_period_of_its_own_sites_worst_first(tmp_path):
    physics = {"source": "files", "paths": ["x"]}
    sea, sent = regions.region(tmp_path, physics=physics, sites=SITES, webhooks=HOOKS), []
    for days in (5, 5, 6, 7, 8):  # from Saturday 25 January
        waters = ("." * days, "m" * days, "." * days)
        sites = [summary(CALM + w, "", **site) for w, site in zip(waters, SITES, strict=True)]
        sent += [event for event in judge_sites(sea, sites) if event.kind == "digest"]
    daily, weekly = ([e for e in sent if e.to == [hook.name]] for hook in sea.webhooks[:2])
    assert [event.data.issued.day for event in daily] == [25, 26, 27, 28]
    assert [event.data.issued.day for event in weekly] == [25, 27]
    assert len({event.id for event in sent}) == 6
    assert daily[0].data.summary.splitlines() == [
        "test: daily digest of 25 Jan 2020, 1 active alert.",
        (
            "Bay: warning, moderate marine heatwave. 11.5 °C on 25 Jan 2020, 1.5 above normal. "
            "Next 7 days: 10.5 to 10.5 °C."
        ),
        "Cove: no alert. 10.5 °C on 25 Jan 2020, 0.5 above normal. Next 7 days: 10.5 to 10.5 °C.",
    ]
    assert [line[:15] for line in weekly[0].data.lines] == ["Pens: no alert."]
