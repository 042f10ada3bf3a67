"""The sheet of an Excel or OpenDocument workbook that holds its data."""

import csv
import io
from pathlib import Path

from oceancast.errors import InputError
from oceancast.readers.names import plain


def sheet_as_text(path: Path, wanted: object) -> str:
    """Return the `wanted` sheet, or else the only one of data, as tab-separated text."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in book.sheet_names
        }
    except CalamineError:
        raise InputError("this is a damaged workbook, or a packed file. Unpack it.") from None
    numbers = {
        name: sum(isinstance(cell, int | float) for row in rows for cell in row)
        for name, rows in sheets.items()
    }
    largest = max(sheets, key=lambda name: (numbers[name], len(sheets[name])))
    rivals = [
        name
        for name, rows in sheets.items()
        if 10 * numbers[name] > numbers[largest] or rows[:1] == sheets[largest][:1]
    ]
    chosen = rivals if wanted is None else [n for n in sheets if plain(n) == plain(str(wanted))]
    if len(chosen) != 1:
        raise InputError(
            f"its data are on the sheets {', '.join(rivals)}. Choose one, as in "
            f"--select sheet={largest}."
        )
    text = io.StringIO()
    rows = (map(_as_text, row) for row in sheets[chosen[0]])
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _as_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).split())
