"""Triples: the paper's, and those that users bring in a table."""

import re
from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple

import pandas as pd

from oceancast.errors import InputError
from oceancast.models.knowledge.places import PLACE_RELATIONS, parse_place
from oceancast.names import name_key

DIMENSIONS = ("spatial", "temporal")
ELEMENTS = {
    "chlor_a": "Chl-a",
    "sst": "SST",
    "pic": "PIC",
    "poc": "POC",
    "par": "PAR",
    "nflh": "NFLH",
}
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
NORTHERN_SEASONS = {
    "spring": (2, 3, 4),
    "summer": (5, 6, 7),
    "autumn": (8, 9, 10),
    "winter": (11, 0, 1),
}
MOST_TRIPLES = 2000  # embedding scores each triple against every entity


class Triple(NamedTuple):
    dimension: str
    head: str
    relation: str
    tail: str


def paper_triples(*, holding_anywhere: bool = False) -> tuple[Triple, ...]:
    """Return the 146 triples of the east China seas, or only its relations between elements."""
    with files(__package__).joinpath("east_china_seas.tsv").open(encoding="utf-8") as file:
        table = pd.read_csv(file, sep="\t", comment="#")
    if holding_anywhere:
        table = table[table["holds"] == "anywhere"]
    return tuple(Triple(*row) for row in table[list(Triple._fields)].to_numpy())


def in_dimension(triples: Iterable[Triple], dimension: str) -> tuple[Triple, ...]:
    """Return one dimension's triples, each once."""
    return tuple(dict.fromkeys(triple for triple in triples if triple.dimension == dimension))


def seasons(*, southern: bool) -> dict[str, tuple[int, ...]]:
    """Return the months of each season, with January as 0."""
    return {
        name: tuple((month + 6 * southern) % 12 for month in months)
        for name, months in NORTHERN_SEASONS.items()
    }


def months_named(relation: str, *, southern: bool = False) -> set[int]:
    """Return the months that a relation such as `strength_summer` or `peak in July` names."""
    periods = seasons(southern=southern) | {name: (month,) for month, name in enumerate(MONTHS)}
    periods["fall"] = periods["autumn"]
    last_word = re.split(r"[\W_]+", relation.lower())[-1]
    return set(periods.get(last_word, ()))


def triples_from_table(table: pd.DataFrame) -> tuple[Triple, ...]:
    """Check text under `head`, `relation`, `tail` and perhaps `dimension`, indexed by line."""
    if len(table) > MOST_TRIPLES:
        raise InputError(f"it holds {len(table):,} triples, and the limit is {MOST_TRIPLES:,}.")
    if table.columns.has_duplicates:
        raise InputError(f"two columns are named {table.columns[table.columns.duplicated()][0]!r}.")
    triples = []
    for line, *row in table.reindex(columns=list(Triple._fields), fill_value="").itertuples():
        try:
            triples.append(_checked(Triple(*(" ".join(cell.split()) for cell in row))))
        except ValueError as error:
            raise InputError(f"line {line}: {error}.") from None
    return _one_spelling(triples)


def _one_spelling(triples: list[Triple]) -> tuple[Triple, ...]:
    """Spell each entity one way: as the paper does, or else as it first stands."""
    known = {name_key(name): name for t in paper_triples() for name in (t.head, t.tail)} | ELEMENTS

    def spelt(name: str) -> str:
        return known.setdefault(name_key(name), name)

    return tuple(t._replace(head=spelt(t.head), tail=spelt(t.tail)) for t in triples)


def _checked(triple: Triple) -> Triple:
    if empty := [name for name in Triple._fields[1:] if not getattr(triple, name)]:
        raise ValueError(f"fill in its {' and '.join(empty)}")
    implied = "temporal" if months_named(triple.relation) else "spatial"
    dimension = triple.dimension.lower() or implied
    if dimension not in DIMENSIONS:
        raise ValueError(f"its dimension is {triple.dimension!r}: write spatial or temporal")
    relation = triple.relation
    if (spelled := re.sub(r"\W+", "_", relation.lower())) in PLACE_RELATIONS:
        relation = spelled
        parse_place(relation, triple.tail)
    return triple._replace(dimension=dimension, relation=relation)
