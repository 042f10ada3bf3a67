"""A table of facts, as people save and type it."""

import csv
import io

import pytest

from oceancast.errors import InputError
from oceancast.model_store.triples import read_triples
from oceancast.models.knowledge.graph import Triple

ROWS = [
    ["Río Grande", "flows_into", "Gulf"],
    ["Chl-a", "peak in July", "high"],
    ["Río Grande", "discharge", "68"],
    ["Río Grande", "lat_lon", "26.0N, 97.1W"],
    ["Dead zone", "first mapped", "07/01/1985"],
]
EXPECTED = tuple(Triple("temporal" if "July" in row[1] else "spatial", *row) for row in ROWS)


def text(header=("head", "relation", "tail"), **dialect):
    content = io.StringIO()
    csv.writer(content, **dialect).writerows([header, *ROWS])
    return content.getvalue()


SAVED = {
    "plain": text().encode(),
    "Excel in Europe": text(delimiter=";").encode("cp1252"),
    "tabs in UTF-16": text(delimiter="\t").encode("utf-16"),
    "capitals": text((" Head", "RELATION", "Tail ")).encode("utf-8-sig"),
    "a title and blank rows": ("Facts, 2024,\n\n" + text().replace("\r\n", "\n,,\n")).encode(),
    "other spellings": text()
    .replace("Chl-a", "CHLOR_A")
    .replace("Río Grande,d", "río  grande,d")
    .encode(),
}


@pytest.mark.parametrize("saved", SAVED)
def test_triples_as_saved(tmp_path, saved):
    (tmp_path / "facts.csv").write_bytes(SAVED[saved])
    assert read_triples(tmp_path / "facts.csv") == EXPECTED


BROKEN = {
    "the file is empty": "",
    "names head, relation, tail": text(("from", "how", "to")),
    "no rows": "head,relation,tail\n",
    "line 2: fill in its tail": text().replace("Gulf", ""),
    "line 5: .* like 29.1N": text().replace("26.0N", "260N"),
    "line 5 has more cells": text().replace('"', ""),
    "the limit is 2,000": "head,relation,tail\n" + "a,b,c\n" * 2001,
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_table_is_named(tmp_path, message):
    (tmp_path / "facts.csv").write_text(BROKEN[message], encoding="utf-8")
    with pytest.raises(InputError, match=rf"facts\.csv: .*{message}"):
        read_triples(tmp_path / "facts.csv")
