"""Summaries in, events out, through the journal."""

import pytest

from oceancast.alerts.active import active_alerts
from oceancast.alerts.delivery.forms import cloudevent
from oceancast.alerts.judging import withdraw_alert
from oceancast.alerts.rules.water import Water
from support import regions
from support.waters import CALM, judge_sites, summary


@pytest.fixture
def sea(tmp_path):
    return regions.region(tmp_path, physics={"source": "files", "paths": ["x"]})


@pytest.fixture
def cycle(sea):
    """Judge one site, and return the new events."""

    def judge(days, *futures, **options):
        return judge_sites(sea, [summary(days, *futures, **options)])

    return judge


def kinds(events):
    return [(event.kind, f"{event.data.issued:%m-%d}") for event in events]


def test_a_site_that_reports_a_day_behind_is_judged_at_its_own_last_day(cycle):
    assert cycle(CALM + "?", "", limit_degc=14) == []
    assert kinds(cycle(CALM + "x?", "", limit_degc=14)) == [("warning", "01-21")]
    assert cycle(CALM + "x??", "", limit_degc=14) == []


def test_a_limit_passed_on_the_first_of_two_days_warns(cycle):
    cycle(CALM, "", limit_degc=14)
    (warning,) = cycle(CALM + "x.", "", limit_degc=14)
    assert (str(warning.data.issued), warning.data.temperature_degc) == ("2020-01-21", 14.5)
    assert "Latest: 10.5 °C on 22 Jan." in warning.data.summary
    assert cycle(CALM + "x.", "", limit_degc=14) == []


def test_a_day_that_arrives_after_the_next_one_is_judged(cycle):
    cycle(CALM, "", limit_degc=14)
    cycle(CALM + "?.", "", limit_degc=14)
    assert kinds(cycle(CALM + "x..", "", limit_degc=14)) == [("warning", "01-21")]


def test_steps_up_that_arrive_together_are_one_message_and_a_new_site_has_no_past(cycle):
    assert cycle("xxxxx" + CALM, "") == []
    (warning,) = cycle("xxxxx" + CALM + "mmmmmsx", "")
    assert (warning.kind, warning.data.category) == ("warning", "Extreme")


def test_without_a_forecast_warnings_go_out_and_nothing_is_ruled_out(cycle):
    (warning,) = cycle(CALM + "mmmmm")
    assert (warning.kind, warning.data.probability) == ("warning", None)
    assert "no forecast" in warning.data.summary
    assert cycle(CALM + "mmmmm.....") == []
    assert kinds(cycle(CALM + "mmmmm.....", "")) == [("all_clear", "01-30")]


@pytest.mark.parametrize("revised", ["?", "", "?.", ".", "?" * 9])
def test_a_warning_whose_value_has_gone_is_withdrawn(cycle, revised):
    cycle(CALM + "x", "", limit_degc=14)
    (withdrawn,) = [e for e in cycle(CALM + revised, "", limit_degc=14) if e.kind != "stale"]
    assert withdrawn.kind == "withdrawn"
    assert "the data were revised" in withdrawn.data.summary


def test_a_category_whose_value_has_gone_steps_back_at_once(cycle):
    cycle(CALM + "mmmmmx", "")
    (update,) = cycle(CALM + "mmmmm?m", "")
    assert (update.kind, update.data.category) == ("update", "Moderate")
    assert update.data.headline == "Bay: warning corrected to moderate marine heatwave"


def test_a_revision_that_only_delays_the_fifth_day_leaves_the_warning(cycle):
    cycle(CALM + "mmmmm", "")
    assert cycle(CALM + ".mmmm", "") == []
    assert kinds(cycle(CALM + ".mmm?", "")) == [("withdrawn", "01-24")]


def test_a_new_baseline_withdraws_and_does_not_clear(cycle):
    cycle(CALM + "mmmmm", "")
    (withdrawn,) = cycle(CALM + "mmmmm", "", normal=12.0)
    assert "the settings changed" in withdrawn.data.summary


@pytest.mark.parametrize(("limit", "then"), [(20, []), (13, ["13"])])
def test_a_withdrawal_names_the_limit_that_was_sent(cycle, limit, then):
    cycle(CALM + "x", "", limit_degc=14)
    withdrawn, *anew = cycle(CALM + "x", "", limit_degc=limit)
    assert withdrawn.kind == "withdrawn"
    assert "14 °C" in withdrawn.data.headline
    assert [limit for event in anew for limit in then if limit in event.data.headline] == then


