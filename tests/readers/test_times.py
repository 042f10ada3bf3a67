"""Each value lands on its own day or month."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.errors import InputError
from oceancast.forecasting.target import with_target
from oceancast.steps import Step, times_of
from support.records import CUBE, DAYS, SST, TABLE, assert_reads


def timed(values, units="days since 2004-02-10", bounds=None, **attrs):
    cube = CUBE.isel(time=slice(len(values)))
    if bounds is not None:
        cube, attrs = cube.assign(edges=(("time", "two"), bounds)), attrs | {"bounds": "edges"}
    return cube.assign_coords(time=("time", values, {"units": units, **attrs}))


STEPS = np.arange(40.0)
AXES = {
    "stamped at the end": timed(STEPS + 1, bounds=np.c_[STEPS, STEPS + 1]),
    "stamped at the start": timed(STEPS, bounds=np.c_[STEPS, STEPS + 1]),
    "bounds left from before": timed(STEPS, bounds=np.c_[STEPS, STEPS + 1] + 900),
    "a zone in the units": timed(24 * STEPS + 2, "hours since 2004-02-10 00:00:00 +10:00"),
    "from the year 1": timed(STEPS + 731622, "days since 1-1-1 00:00:0.0"),
    "all_leap": timed(STEPS, calendar="all_leap"),
}


@pytest.mark.parametrize("axis", AXES)
def test_a_time_axis(read, axis):
    assert_reads(read(AXES[axis]), CUBE.sst)


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
def test_a_monthly_mean_stamped_on_the_next_first(read, calendar):
    edges = np.arange(4) * 30 if calendar == "360_day" else np.array([0, 31, 59, 90])
    bounds = np.c_[edges[:-1], edges[1:]]
    cube = timed(edges[1:], "days since 2001-01-01", bounds, calendar=calendar)
    months = pd.date_range("2001", periods=3, freq="MS")
    assert_reads(read(cube), CUBE.sst[:3], months)
    assert_reads(read(*(cube.isel(time=[n]) for n in range(3))), CUBE.sst[:3], months)


def test_a_year_of_365_days_has_no_hole_on_29_february(read):
    expected = np.insert(SST, 19, (SST[18] + SST[19]) / 2)
    field = read(timed(STEPS, calendar="noleap"))
    assert_reads(field[:, 0, 0], expected, pd.date_range(DAYS[0], periods=41))


@pytest.mark.parametrize(
    ("cube", "message"),
    [
        (timed(STEPS, calendar="360_day"), "calendar is 360_day"),
        (timed(STEPS, "days since 0101-01-01", calendar="noleap"), "from 0101 to 0101"),
        (timed(STEPS, "days since 2300-01-01"), "from 2300 to 2300"),
    ],
)
def test_dates_that_cannot_be_real(read, cube, message):
    with pytest.raises(InputError, match=message):
        read(cube)


COLUMNS = [
    {"yr": "%Y", "mo": "%m", "dy": "%d", "hr": "%H"},
    {"YY": "%y", "MM": "%m", "DD": "%d", "hh": "%H", "mm": "%M"},
    {"Year": "%Y", "Month": "%B", "Day": "%d", "Hour": "%H"},
    {"year": "%Y", "doy": "%j", "hhmm": "%H%M"},
    {"Date": "%d/%m/%Y", "Time": "%I:%M %p"},
    {"date": "%Y%m%d", "time": "%H%M"},
    {"date": "%F", "datetime": "%F %T"},
    {"SampleDate": "%F", "SampleTime": "%T"},
    {"time": "%d.%m.%Y %H.%M"},
    {"time": "%Y%m%d%H"},
    {"time": "%FT%T+10:00"},
    {"time": "%y/%m/%d %H:%M"},
    {"time": "%d-%b-%y %H:%M"},
    {"time": "%m/%d/%y %Hh%Mmin%Ss"},
]


@pytest.mark.parametrize("columns", COLUMNS, ids=str)
def test_a_time_as_typed(read, columns):
    stamps = pd.date_range(DAYS[0] + pd.Timedelta("1h"), periods=80, freq="12h")
    table = pd.DataFrame({name: stamps.strftime(form) for name, form in columns.items()})
    assert_reads(read(table.assign(sst=np.c_[SST - 1, SST + 1].ravel())), SST)


def test_hour_24_closes_its_own_day(read):
    table = pd.concat([TABLE.assign(hour=12, sst=SST - 1), TABLE.assign(hour=24, sst=SST + 1)])
    assert_reads(read(table), SST)


def test_a_time_zone_moves_readings_and_not_daily_values(read):
    stamps = pd.date_range(DAYS[0] - pd.Timedelta("9h"), periods=80, freq="12h", tz="UTC")
    table = pd.DataFrame({"time": stamps, "sst": np.repeat(SST, 2)})
    assert_reads(read(table, timezone="Asia/Tokyo"), SST)
    assert_reads(read(TABLE.assign(date=DAYS.tz_localize("UTC")), timezone="America/Halifax"), SST)


@pytest.mark.parametrize("first", ["1921", "1961", "1990"])
@pytest.mark.parametrize("form", ["%d/%m/%y", "%b-%y"])
def test_two_digit_years_stay_together_and_in_the_past(read, first, form):
    months = pd.date_range(first, periods=400, freq="MS")
    field = read(pd.DataFrame({"date": months.strftime(form), "sst": 15}))
    assert times_of(field).equals(months)


def test_a_date_format_settles_the_order(read):
    text = "date,sst\n01/02/20,15\n03/02/20,16\n04/02/20,17\n"
    with pytest.raises(InputError, match="--date-format"):
        read(text)
    assert times_of(read(text, date_format="%d/%m/%y")).day.tolist() == [1, 3, 4]


def test_a_date_format_may_give_the_clock(read):
    table = pd.concat(
        [TABLE.assign(date=DAYS.strftime(f"%d%b%y:{12 + n}"), sst=SST + n) for n in (-1, 1)]
    )
    assert_reads(read(table, date_format="%d%b%y:%H"), SST)


@pytest.mark.parametrize(("every", "message"), [("7D", "7 days"), ("8D", "8 days"), ("YS", "12 m")])
def test_only_days_and_months_are_forecast(every, message):
    times = pd.date_range("2001", periods=30, freq=every)
    with pytest.raises(InputError, match=message):
        Step.of(times)
    record = xr.Dataset({"sst": (("time", "site"), np.ones((30, 1)))}, {"time": times})
    with pytest.raises(InputError, match=message):
        with_target(record.reindex(time=pd.date_range(times[0], times[-1])), "sst")
