"""Tables as people save them: any common separator, title lines, a row of units, blank rows."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from oceancast.errors import InputError
from oceancast.names import name_key
from oceancast.read_options import DEFAULT_OPTIONS, ReadOptions
from oceancast.readers import units
from oceancast.readers.files import kind_of, naming
from oceancast.readers.names import SITES, TIMES, YEARS, named, plain
from oceancast.readers.tables import cells, dates
from oceancast.readers.tables.workbooks import sheet_as_text

log = logging.getLogger(__name__)

MOST_BYTES = 500_000_000
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SEPARATORS = "\t;|,"
SAMPLE_LINES = 400  # the header must lie among these
TYPICAL_LINES = 30
VALUE = re.compile(rf"(?i)(?=.*\d)(?:{cells.NUMBER})$|{dates.DATE}|\d\d?:\d\d")
ZONES = " zones"  # a column of the stamps' own time zones, which no heading can clash with
Row = list[str]


def read_table(path: Path | str) -> pd.DataFrame:
    """Read a table with its numbers and dates parsed, and its rows in file order."""
    with naming(path):
        return read_numbered(Path(path)).reset_index(drop=True)


def read_numbered(
    source: Path | pd.DataFrame, options: ReadOptions = DEFAULT_OPTIONS
) -> pd.DataFrame:
    """Read a table, with its rows indexed by line number. A row of units goes to its `attrs`."""
    text, separator, rows = _load(source, options)
    header, unit_row, start = _find_header(rows)
    body = _read_body(text, separator, [header, unit_row], start)
    table = _typed(body, separator, options)
    table.attrs["units"] = dict(zip(header, unit_row, strict=False))
    return table


def read_words(path: Path | str, headings: Sequence[str]) -> pd.DataFrame:
    """Read a table of text, whose header can be told from its rows only by its `headings`."""
    with naming(path):
        text, separator, rows = _load(Path(path), DEFAULT_OPTIONS)
        found = (n for n, row in enumerate(rows) if set(headings) <= set(map(plain, row)))
        if (header := next(found, None)) is None:
            raise InputError(f"it needs a header row that names {', '.join(headings)}.")
        return _read_body(text, separator, [rows[header]], header + 1).rename(columns=plain)


def _load(source: Path | pd.DataFrame, options: ReadOptions) -> tuple[str, str, list[Row]]:
    """Return a table's text, its separator, and its first lines as that cuts them."""
    separator = "\t"
    if isinstance(source, pd.DataFrame):
        text = source.to_csv(sep=separator, lineterminator="\n")
    elif source.stat().st_size > MOST_BYTES:
        raise InputError(f"tables are read up to {MOST_BYTES // 10**6} MB. Use NetCDF or Zarr.")
    elif kind_of(source) == "workbook":
        text = sheet_as_text(source, options.select.get("sheet"))
    else:
        text, separator = _text(source), ""
    lines = [line[:100_000] for line in text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES]]
    separator = separator or _separator(lines)
    return text, separator, [_split(line, separator) for line in lines]


