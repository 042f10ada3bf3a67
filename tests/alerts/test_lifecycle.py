"""Temperatures in, messages out. The mean is 10 and the threshold 11, so 12 is Strong."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from oceancast.alerts.lifecycle import advance
from oceancast.alerts.outlook import chances
from oceancast.alerts.replay import replay, track_record
from oceancast.alerts.survey import Curves, Subject, Survey
from oceancast.alerts.wording import details, headline
from oceancast.config.alerting import Heatwaves, Site

CURVES = Curves(np.full((1, 366), 10.0), np.full((1, 366), 11.0))
DEGREES = {".": 10.5, "m": 11.5, "s": 12.5, "x": 14.5, "?": np.nan}
CALM = "." * 20


def series(days):
    times = pd.date_range("2020-01-01", periods=len(days))
    return xr.DataArray([[DEGREES[day]] for day in days], {"time": times}, ("time", "cell"))


def messages(days, *, foresight=False, **rules):
    """The forecast is either perfect, or always calm."""
    truth = np.nan_to_num(series(days + "." * 45).values, nan=10.5)
    forecasts = (
        xr.DataArray(
            truth[None, n + 1 : n + 46] if foresight else np.full((1, 45, 1), 10.5),
            {"forecast_reference_time": time},
        )
        for n, time in enumerate(series(days).indexes["time"])
    )
    return list(
        replay(
            series(days),
            forecasts,
            CURVES,
            [Subject(Site(name="Bay", **rules), 0, 7.0)],
            Heatwaves(),
        )
    )


def timeline(days, **options):
    return [
        (e.change.kind, e.outlook.issued.timetuple().tm_yday - 1) for e in messages(days, **options)
    ]


def outlook(days, curves=CURVES):
    survey = Survey(series(days), curves, [Subject(Site(name="Bay"), 0)], Heatwaves())
    issued = series(days).indexes["time"][-1]
    return next(survey.outlooks(issued, survey.grade(issued, np.full((1, 45, 1), 10.5))))


def test_one_id_from_watch_to_all_clear():
    days = CALM + "m" * 8 + "s" * 4 + CALM
    assert timeline(days, foresight=True) == [
        ("watch", 10),
        ("warning", 24),
        ("update", 28),
        ("all_clear", 36),
    ]
    log = messages(days, foresight=True)
    assert len({entry.change.alert.id for entry in log}) == 1
    record = track_record(log)
    assert (record.watches, record.hits, record.days_of_warning) == (1, 1, 14)

    watch, *_, clear = log
    assert headline(watch.change, watch.outlook, "sea") == "Watch: marine heatwave likely at Bay"
    said = details(watch.change, watch.outlook, None, 10)
    assert (
        "Likely start: 21 Jan 2020; it would last about 12 days and peak near 12.5 °C around 29 Jan"
        in said
    )
    assert said.endswith("model surface temperature, 7 km from the site.")
    assert "from 21 Jan 2020 to 1 Feb 2020, and reached 12.5" in details(
        clear.change, clear.outlook, None, 10
    )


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
    (warning,) = messages(CALM + "mm??m")
    assert "interpolated" in details(warning.change, warning.outlook, None, 10)
    assert not messages(CALM + "mm????mm")


@pytest.mark.parametrize(
    ("rules", "first"),
    [({}, 24), ({"min_category": "strong"}, 30), ({"min_degc": 14}, 35), ({"months": [2]}, 31)],
)
def test_filters_delay_the_warning(rules, first):
    assert timeline(CALM + "m" * 10 + "s" * 5 + "x" * 5, **rules)[0] == ("warning", first)


def test_an_absolute_limit_has_alerts_of_its_own():
    log = messages(CALM + "x" + CALM, limit_degc=14)
    assert [(e.change.kind, e.change.alert.rule) for e in log] == [
        ("warning", "limit"),
        ("all_clear", "limit"),
    ]


def test_revised_data_or_settings_withdraw_and_do_not_clear():
    alert, _ = advance(None, outlook(CALM + "mmmmm"), 0.6)
    assert advance(alert, outlook(CALM + "mmmmm"), 0.6)[1] == []
    (revised,) = advance(alert, outlook(CALM + "mm...."), 0.6)[1]
    assert (revised.kind, revised.cause) == ("withdrawn", "the data were revised")
    (moved,) = advance(
        alert, outlook(CALM + "mmmmm", Curves(CURVES.mean + 2, CURVES.threshold + 2, "new")), 0.6
    )[1]
    assert (moved.kind, moved.cause) == ("withdrawn", "the settings changed")


def test_observed_days_count_towards_a_forecast_heatwave():
    survey = Survey(series(CALM + "mmm"), CURVES, [], Heatwaves())
    paths = series("ss" + "." * 43 + "s" + "." * 44).values.reshape(2, 45, 1)
    by_category = chances(survey.grade(pd.Timestamp("2020-01-23"), paths))
    assert by_category[:, 0, :3].tolist() == [[0, 0, 0], [0.5, 0.5, 0], [0, 0, 0], [0, 0, 0]]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(".msx?"), st.integers(1, 9)), max_size=16), st.booleans())
def test_any_weather_gives_a_well_formed_log(spells, foresight):
    days = CALM + "".join(kind * length for kind, length in spells)
    lives = {}
    for entry in messages(days, foresight=foresight):
        lives.setdefault(entry.change.alert.id, []).append(entry.change.kind)
        if entry.change.kind == "all_clear":
            assert days[entry.outlook.issued.timetuple().tm_yday - 1] == "."
    for number, life in enumerate(lives.values(), 1):
        ending = "(all_clear )" + "?" * (number == len(lives))
        assert re.fullmatch(f"(watch )?(warning (update )*)?{ending}", " ".join(life) + " ")
