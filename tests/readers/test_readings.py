"""A logger's readings, at their own times and depths."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.errors import InputError
from oceancast.readers.readings import daily_statistics, read_readings

UTC = pd.date_range("2021-04-02 13:00", periods=73, freq="h")  # Hobart's clocks go back on the 4th
LOCAL = UTC.tz_localize("UTC").tz_convert("Australia/Hobart")
WATER = 15 + np.arange(73) / 100


def table(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


EXPORTS = {
    "HOBOware": "Plot Title: pens\n"
    + table(
        **{
            "#": range(73),
            "Date Time, GMT-05:00": (UTC - pd.Timedelta("5h")).strftime("%m/%d/%Y %I:%M:%S %p"),
            "Temp, °F (LGR S/N: 1000001, SEN S/N: 1000001)": WATER * 1.8 + 32,
        }
    ).replace("04/0", "Apr/0"),
    "HOBOconnect": table(**{"Date-Time (AEST)": UTC + pd.Timedelta("10h"), "Temp (°C)": WATER}),
    "offsets": table(time=LOCAL, water_temp=WATER, air_temp=30.0),
    "the site's own clock": table(time=LOCAL.tz_localize(None), temperature=WATER),
    "ERDDAP": table(time=UTC.strftime("%FT%TZ"), sea_water_temperature=WATER),
    "a row for each quantity": table(
        **{
            "Date and Time (UTC)": [*UTC, *UTC],
            "Description": ["Temperature"] * 73 + ["Noise"] * 72 + ["Upload"],
            "Data": [*WATER, *WATER[1:] * 20, "a.vrl"],
            "Units": ["°C"] * 73 + ["mV"] * 73,
        }
    ),
    "before the clock was set": table(
        **{
            "Timestamp(UTC)": ["9s after startup (time not set)", *UTC],
            "Sensor": "aquaMeasure-1",
            "Temperature": [22.0, *WATER],
        }
    ),
}


@pytest.mark.parametrize("export", [*EXPORTS, "NetCDF"])
def test_a_day_is_the_site_s_own(tmp_path, export):
    path = tmp_path / ("pens.csv" if export in EXPORTS else "pens.nc")
    if export in EXPORTS:
        path.write_text(EXPORTS[export], encoding="cp1252")
    else:
        xr.Dataset({"TEMP": ("TIME", WATER)}, {"TIME": UTC}).to_netcdf(path)
    days = daily_statistics(read_readings([tmp_path], timezone="Australia/Hobart"))
    assert days["time"].dt.day.tolist() == [3, 4, 5]
    assert days["count"].tolist() == [24, 25, 24]
    np.testing.assert_allclose(days["mean"], [15.115, 15.36, 15.605])
    np.testing.assert_allclose(days["max"], [15.23, 15.48, 15.72])


@pytest.mark.parametrize("form", ["long", "wide"])
def test_every_depth_is_kept(tmp_path, form):
    long = table(time=[*UTC, *UTC], depth=[2] * 73 + [15] * 73, temp=[*WATER, *WATER - 4])
    wide = table(time=UTC, temp_2m=WATER, temp_15m=WATER - 4)
    (tmp_path / "string.csv").write_text(long if form == "long" else wide)
    means = read_readings([tmp_path]).groupby("depth")["temperature"].mean()
    assert means.to_dict() == pytest.approx({2: 15.36, 15: 11.36})


def test_two_thermometers_must_be_told_apart(tmp_path):
    (tmp_path / "a.csv").write_text(table(time=UTC, **{"Temp (in)": WATER, "Temp (out)": WATER}))
    with pytest.raises(InputError, match=r"Temp \(in\) or Temp \(out\)"):
        read_readings([tmp_path])


def test_a_daily_series_has_no_maximum(tmp_path):
    (tmp_path / "a.csv").write_text(table(date=pd.date_range("2020", periods=73), temp=WATER))
    days = daily_statistics(read_readings([tmp_path]))
    np.testing.assert_array_equal(days["mean"], WATER)
    assert days["max"].isna().all()


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("aquameasure_670364", 2104, 1.45),
        ("hobo_10755220", 3405, 12.243),
        ("hobo_connect_22058696", 424, 13.93),
        ("vemco_547109", 1545, 13.6),
    ],
)
def test_real_exports(data, name, count, first):
    water = read_readings([data / f"loggers/exports/{name}.csv"])["temperature"]
    assert (len(water), water[0]) == (count, first)
