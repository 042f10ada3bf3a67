"""Temperatures in, messages out."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oceancast.alerts.rules.replay import PastForecast, replay, site_subjects, track_record
from oceancast.config.alerting import Heatwaves
from support.waters import CALM, degrees, group, summary


def logs(days, *, foresight=False, **rules):
    """The forecast is either perfect, or always calm."""
    truth = np.nan_to_num(degrees(days + "." * 45), nan=10.5)
    site = group(days, **rules)
    futures = (truth[n + 1 : n + 46] if foresight else degrees("." * 45) for n in range(len(days)))
    forecasts = (
        PastForecast(day, future[None, None], future[None])
        for day, future in zip(site.observations.days.date, futures, strict=True)
    )
    return replay(site_subjects(site), forecasts, Heatwaves())


def messages(days, *, rule=None, outlooks=False, **options):
    changes = [c for log in logs(days, **options) for c in log.changes if rule in (None, log.rule)]
    return [change for change in changes if outlooks or change.kind != "outlook"]


def position(change):
    return change.alert.told.timetuple().tm_yday - 1


def timeline(days, **options):
    return [(change.kind, position(change)) for change in messages(days, **options)]


def test_one_id_from_watch_to_all_clear():
    days = CALM + "m" * 8 + "s" * 4 + CALM
    assert timeline(days, foresight=True) == [
        ("watch", 10),
        ("warning", 24),
        ("update", 28),
        ("all_clear", 36),
    ]
    log = messages(days, foresight=True)
    assert len({change.alert.id for change in log}) == 1
    record = track_record(logs(days, foresight=True))
    assert (record.watches, record.hits, record.days_of_warning) == (1, 1, 14)


def test_hovering_does_not_flap():
    assert [kind for kind, _ in timeline(CALM + "mmmmm..m.mmmmm...mmmmms.m" * 2)] == [
        "warning",
        "update",
    ]


def test_a_category_falls_only_when_the_forecast_agrees():
    lull = CALM + "s" * 5 + "m" * 30
    assert timeline(lull, foresight=True)[1:] == [("warning", 24), ("update", 52)]
    assert timeline(lull + "s", foresight=True)[1:] == [("warning", 24)]


def test_missing_days_never_clear_and_short_gaps_are_bridged():
    assert timeline(CALM + "m" * 5 + "?" * 60 + "." * 5) == [("warning", 24), ("all_clear", 89)]
    assert timeline(CALM + "mm??m") == [("warning", 24)]
    assert not messages(CALM + "mm????mm")


@pytest.mark.parametrize(
    ("rules", "first"),
    [({}, 24), ({"min_category": "strong"}, 30), ({"min_degc": 14}, 35), ({"months": [2]}, 31)],
)
def test_filters_delay_the_warning(rules, first):
    assert timeline(CALM + "m" * 10 + "s" * 5 + "x" * 5, **rules)[0] == ("warning", first)


def test_an_absolute_limit_has_alerts_of_its_own():
    log = messages(CALM + "x" + CALM, limit_degc=14)
    assert [(e.kind, e.alert.rule) for e in log] == [
        ("warning", "limit"),
        ("all_clear", "limit"),
    ]


def test_observed_days_count_towards_a_forecast_heatwave():
    (outlook,) = summary(CALM + "mmm", "ss", "s").outlooks
    assert outlook.chances.daily[:, :3].tolist() == [[0.5, 0.5, 0]] * 2 + [[0, 0, 0]] * 2


def test_a_site_that_reports_late_keeps_its_run_of_hot_days():
    (outlook,) = summary(CALM + "mmm?", "m").outlooks
    assert outlook.chances.within[0] == 1


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(".msx?"), st.integers(1, 9)), max_size=16), st.booleans())
def test_any_weather_gives_a_well_formed_log(spells, foresight):
    days = CALM + "".join(kind * length for kind, length in spells)
    lives = {}
    for change in messages(days, foresight=foresight):
        lives.setdefault(change.alert.id, []).append(change.kind)
        if change.kind == "all_clear":
            assert days[position(change)] == "."
    for number, life in enumerate(lives.values(), 1):
        ending = "(all_clear )" + "?" * (number == len(lives))
        assert re.fullmatch(f"(watch )?(warning (update )*)?{ending}", " ".join(life) + " ")


def steps(days, rule, **options):
    changes = messages(days, rule=rule, **options)
    return [(c.kind, position(c), c.alert.limit_degc or c.alert.level) for c in changes]


def test_several_limits_are_one_alert_that_steps_up_and_down():
    days, limits = CALM + "mmssxx" + "s" * 8 + CALM, [14, 11, 12]
    assert steps(days, "limit", limit_degc=limits) == [
        ("warning", 20, 11),
        ("update", 22, 12),
        ("update", 24, 14),
        ("update", 30, 12),
        ("all_clear", 38, 12),
    ]
    assert len({c.alert.id for c in messages(days, rule="limit", limit_degc=limits)}) == 1


def test_a_cold_limit_has_a_watch_and_steps_towards_the_coldest():
    assert steps(CALM + "ccf" + CALM, "cold", cold_limit_degc=[-1, -0.5], foresight=True) == [
        ("watch", 10, -0.5),
        ("warning", 20, -0.5),
        ("update", 22, -1),
        ("all_clear", 27, -1),
    ]


def test_coral_stress_rises_through_noaas_levels():
    """The MMM is 10.5, so each `s` adds two sevenths of a degree heating week."""
    assert steps(CALM + "s" * 30 + CALM, "coral", coral=True, foresight=True) == [
        ("watch", 10, 1),
        ("warning", 20, 1),
        ("update", 33, 2),
        ("update", 47, 3),
        ("all_clear", 60, 3),
    ]
    assert not steps(CALM + "s" * 30, "coral", coral=True, mmm_degc=12)


def test_a_higher_limit_that_becomes_likely_is_told_once_and_ahead():
    log = messages(
        CALM + "m" * 15 + "x", rule="limit", limit_degc=[11, 14], foresight=True, outlooks=True
    )
    assert [(c.kind, position(c), c.cause) for c in log] == [
        ("watch", 10, ""),
        ("warning", 20, ""),
        ("outlook", 25, "higher level"),
        ("update", 35, ""),
    ]


def test_a_standing_alert_is_never_silent_for_over_three_weeks():
    log = messages(CALM + "m" * 100, foresight=True, outlooks=True)
    assert [position(change) for change in log] == [10, 24, 45, 66, 87, 108]
