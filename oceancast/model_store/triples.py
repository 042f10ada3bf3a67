"""A user's facts for the knowledge graph."""

from pathlib import Path

from oceancast.models.knowledge.graph import Triple, triples_from_table
from oceancast.readers.files import naming
from oceancast.readers.tables import read_words


def read_triples(path: Path | str) -> tuple[Triple, ...]:
    table = read_words(path, Triple._fields[1:])
    with naming(path):
        return triples_from_table(table)
