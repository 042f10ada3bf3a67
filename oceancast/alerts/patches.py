"""Judge a sea's cells in patches, which threads or a cluster's workers take side by side."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from oceancast.alerts.past import Past
from oceancast.alerts.rules import area
from oceancast.alerts.rules.coral import coral_fields, observed_coral_fields
from oceancast.alerts.rules.heatwave import JOINED_DAYS, grade_paths, heatwave_fields
from oceancast.alerts.rules.water import BRIDGED_DAYS
from oceancast.arrays import Floats, Indices
from oceancast.cluster import in_parallel
from oceancast.heatwaves.coral import HELD_DAYS, WINDOW_DAYS
from oceancast.model_store.records import cluster_for
from oceancast.models.data import tiles
from oceancast.models.data.layout import Layout, in_batches
from oceancast.storage.runs import Run

BLOCK_CELLS = 2048
FEWEST_PATCHES = 8  # so that a sea of one tile keeps several threads busy too


class Judged(NamedTuple):
    paths: dict[int, Floats]  # the trajectories at the sites' cells
    fields: dict[str, Floats]  # over (lead, cell), or (cell,)
    ahead: Floats  # sums for the region


@dataclass(frozen=True, eq=False)
class _Patch:
    """Cells that one worker reads, in blocks whose trajectories it draws in turn."""

    past: Past
    cells: Indices
    areas: Floats
    draws: list[Callable[[], Floats]]

    def judge(self, kept: Indices) -> tuple[Floats, list[Judged]]:
        """Return the observed sums for the region, and what each block's trajectories say."""
        past, limits = self.past.at(self.cells), self.past.limits
        coral = limits is not None and limits.mmm is not None
        recent = past.last(BRIDGED_DAYS + (WINDOW_DAYS + HELD_DAYS if coral else JOINED_DAYS))
        blocks, judged = _blocks(np.arange(len(self.cells))), []
        for rows, draw in zip(blocks, self.draws, strict=False):
            cells, paths = self.cells[rows], draw().transpose(0, 2, 1)
            own = {c: paths[:, cells.searchsorted(c)].copy() for c in np.intersect1d(kept, cells)}
            block = recent.take(rows)
            days = grade_paths(block, paths, len(block.days))
            fields = heatwave_fields(block, days)
            if coral:
                fields |= coral_fields(block, block.baseline.mmm, paths)
                fields |= observed_coral_fields(block)
            by_cell = {name: values.T for name, values in fields.items()}
            judged.append(Judged(own, by_cell, area.forecast_sums(days, self.areas[rows])))
        sums = [area.observed_sums(past.take(rows), self.areas[rows]) for rows in blocks]
        return np.sum(sums, axis=0), judged


def judge_sea(
    run: Run,
    past: Past,
    wanted: Layout,
    kept: Indices,
    ensemble: Callable[[Indices], Callable[[], Floats]] | None,
) -> tuple[list[Indices], Floats, list[Judged]]:
    """Return the cells of each patch, the observed sums for the region, and the judged blocks.

    The trajectories at the cells in `kept` come back too. With no `ensemble`, there are no blocks.
    """
    whole, patches = Layout(past.sea), []
    numbers, areas = whole.cells_of(wanted), areas_of(whole)
    for _, own, _ in tiles.split(wanted):
        for cells in in_batches(numbers[own], max(BLOCK_CELLS, wanted.size // FEWEST_PATCHES)):
            draws = list(map(ensemble, _blocks(cells))) if ensemble else []
            patches.append(_Patch(past, cells, areas[cells], draws))
    done = in_parallel(cluster_for(run), partial(_Patch.judge, kept=kept), patches)
    observed = np.sum([sums for sums, _ in done], axis=0)
    return [patch.cells for patch in patches], observed, [x for _, some in done for x in some]


def areas_of(layout: Layout) -> Floats:
    """Return each cell's share of the sea."""
    width = np.cos(np.radians(layout.sea["lat"])) if layout.is_grid else 1.0
    areas = layout.gather(layout.sea * width)
    shares: Floats = areas / areas.sum()
    return shares


def _blocks(cells: Indices) -> list[Indices]:
    return in_batches(cells, BLOCK_CELLS)
