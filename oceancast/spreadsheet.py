"""CSV that a spreadsheet opens as data, whatever the sites are called."""

import io
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

# Spreadsheets run a cell that starts like this as a formula, even a quoted one.
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def to_csv(table: pd.DataFrame, *, header: bool = True) -> bytes:
    """Write a table without its index. Text that would run as a formula gets a leading `'`."""
    return (_header(table) if header else b"") + _rows(table)


def to_csv_parts(table: pd.DataFrame, rows: int) -> list[bytes]:
    """Write each run of so many rows as a file of its own, by cutting up the whole."""
    header, whole = _header(table), _rows(table)
    quotes, breaks = (np.flatnonzero(np.frombuffer(whole, "u1") == ord(x)) for x in '"\n')
    ends = breaks[quotes.searchsorted(breaks) % 2 == 0] + 1  # one inside quotes ends no row
    cuts = [0, *ends[rows - 1 : -1 : rows].tolist(), len(whole)]
    return [header + whole[first:end] for first, end in pairwise(cuts) if end]


def _header(table: pd.DataFrame) -> bytes:
    return table[:0].rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n").encode()


def _rows(table: pd.DataFrame) -> bytes:
    """Arrow formats numbers ten times as fast as pandas does."""
    cells = pa.table({str(n): _cells(column) for n, (_, column) in enumerate(table.items())})
    content = io.BytesIO()
    csv.write_csv(cells, content, csv.WriteOptions(include_header=False, eol="\r\n"))
    return content.getvalue()


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind == "M":
        whole = column.dropna()
        if whole.eq(whole.dt.normalize()).all():
            return pa.array(column).cast(pa.date32())
        return pa.array(column.astype(str))
    if column.dtype.kind in "biuf":
        return pa.array(column)
    codes, values = pd.factorize(column)
    texts = pa.array([_as_text(value) for value in values])
    return texts.take(pa.array(codes, mask=codes < 0))


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
