"""CSV that a spreadsheet opens as data, whatever the sites are called."""

import re

import pandas as pd

# Spreadsheets run a cell that starts like this as a formula, even a quoted one.
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def to_csv(table: pd.DataFrame, float_format: str | None = None, *, header: bool = True) -> str:
    """Write a table without its index. Text that would run as a formula gets a leading `'`."""
    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        safe[name] = table[name].map(_as_text)
    safe = safe.rename(columns=_as_text)
    return safe.to_csv(index=False, header=header, lineterminator="\r\n", float_format=float_format)


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