def _separator(lines: list[str]) -> str:
    """Let CleverCSV choose among the marks below any titles. With none, spaces part the cells."""
    filled = [line for line in lines if line.strip() and not line.startswith(("#", "sep="))]
    typical = dates.INNER_COMMA.sub(r"\1", "\n".join(filled[len(filled) // 2 :][-TYPICAL_LINES:]))
    marks = [mark for mark in SEPARATORS if mark in typical] or [" "]
    if len(marks) == 1:  # its import would add a tenth to a small command's time
        return marks[0]
    from clevercsv import Detector

    dialect = Detector().detect(typical, delimiters=marks)
    if dialect is None:
        raise InputError("its lines show no one separator. Save it as CSV.")
    return dialect.delimiter or " "


def _text(path: Path) -> str:
    import chardet

    content = path.read_bytes()
    encoding = chardet.detect(content, max_bytes=len(content), include_encodings=ENCODINGS)[
        "encoding"
    ]
    if encoding is None:
        raise InputError("this is not a text table. Save it as CSV, in UTF-8.")
    return io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace").read()


def _split(line: str, separator: str) -> Row:
    line = re.sub(r"^#\s+(?=\S)", "#", line) if not line.startswith("#\t") else line
    line = " ".join(line.split()) if separator == " " else line
    row = [c.strip() for c in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return row if any(row) and not line.startswith("sep=") else []


def _is_comment(row: Row) -> bool:
    return row[0].startswith("#") and row[0] != "#"


def _find_header(rows: list[Row]) -> tuple[Row, Row, int]:
    """Return the header, any row of units under it, and the place of the first row of values.

    The header is the row above the data that names the most columns. Of several, it is one that
    names a time, and then the lowest.
    """
    places = [place for place, row in enumerate(rows) if row]
    if not places:
        raise InputError("the file is empty.")
    first, width = _first_data(rows, places)
    above = [p for p in places if p < first and (len(rows[p]) == width or not _is_comment(rows[p]))]
    if not above:
        if all(map(VALUE.match, rows[first])) or dates.is_date(pd.Series(rows[first])).any():
            raise InputError("the first row holds values. Add a header row that names the columns.")
        return rows[first], [], first + 1  # its names are numbers

    def merit(place: int) -> tuple[int, bool, bool, int]:
        words = sum(bool(cell) and not VALUE.match(cell) for cell in rows[place])
        is_timed = len(rows[place]) == width and bool(named(rows[place], TIMES + YEARS))
        return min(words, width), is_timed, not _is_comment(rows[place]), place

    at = above.index(max(above, key=merit))
    is_second = at > 0 and len(rows[above[at - 1]]) >= len(rows[above[at]])
    if is_second and merit(above[at - 1])[0] > width / 2 and units.is_row_of_units(rows[above[at]]):
        at -= 1
    header, *below = above[at:]
    has_units = bool(below) and units.is_row_of_units(rows[below[0]])
    body = (  # a Campbell logger has a third row of headings
        place
        for place in below[has_units:]
        if len(rows[place]) != len(rows[header]) or any(map(VALUE.match, rows[place]))
    )
    return rows[header], rows[below[0]] if has_units else [], next(body, first)


def _first_data(rows: list[Row], places: list[int]) -> tuple[int, int]:
    """Return the place of the first row that looks like the later ones, and their width."""
    places = [place for place in places if not _is_comment(rows[place])] or places
    typical = [rows[p] for p in places[-TYPICAL_LINES:] if any(map(VALUE.match, rows[p]))]
    if not typical:
        return places[0] + 1, len(rows[places[0]])
    width = Counter(map(len, reversed(typical))).most_common(1)[0][0]

    def words(row: Row) -> set[int]:
        return {
            n for n, c in enumerate(row) if c.lower() not in cells.MISSING and not VALUE.match(c)
        }

    worded = Counter(column for row in typical for column in words(row))

    def is_data(place: int) -> bool:
        row = rows[place]
        fits = width / 2 < len(row) and not any(row[width:]) and any(map(VALUE.match, row))
        return fits and all(2 * worded[column] > len(typical) for column in words(row))

    pairs = zip(places, [*places[1:], places[-1]], strict=True)
    return next((p for p, after in pairs if is_data(p) and is_data(after)), places[-1]), width


def _read_body(text: str, separator: str, headers: list[Row], skipped: int) -> pd.DataFrame:
    header = headers[0]
    names = [re.sub("^#(?=.)", "", name) or f"Unnamed: {n}" for n, name in enumerate(header)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two columns are named {twice[0]!r}. Rename one.")
    spare = " "  # catches cells past the last heading
    try:
        body = pd.read_csv(
            io.StringIO("".join(text.split("\n", skipped)[skipped:])),
            sep=r"\s+" if separator == " " else separator,
            names=[*names, spare],
            index_col=False,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        fault = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + skipped), str(error))
        fault = fault.split("error: ")[-1].strip()
        raise InputError(f"the rows are uneven, or a quote is left open ({fault}).") from None
    body.index = body.index + skipped + 1
    body = _without_remarks(body.apply(lambda column: column.str.strip()), headers)
    if (overfull := body.pop(spare).ne("")).any():
        raise InputError(
            f"line {overfull.idxmax()} has more cells than the header. Quote cells that hold "
            f"{separator!r}, or save numbers with a decimal point."
        )
    if body.empty:
        raise InputError("the table has no rows under its header.")
    unused = [
        n for n, given in zip(names, header, strict=True) if not given and body[n].eq("").all()
    ]
    return body.drop(columns=unused)


def _without_remarks(body: pd.DataFrame, headers: list[Row]) -> pd.DataFrame:
    """Drop blank rows, comments, repeated headers, and notes under the last row."""
    filled = body.ne("").sum(axis=1)
    first = body.iloc[:, 0]
    header = headers[0]
    again = body[first.isin([row[0] for row in headers if row])].iloc[:, : len(header)]
    repeated = body.index.isin([line for line, *row in again.itertuples() if row in headers])
    remark = first.str.match("#") & (filled < len(header))
    note = (filled <= 1) & ~first.str.match(r"[-+.]?\d") & (len(header) > 1)
    return body[(filled > 0) & ~repeated & ~remark & ~note[::-1].cummin()[::-1]]


def _typed(body: pd.DataFrame, separator: str, options: ReadOptions) -> pd.DataFrame:
    if (undated := body.iloc[:, 0].str.contains("time not set", regex=False)).any():
        log.warning("Set aside %d rows from before the logger's clock was set", undated.sum())
        body = body[~undated]
    table = body.mask(body.eq(""))
    numeric = {}
    for name, column in body.items():
        present = column[~cells.is_missing(column)]
        if plain(name) in SITES:
            table[name] = _one_spelling(table[name])
        elif dates.is_date(present.iloc[:SAMPLE_LINES]).mean() > 0.5:
            table[name] = dates.parse_dates(present, options.date_format)
            if options.timezone and ZONES not in table:
                table[ZONES] = present.str.extract(dates.OFFSET)[1]
        elif cells.is_number(present).all():
            numeric[name] = present
    mark = cells.decimal_mark(list(numeric.values()), separator)
    for name, present in numeric.items():
        table[name] = cells.parse_numbers(present, mark)
    return table


def _one_spelling(names: pd.Series) -> pd.Series:
    """Give each site its commonest spelling."""
    spellings = pd.Series(names.value_counts().index, dtype=str)
    keys = spellings.map(name_key)
    return names.map(dict(zip(spellings, spellings.groupby(keys).transform("first"), strict=True)))
