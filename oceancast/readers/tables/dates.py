"""Dates and times of day as people type them. Columns come in as text, indexed by line number."""

import logging
import re
import time
from contextlib import suppress

import numpy as np
import pandas as pd

from oceancast.errors import InputError
from oceancast.readers.tables.cells import cite

log = logging.getLogger(__name__)

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
YEAR_FIRST = r"^\d{4}(?:[-/.]\d{1,2}[-/.]\d{1,2}(?:[T ]|$)|[-/]\d\d$)"
THREE_NUMBERS = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)(?:[T, ].*)?$"
IN_WORDS = rf"^(?:[a-z]+,? )?(?:\d{{1,2}}[a-z.]*[-/ ]?)?(?:{'|'.join(MONTHS)})[a-z]*[-/., ]*\d"
DATE = f"{YEAR_FIRST}|{THREE_NUMBERS}|{IN_WORDS}"
CLOCK = (
    r"(?:^|[T,\s]+)(\d{1,2})[:h](\d\d)(?:(?::|min)(\d\d(?:\.\d+)?)s?)?(?:\s*([AaPp])\.?[Mm]\.?)?"
)
NORDIC_CLOCK = r"(\d \d\d?)\.(\d\d)(?:\.\d\d)?$"  # 31.01.2024 13.30
INNER_COMMA = re.compile(r"([a-z]\.? \d\d?(?=, \d{4})|\d(?=, \d\d?:\d\d)),")  # Jan 9, 2020, 13:30
OFFSET = r"(:\d\d(?:\.\d+)?(?: ?[AP]M)?) ?(Z|(?:UTC|GMT)?[-+]\d\d?:?(?:\d\d)?|[A-Z]{3,4})$"
REMEDY = "Write dates as YYYY-MM-DD, or give their --date-format, such as %d/%m/%Y."


def is_date(column: pd.Series) -> pd.Series:
    return column.str.match(f"(?i)(?:{DATE})")


def parse_dates(column: pd.Series, date_format: str | None = None) -> pd.Series:
    """Parse each stamp on its own clock: a day's mean belongs to its own date in any time zone."""
    text = column.str.replace(OFFSET, r"\1", regex=True)
    if date_format and re.search("%[HI]", date_format):
        return _in_range(_formatted(text, date_format), column)
    if not date_format:
        with suppress(ValueError):
            return _in_range(pd.to_datetime(text, format="ISO8601"), column)
    text = text.str.replace(NORDIC_CLOCK, r"\1:\2", regex=True)
    days = text.str.replace(CLOCK, "", regex=True)
    distinct = days.drop_duplicates()
    if date_format:
        parsed = _formatted(distinct, date_format)
    else:
        numeric = distinct.str.match(THREE_NUMBERS)
        parsed = pd.concat([_spelled(distinct[~numeric]), _three_numbers(distinct[numeric])])
    parsed = parsed.reindex(distinct.index).set_axis(distinct).reindex(days).set_axis(days.index)
    return _in_range(parsed + time_of_day(text).fillna(pd.Timedelta(0)), column)


def time_of_day(text: pd.Series) -> pd.Series:
    """Parse 13:30, 1:30:00 PM or 13h30min, wherever it stands in the cell."""
    clocks = text.fillna("").str.replace(f"^.*?({CLOCK}).*$", r"\1", regex=True)
    codes, distinct = pd.factorize(clocks)
    parts = pd.Series(distinct).str.extract(CLOCK)
    hours, minutes, seconds, half = (part for _, part in parts.items())
    hour = hours.astype(float)
    hour = hour.mask(half.notna(), hour % 12 + 12 * half.isin(["p", "P"]))
    spans = since_midnight(hour, minutes.astype(float) + seconds.astype(float).fillna(0) / 60)
    return spans.take(codes).set_axis(text.index)


def since_midnight(hours: pd.Series, minutes: pd.Series | float) -> pd.Series:
    """Add up a time of day. A reading at 24:00 closes its own day."""
    seconds = (3600 * hours + 60 * minutes).round()
    return pd.to_timedelta(seconds.mask(seconds == 86_400, 86_399), unit="s")


