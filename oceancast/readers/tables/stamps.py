"""The time of each row of a table, from whichever columns give it."""

import re

import pandas as pd
import xarray as xr

from oceancast.errors import InputError
from oceancast.read_options import ReadOptions
from oceancast.readers import times, zones
from oceancast.readers.names import TIMES, YEARS, named, plain
from oceancast.readers.tables import cells, dates
from oceancast.readers.tables.text import ZONES

SPREADSHEET_EPOCH = "1899-12-30"
MONTHS = ("month", "mon", "mo", "mm", "mth", "mnth")
DAYS = ("day", "dd", "dy", "da", "dom", "day_of_month")
DAYS_OF_YEAR = ("doy", "day_of_year", "dayofyear", "yday", "jday", "julian_day", "julian")
CLOCKS = ("time", "hour", "hh", "hr", "hhmm", "hrmn")
OTHER_CLOCKS = re.compile(r"time_[a-z]{3,5}|(?:local|sample|obs\w*|reading|collection)_?time")
MINUTES = ("minute", "minutes", "mm", "mn", "min")


def take(table: pd.DataFrame, names: tuple[str, ...]) -> pd.Series | None:
    """Remove and return the column that has the first of these names."""
    heading = named(table, names)
    return None if heading is None else table.pop(heading)


def take_time(table: pd.DataFrame, options: ReadOptions) -> pd.Series:
    """Take the columns that say when out of the table, and return each row's stamp."""
    stated = table.pop(ZONES) if ZONES in table else pd.Series(None, table.index, str)
    headings, is_ndbc = set(map(str, table)), {"MM", "hh", "mm"} <= set(table)
    stamps = _take_date(table, options)
    if stamps.dt.normalize().equals(stamps):
        stamps = stamps + _take_clock(table)
    if options.timezone:
        units = table.attrs.get("units", {})
        clues = " ".join(
            f"{name} {units.get(name)}" for name in sorted(headings - set(map(str, table)))
        )
        zone = zones.IN_HEADING.search("UTC" if is_ndbc else clues.replace("_utc", "UTC"))
        stamps = zones.on_clock_of(
            options.timezone, stamps, stated.fillna(zone[0]) if zone else stated
        )
    return pd.Series(stamps.dt.as_unit("ns"))


def _take_date(table: pd.DataFrame, options: ReadOptions) -> pd.Series:
    dated = [str(name) for name in table if table[name].dtype.kind == "M"]
    usual = [name for name in dated if plain(name) in TIMES]
    if usual or len(dated) == 1:  # of a date and a stamp, the stamp says more
        return table.pop(max(usual or dated, key=lambda name: table[name].nunique()))
    if dated:
        raise InputError(f"{' and '.join(dated)} all hold dates. Name one of them time.")
    if {"y", "m", "d"} <= set(map(plain, table)):
        parts = {"y": "year", "m": "month", "d": "day"}
        table.columns = pd.Index([parts.get(plain(name), name) for name in table])
    if named(table, YEARS) and named(table, MONTHS + DAYS + DAYS_OF_YEAR):
        return _take_date_parts(table)
    column = take(table, (*sorted(TIMES, key=lambda name: name != "date"), "month"))
    if column is None:
        raise InputError(
            f"no column holds dates (it has {', '.join(table.columns)}). Add a time column."
        )
    column = column.dropna()
    if column.dtype.kind != "f":
        stamps = dates.parse_dates(column, options.date_format)
    elif " since " in (units := table.attrs["units"].get(column.name, "")):
        coded = xr.Variable("row", column.to_numpy(), {"units": units})
        stamps = pd.Series(times.decode_stamps(coded, column.name), column.index)
    elif column.between(15_000, 80_000).all() and not options.date_format:  # 1941 to 2119
        stamps = pd.to_datetime(column, unit="D", origin=SPREADSHEET_EPOCH).dt.round("s")
    else:
        stamps = _from_digits(column, options.date_format)
    return stamps.reindex(table.index)


def _from_digits(column: pd.Series, date_format: str | None) -> pd.Series:
    """Read 202001, 2020001, 20200101, 2020010112 or 202001011230, or else a count from 1970."""
    digits = column.map("{:.15g}".format).astype(str)
    forms = {6: "%Y%m", 7: "%Y%j", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
    if form := date_format or forms.get(digits.str.len().max()):
        stamps = pd.to_datetime(digits, format=form, errors="coerce")
        if stamps.dt.year.between(1800, 2250).all():
            return stamps
    for unit, least in (("s", 2e8), ("ms", 2e11)):
        if column.between(least, 25 * least).all():
            return pd.to_datetime(column * (1000 if unit == "s" else 1), unit="ms")
    return dates.parse_dates(digits)


def _take_date_parts(table: pd.DataFrame) -> pd.Series:
    year = dates.full_years(_numbers(take(table, YEARS), table))
    month, day, day_of_year = (take(table, names) for names in (MONTHS, DAYS, DAYS_OF_YEAR))
    if month is None or day is None:
        day, day_of_year = None, day if day_of_year is None else day_of_year
    if day is None and day_of_year is not None:
        count = _numbers(day_of_year, table)
        first = dates.assembled(year, 1, 1)
        stamps = first + pd.to_timedelta(count - (count.min() >= 1), unit="D").dt.round("s")
        stamps = stamps.where(stamps.dt.year == year)
    else:
        if month is not None and month.dtype.kind != "f":
            numbers = {name: n for n, name in enumerate(dates.MONTHS, 1)}
            month = month.str[:3].str.lower().map(numbers).astype(float)
        stamps = dates.assembled(year, _numbers(month, table), _numbers(day, table, 1))
    return pd.Series(stamps.where(stamps.dt.year.between(1678, 2261)))


def _take_clock(table: pd.DataFrame) -> pd.Series | pd.Timedelta:
    """Take the time of day, which is 13:30, 1330, a spreadsheet's 0.5625, or hours and minutes."""
    heading = named(table, (*CLOCKS, *filter(OTHER_CLOCKS.fullmatch, map(plain, table))))
    if heading is None or table[heading].dtype.kind == "M":
        return pd.Timedelta(0)
    clock = table.pop(heading)
    if clock.dtype.kind != "f":
        return dates.time_of_day(clock).fillna(pd.Timedelta(0))
    clock = clock.fillna(0)
    if clock.max() > 2400:  # it is something else, such as a count of seconds
        return pd.Timedelta(0)
    if clock.max() > 24:
        return dates.since_midnight(clock // 100, clock % 100)
    minutes = _numbers(take(table, MINUTES), table) if "time" not in plain(heading) else 0
    return dates.since_midnight(clock * (24 if clock.max() < 1 else 1), minutes)


def _numbers(column: pd.Series | None, table: pd.DataFrame, default: int = 0) -> pd.Series:
    if column is not None and column.dtype.kind != "f":
        raise InputError(cells.describe_odd_cell(column))
    return pd.Series(default, table.index) if column is None else column
