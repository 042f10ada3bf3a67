"""Score every member of a hindcast while it is made, so that no network runs twice."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.models.calibration import skill
from oceancast.models.calibration.calibration import BLOCKS_A_YEAR, Calibration
from oceancast.models.data.anomalies import Anomalies, Climatology
from oceancast.steps import Step

MOST_CELLS = {Step.DAY: 1024, Step.MONTH: 20_000}  # a larger sea is scored at a sample


class Scorecard:
    def __init__(
        self,
        climatology: Climatology,
        calibration: Calibration,
        members: list[str],
        leads: Sequence[int],
    ) -> None:
        self.climatology, self.calibration, self.members = climatology, calibration, members
        self.leads = np.array(leads)
        self.cells = climatology.layout.sample(MOST_CELLS[climatology.design.step])
        self.by_block: dict[int, Floats] = {}
        self.by_cell: Floats = np.zeros((), np.float32)

    def add(self, data: Anomalies, starts: Indices, members: Floats) -> None:
        """`members` holds anomalies over (member, start, every lead, scored cell)."""
        at, calibration = self.leads - 1, self.calibration
        members = members[:, :, at]
        blended = np.einsum("lm,mslc->slc", calibration.weights[at].astype(np.float32), members)
        sizes = calibration.sizes(data, starts, self.cells)[:, at]
        truth = data.targets(starts, self.leads, self.cells)
        step = self.climatology.design.step
        since = starts - step.between(data.times[0], self.climatology.last)
        blocks = since // (step.per_year // BLOCKS_A_YEAR)
        for block in np.unique(blocks[np.isfinite(truth).any(axis=(1, 2))]).tolist():
            rows = blocks == block
            sums = calibration.sums(
                blended[rows], members[:, rows], sizes[rows], truth[rows], self.leads
            )
            self.by_block[block] = self.by_block.get(block, 0) + sums.sum(-1, dtype=np.float64)
            self.by_cell = self.by_cell + sums

    def scores(self) -> xr.Dataset | None:
        """As `Forecaster.skill` has them, unless nothing was observed after any start."""
        if not self.by_block:
            return None
        by_block = np.stack(list(self.by_block.values()))
        scores = skill.summarise(self.members, by_block, self.by_cell, self.climatology, self.cells)
        return scores.assign_coords(lead=self.leads)
