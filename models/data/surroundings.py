"""What a cell's forecast knows of the sea beyond it. Call these through `Anomalies.derived`.

A site has no neighbours, so the mean of all sites stands in for its neighbourhood.
"""

from collections.abc import Callable

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.layout import Layout

WIDTHS = (1, 3, 10)  # of neighbourhood means, in cells
STEPS_READ = (90, 90, 365)  # the most that a member may read of each, its start included
ZONES = 9
PLACE_TERMS = 6


def neighbourhoods(data: Anomalies) -> list[Floats]:
    """Return the target's means around each cell, the widest last, each over (time, cell)."""
    target = data.values[0]
    if data.layout.is_grid:
        return [data.layout.smooth(target, width) for width in WIDTHS]
    return [np.broadcast_to(target.mean(axis=1, keepdims=True), target.shape)]


def slopes(data: Anomalies) -> Callable[[Indices, Indices], list[Floats]]:
    """Return a function from starts and cells to how the sea differs on each side.

    The target is compared one cell away, and its narrowest neighbourhood mean two cells away.
    """
    return slopes_of(data.layout, data.values[0], data.derived(neighbourhoods)[0])


def slopes_of(layout: Layout, *fields: Floats) -> Callable[[Indices, Indices], list[Floats]]:
    sides = [layout.neighbours(reach).T for reach in (1, 2)] if layout.is_grid else []

    def at(starts: Indices, cells: Indices) -> list[Floats]:
        rows, differences = starts * layout.size, []
        for field, neighbours in zip(fields, sides, strict=False):
            own = field.take(rows + cells)
            differences += [field.take(rows + side[cells]) - own for side in neighbours]
        return differences

    return at


def zones(data: Anomalies) -> Floats:
    """Return the departure of each ninth of the region from the whole, over (time, zone)."""
    sea = data.layout.sea.to_numpy()
    sides, zone = round(ZONES ** (1 / sea.ndim)), np.zeros(data.layout.size, int)
    for at, length in zip(np.nonzero(sea), sea.shape, strict=True):
        zone = zone * sides + at * sides // length
    members = np.equal.outer(zone, np.unique(zone)).astype(np.float32)
    means = data.values[0] @ (members / members.sum(axis=0))
    return np.asarray(means - means.mean(axis=1, keepdims=True))


def places(data: Anomalies) -> Floats:
    """Say where each cell is, by waves along each axis, over (cell, term)."""
    sea = data.layout.sea.to_numpy()
    waves = np.pi * np.arange(1, PLACE_TERMS // sea.ndim + 1)
    axes = zip(np.nonzero(sea), sea.shape, strict=True)
    return np.hstack([np.cos(np.outer((at + 0.5) / n, waves)) for at, n in axes], dtype=np.float32)
