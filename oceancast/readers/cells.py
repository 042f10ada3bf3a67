"""Numbers and dates as people type them. Columns come in as text, indexed by line number."""

from contextlib import suppress

import numpy as np
import pandas as pd

from oceancast.errors import InputError

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "nd", "missing", "-", "--", ".", "?")
MINUS = "\N{MINUS SIGN}"
SPACERS = "' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
NUMBER = (
    rf"[-+{MINUS}]?(?:\d{{1,3}}(?:[.,{SPACERS}]\d{{3}})+|\d*)(?:[.,]\d+|\d*\.?)(?:[eE][-+]?\d+)?"
)

MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
YEAR_FIRST = r"^\d{4}(?:[-/.]\d{1,2}[-/.]\d{1,2}(?:[T ]|$)|[-/]\d\d$)"
YEAR_LAST = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)((?:[T, ].*)?)$"
IN_WORDS = rf"^(?:[a-z]+,? )?(?:\d{{1,2}}[a-z.]*[-/ ]?)?{MONTH_NAME}[-/., ]*\d"
DATE = f"{YEAR_FIRST}|{YEAR_LAST}|{IN_WORDS}"


def is_missing(column: pd.Series) -> pd.Series:
    return column.str.lower().isin(MISSING)


def is_number(column: pd.Series) -> pd.Series:
    return column.str.fullmatch(NUMBER) & column.str.contains(r"\d")


def is_date(column: pd.Series) -> pd.Series:
    return column.str.match(f"(?i)(?:{DATE})")


def decimal_mark(columns: list[pd.Series], separator: str) -> str:
    """Tell 1,234 (a thousand and more) from 1,234 (one and a bit) by the table's other numbers."""
    with_commas = [column[column.str.contains(",", regex=False)] for column in columns]
    if not any(len(column) for column in with_commas):
        return "."
    for mark, other in (",.", ".,"):
        only_decimal = (
            rf"[{mark}](?:\d{{1,2}}|\d{{4,}})(?:[eE]|$)|(?:^\D?0?|\d{{4}})[{mark}]\d"
            rf"|[{other}{SPACERS}]\d{{3}}[{mark}]\d|[{other}]\d{{3}}[{other}]"
        )
        if any(column.str.contains(only_decimal).any() for column in columns):
            return mark
    if separator == ";":
        return ","
    column = next(column for column in with_commas if len(column))
    raise InputError(
        f"{_cite(column)}, where the comma may mark decimals or thousands. "
        "Save the numbers with a decimal point and no thousands separator."
    )


def parse_numbers(column: pd.Series, mark: str) -> pd.Series:
    """Parse exactly, so that a table gives the very floats that were written to it."""
    if column.str.contains(f"[,{MINUS}{SPACERS}]").any() or mark == ",":
        grouping = "." if mark == "," else ","
        grouped = column.str.match(rf"\D?[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+(?:[{mark}]|$)")
        if mark == "," and not column.str.contains(",").any():
            grouped[:] = bool(grouped.all())  # else this column keeps decimal points among commas
        column = column.mask(grouped, column.str.replace(grouping, ""))
        column = column.str.replace(f"[{SPACERS}]", "", regex=True)
        column = column.str.replace(MINUS, "-").str.replace(",", ".")
    try:
        return column.astype("float64")
    except ValueError:
        odd = column[pd.to_numeric(column, errors="coerce").isna()]
        raise InputError(f"{_cite(odd)}, which is not a number. Mend that cell.") from None


def parse_dates(column: pd.Series) -> pd.Series:
    """Keep each stamp as written: a day's mean belongs to its own date in any time zone."""
    text = column.str.replace(
        r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?)$", r"\1", regex=True
    )
    with suppress(ValueError):
        return pd.to_datetime(text, format="ISO8601").dt.as_unit("ns")
    year_last = text.str.match(YEAR_LAST)
    parts = [_stamps(text[~year_last]), _year_last(text[year_last])]
    dates = pd.concat(parts).reindex(column.index)
    if dates.isna().any():
        raise InputError(f"{_cite(column[dates.isna()])}, which is not a date. Write YYYY-MM-DD.")
    return pd.Series(dates)


def _stamps(text: pd.Series) -> pd.Series:
    stamps = pd.to_datetime(text, format="ISO8601", errors="coerce")
    # "Jan-20" is January 2020 to a spreadsheet, and the 20th of January to other parsers.
    stamps = stamps.fillna(pd.to_datetime(text[stamps.isna()], format="%b-%y", errors="coerce"))
    rest = text[stamps.isna() & is_date(text)]
    stamps = stamps.fillna(pd.to_datetime(rest, format="mixed", errors="coerce"))
    return stamps.where(stamps.dt.year.between(1700, 2250)).dt.as_unit("ns")


def _year_last(text: pd.Series) -> pd.Series:
    parts = text.str.extract(YEAR_LAST)
    short = parts[2].str.len() == 2
    year = parts[2].mask(short, np.where(parts[2] < "69", "20", "19") + parts[2])
    clock = parts[3].str.replace(r"^[T, ]+", " ", regex=True)

    def reading(month: int, day: int) -> pd.Series:
        return _stamps(year + "-" + parts[month] + "-" + parts[day] + clock)

    day_first, month_first = (parts[place].astype(int).gt(12) for place in (0, 1))
    if day_first.any() and month_first.any():
        raise InputError(
            f"{_cite(text[day_first])}, with the day first, but {_cite(text[month_first])}, with "
            "the month first. Write dates as YYYY-MM-DD."
        )
    if month_first.any():
        return reading(0, 1)
    if day_first.any() or text.str.match(r"\d+\.").all() or parts[0].eq(parts[1]).all():
        return reading(1, 0)
    even = [dates for dates in (reading(0, 1), reading(1, 0)) if _is_evenly_spaced(dates)]
    if len(even) != 1:
        raise InputError(
            f"{_cite(text[parts[0] != parts[1]])}, and no date tells whether the day or the month "
            "comes first. Write dates as YYYY-MM-DD."
        )
    return even[0]


def _is_evenly_spaced(dates: pd.Series) -> bool:
    gaps = dates.drop_duplicates().sort_values().diff().dropna()
    return bool(gaps.min() == gaps.max() or gaps.dt.days.between(28, 31).all())


def describe_odd_cell(column: pd.Series) -> str:
    """Say why a column that should hold numbers was left as text."""
    text = column.dropna().astype(str)
    odd = text[~is_number(text) & ~is_missing(text)]
    return f"{_cite(odd)}, which is not a number. Mend that cell, or leave it empty."


def _cite(cells: pd.Series) -> str:
    return f"line {cells.index[0]} has {cells.iloc[0][:40]!r} under {cells.name!r}"