def full_years(years: pd.Series) -> pd.Series:
    """Give two-digit years the century that keeps the record together, and out of the future."""
    short = np.unique(years[years < 100]).astype(int)
    if not len(short):
        return years
    now = time.gmtime().tm_year + 1
    gaps = np.diff(short, append=short[0] + 100)
    last = now - (now - short[gaps.argmax()]) % 100 if gaps.max() > 1 else now - 1
    full = years.mask(years < 100, last - (last - years) % 100)
    log.info("Two-digit years are read as %d to %d", full.min(), full.max())
    return full


def _in_range(stamps: pd.Series, column: pd.Series) -> pd.Series:
    if (odd := ~stamps.dt.year.between(1678, 2261)).any():
        raise InputError(f"{cite(column[odd])}, which is not a date from 1678 to 2261. {REMEDY}")
    return pd.Series(stamps.dt.as_unit("ns"))


def assembled(year: pd.Series, month: pd.Series | int, day: pd.Series | int) -> pd.Series:
    return pd.to_datetime(pd.DataFrame({"year": year, "month": month, "day": day}), errors="coerce")


def _formatted(text: pd.Series, date_format: str) -> pd.Series:
    try:
        stamps = pd.to_datetime(text, format=date_format, errors="coerce")
    except ValueError as error:
        raise InputError(f"--date-format is wrong ({error}).") from None
    if "%y" not in date_format or stamps.hasnans:
        return stamps
    days = assembled(full_years(stamps.dt.year % 100), stamps.dt.month, stamps.dt.day)
    return pd.Series(days + (stamps - stamps.dt.normalize()))


def _spelled(text: pd.Series) -> pd.Series:
    """Parse dates that start with the year, or name the month. "Jan-20" is January 2020."""
    short = text[text.str.contains(r"\D\d\d$") & ~text.str.contains(r"\d{4}")]
    text = text.mask(
        text.index.isin(short.index),
        short.str[:-2] + full_years(short.str[-2:].astype(int)).astype(str),
    )
    stamps = pd.to_datetime(text, format="ISO8601", errors="coerce")
    rest = text[stamps.isna() & is_date(text)]
    return stamps.fillna(pd.to_datetime(rest, format="mixed", errors="coerce"))


def _three_numbers(text: pd.Series) -> pd.Series:
    """Parse three numbers, in the order that the column as a whole shows."""
    parts = text.str.extract(THREE_NUMBERS).astype(int)
    first, second, third = (part for _, part in parts.items())
    changes = parts.diff().iloc[1:].ne(0).sum()
    if third.max() <= 31 and changes[2] > max(changes[0], changes[1]):  # a year comes first
        dates = assembled(full_years(first), second, third)
        if changes[1] and dates.notna().all() and dates.diff().abs().median().days < 28:
            return dates
        if dates.notna().all() and len(dates) > 2:
            raise InputError(f"{cite(text)}, and no date tells which number is the year. {REMEDY}")
    year = full_years(third)
    month_first, day_first = assembled(year, first, second), assembled(year, second, first)
    if first.max() > 12 and second.max() > 12:
        raise InputError(
            f"{cite(text[first > 12])}, with the day first, but {cite(text[second > 12])}, with "
            "the month first. Write dates as YYYY-MM-DD."
        )
    if second.max() > 12:
        return month_first
    if first.max() > 12 or text.str.match(r"\d+\.").all() or first.eq(second).all():
        return day_first
    even = [dates for dates in (month_first, day_first) if _is_evenly_spaced(dates)]
    if len(even) != 1:
        raise InputError(
            f"{cite(text[first != second])}, and no date tells whether the day or the month comes "
            f"first. {REMEDY}"
        )
    return even[0]


def _is_evenly_spaced(dates: pd.Series) -> bool:
    gaps = dates.drop_duplicates().sort_values().diff().dropna()
    return bool(gaps.min() == gaps.max() or gaps.dt.days.between(28, 31).all())
