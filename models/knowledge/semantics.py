"""A graph as the network reads it: one semantic vector for each place, and one for each month."""

import numpy as np

from oceancast.arrays import Floats
from oceancast.models.knowledge.embedding import Settings, embed
from oceancast.models.knowledge.graph import Triple, in_dimension, months_named
from oceancast.models.knowledge.regional import Graph


def semantic_vectors(
    graph: Graph, sea: Floats, stride: int, method: str = "TransE"
) -> tuple[Floats, Floats]:
    """Return vectors over [block, size] and [month, size], for square blocks of `stride` cells.

    A spatial triple applies where its head lies, or else its tail. A temporal one applies in the
    season or month that its relation names. The others apply everywhere and always.
    """
    spatial, temporal = (in_dimension(graph.triples, name) for name in ("spatial", "temporal"))
    sea_in_block = _block_sums(sea, stride) + 1e-6
    reach = {
        name: _block_sums(weights * sea, stride) / sea_in_block
        for name, weights in graph.places.items()
    }
    where = [reach.get(triple.head, reach.get(triple.tail)) for triple in spatial]
    named = [months_named(triple.relation, southern=graph.southern) for triple in temporal]
    when = [np.isin(np.arange(12), list(months)) if months else None for months in named]
    return (
        _mixed(spatial, where, len(sea_in_block), method),
        _mixed(temporal, when, 12, method),
    )


def _mixed(
    triples: tuple[Triple, ...], weights: list[np.ndarray | None], count: int, method: str
) -> Floats:
    """Average the triples that apply. Those that always do count as one, or they would drown it."""
    vectors = embed(triples, Settings(method)).vectors(triples)
    general = sum(weight is None for weight in weights)
    shares = np.stack([np.full(count, 1 / general) if w is None else w for w in weights], 1)
    mixed = shares @ vectors
    unit: Floats = mixed / (np.sqrt(np.square(mixed).mean(1, keepdims=True)) + 1e-9)
    return unit.astype(np.float32)


def _block_sums(grid: Floats, stride: int) -> Floats:
    for axis, length in enumerate(grid.shape):
        grid = np.add.reduceat(grid, np.arange(0, length, stride), axis, np.float32)
    return grid.ravel()
