"""Numbers as people type them. Columns come in as text, indexed by line number."""

import pandas as pd

from oceancast.errors import InputError

MISSING = (
    *("", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "nd", "no data", "missing"),
    *("-", "--", "---", ".", "?", "mm", "err"),  # NDBC writes MM, and aquaMeasure ERR
    *("#div/0!", "#num!", "#value!"),  # a spreadsheet's formula on a day with no readings
)
MINUS = "\N{MINUS SIGN}"
SPACERS = "' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
NUMBER = (
    rf"[-+{MINUS}]?(?:\d{{1,3}}(?:[.,{SPACERS}]\d{{3}})+|\d*)(?:[.,]\d+|\d*\.?)(?:[eE][-+]?\d+)?"
)


def is_missing(column: pd.Series) -> pd.Series:
    return column.str.lower().isin(MISSING)


def is_number(column: pd.Series) -> pd.Series:
    return column.str.fullmatch(NUMBER) & column.str.contains(r"\d")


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
        f"{cite(column)}, where the comma may mark decimals or thousands. "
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
        return column.astype("float64[pyarrow]").astype("float64")  # five times as fast as NumPy's
    except ValueError:
        odd = column[pd.to_numeric(column, errors="coerce").isna()]
        raise InputError(f"{cite(odd)}, which is not a number. Mend that cell.") from None


def describe_odd_cell(column: pd.Series) -> str:
    """Say why a column that should hold numbers was left as text."""
    text = column.dropna().astype(str)
    odd = text[~is_number(text) & ~is_missing(text)]
    return f"{cite(odd)}, which is not a number. Mend that cell, or leave it empty."


def cite(cells: pd.Series) -> str:
    return f"line {cells.index[0]} has {cells.iloc[0][:40]!r} under {cells.name!r}"
