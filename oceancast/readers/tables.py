"""Tables as people save them: any common separator, title lines, a row of units, blank rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import charset_normalizer
import pandas as pd

from oceancast.errors import InputError
from oceancast.names import name_key
from oceancast.readers import cells, units
from oceancast.readers.files import naming

MOST_BYTES = 500_000_000
SEPARATORS = ("\t", ";", "|", ",", " ")  # on a tie, the one least likely to stand inside a cell
SAMPLE_LINES = 300
SITE_COLUMNS = ("site", "region", "station", "site_name", "site_id", "station_id", "location")


def read_table(path: Path | str) -> pd.DataFrame:
    """Read a table with its numbers and dates parsed, and its rows in file order."""
    with naming(path):
        return read_numbered(Path(path)).reset_index(drop=True)


def read_numbered(path: Path) -> pd.DataFrame:
    """Index the rows by line number. A row of units goes to `attrs["units"]`."""
    text = _read_text(path)
    separator, rows = _first_rows(text)
    header, unit_row = _find_header(rows)
    body = _read_body(text, separator, rows[header], (unit_row or header) + 1)
    table = _typed(body, separator)
    if unit_row:
        table.attrs["units"] = dict(zip(rows[header], rows[unit_row], strict=False))
    return table


def read_words(path: Path | str, headings: Sequence[str]) -> pd.DataFrame:
    """Read a table of text, whose header can be told from its rows only by its `headings`."""
    with naming(path):
        text = _read_text(Path(path))
        separator, rows = _first_rows(text)
        found = (n for n, row in enumerate(rows) if set(headings) <= set(map(plain, row)))
        if (header := next(found, None)) is None:
            raise InputError(f"it needs a header row that names {', '.join(headings)}.")
        return _read_body(text, separator, rows[header], header + 1).rename(columns=plain)


def plain(heading: object) -> str:
    """Reduce a heading to what is compared: no case, no spacing, no units in brackets."""
    bare = re.sub(r"\s*[(\[].*[)\]]$", "", str(heading))
    return re.sub(r"[\s_-]+", "_", bare.strip().casefold())


def _read_text(path: Path) -> str:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"tables are read up to {MOST_BYTES // 10**6} MB. Use NetCDF or Zarr.")
    encodings = ["utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=1.0).best()
    if text is None or "\0" in str(text):
        raise InputError("this is not a text table. Save it as CSV, in UTF-8.")
    if str(text).lstrip().startswith("<"):
        raise InputError("this is a web page, not data. Download it again.")
    return io.StringIO(str(text), newline=None).read()


def _first_rows(text: str) -> tuple[str, list[list[str]]]:
    """Return the separator, and the first lines as it cuts them."""
    sample = text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES]
    separator = max(SEPARATORS, key=lambda separator: _agreement(sample, separator))
    return separator, [_split(line, separator) for line in sample]


def _split(line: str, separator: str) -> list[str]:
    if line.startswith(("#", "sep=")) and not line.startswith(f"#{separator}"):
        return []
    line = line.strip() if separator == " " else line
    row = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in row] if any(cell.strip() for cell in row) else []


def _agreement(sample: list[str], separator: str) -> float:
    """Count the lines that this separator cuts into the same number of cells."""
    widths = Counter(len(row) for line in sample if len(row := _split(line, separator)) > 1)
    agreeing = max(widths.values(), default=0)
    # Times of day and decimal commas also cut every line alike, so these two need a clear lead.
    return agreeing * {" ": 0.3, ",": 0.7}.get(separator, 1.0)


def _find_header(rows: list[list[str]]) -> tuple[int, int | None]:
    """Return the places of the header and of the row of units under it, if there is one."""
    filled = {place: sum(map(bool, row)) for place, row in enumerate(rows) if row}
    if not filled:
        raise InputError("the file is empty.")
    usual = Counter(reversed(filled.values())).most_common(1)[0][0]
    wide = [place for place, count in filled.items() if count >= min(usual, max(2, 0.7 * usual))]
    first_values = next((place for place in wide[1:] if _share_of_values(rows[place])), None)
    if _share_of_values(rows[wide[0]]) == 1:
        raise InputError("the first row holds values. Add a header row that names the columns.")
    if first_values is None:
        return wide[0], None
    above = [place for place in filled if wide[0] <= place < first_values]
    if len(above) > 1 and units.is_row_of_units(rows[above[-1]]):
        return above[-2], above[-1]
    headers = [place for place in above if place in wide]
    row = rows[first_values]
    is_wider = len(rows[headers[-1]]) < len(row) and _share_of_values(row) < 1
    if is_wider and not any(cells.is_date(pd.Series(row, dtype=str))):
        return first_values, None  # a header with numbers for names, under a title
    return headers[-1], None


def _share_of_values(row: list[str]) -> float:
    filled = pd.Series([cell for cell in row if cell], dtype=str)
    return float((cells.is_number(filled) | cells.is_date(filled)).mean())


def _read_body(text: str, separator: str, header: list[str], skipped: int) -> pd.DataFrame:
    names = [name or f"Unnamed: {place}" for place, name in enumerate(header)]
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
    body = _without_remarks(body.apply(lambda column: column.str.strip()), header)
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


def _without_remarks(body: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    """Drop blank rows, comments, repeated headers, and notes under the last row."""
    filled = body.ne("").sum(axis=1)
    first = body.iloc[:, 0]
    repeated = body.iloc[:, : len(header)].eq(header).all(axis=1)
    remark = first.str.match("#") & (filled < len(header))
    note = (filled <= 1) & ~first.str.match(r"[-+.]?\d") & (len(header) > 1)
    return body[(filled > 0) & ~repeated & ~remark & ~note[::-1].cummin()[::-1]]


def _typed(body: pd.DataFrame, separator: str) -> pd.DataFrame:
    table = body.mask(body.eq(""))
    numeric = {}
    for name, column in body.items():
        present = column[~cells.is_missing(column)]
        if plain(name) in SITE_COLUMNS:
            table[name] = _one_spelling(table[name])
        elif cells.is_date(present.iloc[:SAMPLE_LINES]).mean() > 0.5:
            table[name] = cells.parse_dates(present)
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