def test_an_alert_withdrawn_by_hand_returns_only_with_a_later_day(sea, cycle):
    (warning,) = cycle(CALM + "x", "", limit_degc=14)
    withdraw_alert(sea, warning.data.alert_id)
    assert cycle(CALM + "x", "", limit_degc=14) == []
    assert kinds(cycle(CALM + "xx", "", limit_degc=14)) == [("warning", "01-22")]


def test_an_active_alert_shows_todays_state(sea, cycle):
    cycle(CALM + "sssss", "")
    assert cycle(CALM + "sssssm", "") == []
    (standing,) = active_alerts(sea)
    assert "26 Jan" in standing.summary
    assert "11.5 °C" in standing.summary


def test_a_sites_alerts_tell_one_story(cycle):
    futures = ["sxxs" + "s" * days for days in (2, 8, 30)]
    heatwave, limit = cycle(CALM + "sssss", *futures, limit_degc=12)
    for event in (heatwave, limit):
        assert (event.data.peak_degc, str(event.data.peak)) == (14.5, "2020-01-27")
        assert event.data.days_ahead == 12  # on the 13th, two of three futures have ended
        assert "t least 60% likely each day until 6 Feb." in event.data.summary
        assert event.data.category == "Strong"
        assert "Source: a test, 7 km away." in event.data.summary


def test_a_rule_that_nothing_would_judge_is_refused(tmp_path):
    colour, sites = {"source": "files", "paths": ["x"]}, [{"name": "Bay", "limit_degc": 20}]
    with pytest.raises(ValueError, match="limit_degc, which needs daily sea temperature"):
        regions.region(tmp_path, colour=colour, sites=sites)


def test_a_bad_value_that_raised_a_warning_a_step_takes_that_step_back(cycle):
    past = CALM + "x" + "s" * 12
    for end in range(21, len(past) + 1):
        cycle(past[:end], "s" * 10, limit_degc=[12, 14])
    assert [e.data.limit_degc for e in cycle(past + "x", "", limit_degc=[12, 14])] == [14]
    assert [e.data.limit_degc for e in cycle(past + "?", "", limit_degc=[12, 14])] == [12]


def test_adding_a_limit_keeps_the_alert_and_its_id(sea, cycle):
    (warning,) = cycle(CALM + "s", "", limit_degc=12)
    assert cycle(CALM + "s", "", limit_degc=[11, 12, 14]) == []
    (update,) = cycle(CALM + "sx", "", limit_degc=[11, 12, 14])
    assert (update.data.alert_id, update.data.limit_degc) == (warning.data.alert_id, 14)


def test_a_warmer_forecast_is_told_but_a_later_change_follows_the_warning(cycle):
    (warning,) = cycle(CALM + "m", "m", limit_degc=11)
    (outlook,) = cycle(CALM + "mm", "x", limit_degc=11)
    assert outlook.data.headline == "Bay: warmer forecast, water has reached 11 °C"
    assert cycle(CALM + "mm.", "x", limit_degc=11) == []
    (clear,) = cycle(CALM + "mm.....", "", limit_degc=11)
    assert clear.follows[0] == outlook.follows[0] == warning.id


def test_a_dead_logger_is_told_once_and_its_forecast_still_raises_a_watch(cycle):
    options = {"limit_degc": 14, "water": Water("your logger at 5 m", is_logged=True)}
    cycle(CALM, "", **options)
    (notice,) = cycle(CALM + "?" * 6, "", **options)
    assert notice.data.headline == "Bay: no reading from its logger since 20 Jan 2020"
    assert kinds(cycle(CALM + "?" * 7, "..x", **options)) == [("watch", "01-27")]
    assert cycle(CALM + "?" * 8, "", **options) == []
    assert kinds(cycle(CALM + "?" * 10, "", **options)) == [("all_clear", "01-30")]


def test_events_keep_every_field_that_release_one_promised(sea, cycle):
    shared = "region simulated headline summary alert_id site rule issued category probability"
    more = "onset peak peak_degc days_ahead temperature_degc anomaly_degc distance_km area_share"
    (warning,) = cycle(CALM + "x", "", limit_degc=14)
    (withdrawn,) = cycle(CALM + ".", "", limit_degc=14)
    for event, fields in ((warning, f"{shared} {more} gap_bridged"), (withdrawn, shared)):
        sent = cloudevent(event)
        assert sent["type"] == f"oceancast.heatwave.{event.kind}"
        assert sent["data"].keys() >= set(fields.split())
