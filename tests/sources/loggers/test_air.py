import numpy as np
import pandas as pd
import pytest

from oceancast.readers.readings import read_readings
from oceancast.sources.loggers.air import in_water


def water(days=40, every="30min"):
    times = pd.date_range(
        "2024-05-01", pd.Timestamp("2024-05-01") + pd.Timedelta(days=days), freq=every
    )
    hours = (times - times[0]) / pd.Timedelta(hours=1)
    return pd.Series(8 + 0.002 * hours + 0.3 * np.sin(hours / 2), times)


@pytest.mark.parametrize("every", ["10min", "1h", "6h"])
@pytest.mark.parametrize(("hours", "degc"), [(6, 11), (60, 21), (100, -1)])
def test_both_ends_are_cut_and_little_else(every, hours, degc):
    readings = water(every=every)
    away = pd.Timedelta(hours=hours)
    is_wet = (readings.index >= readings.index[0] + away) & (
        readings.index <= readings.index[-1] - away
    )
    kept = in_water(readings.where(is_wet, degc + 2 * (degc == 11)))
    assert kept.index.isin(readings.index[is_wet]).all()
    assert len(kept) >= is_wet.sum() - 2 * pd.Timedelta("1D") / pd.Timedelta(every)


def test_days_on_deck_at_about_the_waters_mean_are_told_by_their_daily_swing():
    readings = water()
    deck = readings.index < "2024-05-04"
    readings[deck] = 8 - 5 * np.sin(2 * np.pi * readings.index[deck].hour / 24)
    assert "2024-05-03 12:00" < str(in_water(readings).index[0]) < "2024-05-04 06:00"


def test_water_alone_is_kept_whole_even_if_it_warms_by_degrees_in_its_last_days():
    readings = water()
    readings.iloc[-144:] += np.linspace(0, 6, 144)
    assert in_water(readings).equals(readings)


def test_a_real_upwelling_at_the_end_of_a_growing_file_is_kept(data):
    """The water falls by 3.3 degC in an hour on 2 August, after days of smaller jumps."""
    table = read_readings([data / "loggers/exports/hobo_10755220.csv"]).set_index("time")
    readings = table["temperature"]["2019-07-18":"2019-08-04"]
    assert in_water(readings).equals(readings)


def test_daily_values_are_left_to_the_gate():
    readings = water(every="1D")
    readings.iloc[-1] = 20
    assert in_water(readings).equals(readings)
