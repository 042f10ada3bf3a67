"""A coarser copy of a large grid, on which the monthly members do their work.

What can be foreseen a month ahead is broad. Finer detail only fades, at a rate that is fitted here.
So time and memory hardly grow with the grid, and a filter's width means a like share of any sea.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.layout import Layout
from oceancast.models.members.member import Wrapper
from oceancast.models.training.rounds import State, TrainingRound

MOST_CELLS = 8000  # land included
SEEN_SHARE = 0.3  # of a block's sea, for the block to count as observed
SAMPLED_CELLS = 4000


@dataclass(frozen=True, eq=False)
class Coarse:
    """The record's anomalies as the means of square blocks."""

    data: Anomalies
    most_cells: int = MOST_CELLS

    @cached_property
    def factor(self) -> int:
        return self.data.layout.block_size(self.most_cells)

    @cached_property
    def layout(self) -> Layout:
        return self.data.layout.coarsened(self.most_cells)

    @cached_property
    def middles(self) -> Indices:
        """The sea cell nearest to the middle of each block."""
        if self.factor == 1:
            return np.arange(self.layout.size)
        return np.asarray(self._interpolation.argmax(axis=0))

    @cached_property
    def blocks(self) -> Anomalies:
        """The record on the coarse grid. Its truth is the mean of a block's observations."""
        data = self.data
        if self.factor == 1:
            return data
        shares = np.stack([self.mean(seen.astype(np.float32)) for seen in data.observed])
        known = shares >= SEEN_SHARE
        truth = self.mean(np.nan_to_num(data.truth)) / np.where(known[0], shares[0], np.nan)
        normals = np.stack([self.mean(weights) for weights in data.climatology.weights])
        climatology = replace(data.climatology, layout=self.layout, weights=normals)
        values = np.stack([self.mean(values) for values in data.values])
        return Anomalies(climatology, data.inputs, data.times, values, truth, known)

    def mean(self, values: Floats) -> Floats:
        """Average finite values over (time, cell) to (time, block)."""
        if self.factor == 1:
            return values
        return np.stack([self._averaging @ row for row in values])

    def spread(self, values: Floats, cells: Indices) -> Floats:
        """Interpolate values over (..., block) to (..., cell)."""
        if self.factor == 1:
            return values[..., cells]
        matrix = self._interpolation[cells]
        rows = [matrix @ row for row in values.reshape(-1, self.layout.size)]
        return np.reshape(rows, (*values.shape[:-1], len(cells)))

    def blocks_under(self, cells: Indices) -> Indices:
        """Return the blocks that `spread` reads for these cells."""
        return cells if self.factor == 1 else np.unique(self._interpolation[cells].indices)

    def fit_fading(self, round_: TrainingRound) -> Floats:
        """Return, for each lead, the share that lasts of the detail within blocks."""
        cells, starts = self.data.layout.sample(SAMPLED_CELLS), np.arange(round_.until)
        detail = self._detail(starts, cells)
        later = np.where(np.isnan(self.data.truth[: round_.until, cells]), np.nan, detail)
        return lasting_share(detail, later, round_.horizon)

    def refine(self, forecast: Floats, fading: Floats, starts: Indices, cells: Indices) -> Floats:
        """Turn a forecast over (start, lead, block) into one over (start, lead, cell)."""
        fine = self.spread(forecast, cells)
        if self.factor > 1:
            fine += fading[:, None] * self._detail(starts, cells)[:, None]
        return fine

    def _detail(self, starts: Indices, cells: Indices) -> Floats:
        latest: Floats = self.data.values[0][starts[:, None], cells]
        return latest - self.spread(self.blocks.values[0, starts], cells)

    @cached_property
    def _averaging(self) -> sparse.csr_array:
        row, column = np.nonzero(self.data.layout.sea.to_numpy())
        blocks = np.ravel_multi_index((row // self.factor, column // self.factor), self._shape)
        members = np.searchsorted(self.layout.positions, blocks), np.arange(len(row))
        return _normalised(sparse.csr_array((np.ones(len(row)), members)))

    @cached_property
    def _interpolation(self) -> sparse.csr_array:
        """Bilinear weights over (cell, block), among blocks of sea."""
        axes = []
        for fine, blocks in zip(self.data.layout.sea.shape, self._shape, strict=True):
            apart = (np.arange(fine)[:, None] + 0.5) / self.factor - 0.5 - np.arange(blocks)
            axes.append(sparse.csr_array((1 - abs(apart)).clip(min=0)))
        weights = sparse.kron(axes[0], axes[1], format="csr")
        return _normalised(weights[self.data.layout.positions][:, self.layout.positions])

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.layout.sea.shape


@dataclass(frozen=True)
class OnBlocks(Wrapper):
    """A member that works on the coarse grid."""

    def fit(self, data: Anomalies, round_: TrainingRound) -> State:
        coarse = data.derived(_coarse)
        return self.member.fit(coarse.blocks, round_) | {"fading": coarse.fit_fading(round_)}

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        coarse = data.derived(_coarse)
        forecast = self.member.predict(state, coarse.blocks, starts, np.arange(coarse.layout.size))
        return coarse.refine(forecast, state["fading"], starts, cells)


def _coarse(data: Anomalies) -> Coarse:
    """A copy without the cache, which would hold the record in a cycle long after its last use."""
    return Coarse(replace(data, _derived={}))


def lasting_share(inputs: Floats, observed: Floats, horizon: int) -> Floats:
    """Regress what was observed over (time, cell) on the input each lead before."""
    seen, known = np.isfinite(observed), np.nan_to_num(observed)
    shares = [
        np.vdot(inputs[:-lead], known[lead:]) / (np.vdot(inputs[:-lead] ** 2, seen[lead:]) + 1e-6)
        for lead in range(1, horizon + 1)
    ]
    return np.asarray(np.clip(shares, 0, 1).astype(np.float32))


def _normalised(weights: sparse.csr_array) -> sparse.csr_array:
    shares: sparse.csr_array = (weights / weights.sum(axis=1)[:, None]).tocsr().astype(np.float32)
    return shares
