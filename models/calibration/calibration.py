"""What held-out hindcasts teach: the blend's weights, the spread of its errors, and its skill."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.calibration import spread
from oceancast.models.calibration.blend import error_products, fit_blend
from oceancast.models.calibration.ensemble import fit_lead_correlation, fit_patterns
from oceancast.models.calibration.skill import Distribution, add_up
from oceancast.models.data.anomalies import Anomalies

INTERVAL = np.array([0.1, 0.9])
BLOCKS_A_YEAR = 6  # errors two months apart are taken as independent
HELD_OUT_VALUES = 12_000_000  # for each member; starts and cells are thinned to fit
HELD_OUT_STARTS = 250  # that thinning leaves, if there are as many
VERIFYING_STARTS = 5  # a lead with fewer borrows from shorter leads

# (data, starts, cells) -> anomalies over (member, start, lead, cell)
Predict = Callable[[Anomalies, Indices, Indices], Floats]


@dataclass(frozen=True)
class Trials:
    """The members' hindcasts from some starts, and what then happened."""

    starts: Indices
    cells: Indices
    block_steps: int
    forecasts: Floats  # (member, start, lead, cell)
    truth: Floats  # (start, lead, cell)

    @classmethod
    def run(
        cls, predict: Predict, data: Anomalies, first: int, cells: Indices, horizon: int, most: int
    ) -> "Trials":
        """Hindcast from at most `most` starts, evenly spaced from step `first` on."""
        every = np.arange(first, len(data.times) - 1)
        stride = -(-len(every) // most)
        starts = every[::stride]
        return cls(
            starts,
            cells,
            data.climatology.design.step.per_year // BLOCKS_A_YEAR,
            predict(data, starts, cells),
            data.targets(starts, np.arange(1, horizon + 1), cells),
        )

    @property
    def blocks(self) -> list[Indices]:
        """The positions in `starts` that each block holds."""
        numbers = (self.starts - self.starts[0]) // self.block_steps
        return [np.flatnonzero(numbers == block) for block in range(numbers[-1] + 1)]

    def products(self) -> Floats:
        """Sum the products of errors by the block in which they became known."""
        known = np.add.outer(self.starts - self.starts[0], np.arange(self.truth.shape[1]))
        blocks = (known // self.block_steps).clip(max=len(self.blocks) - 1)
        return error_products(self.forecasts - self.truth, blocks)

    def blended(self, weights: Floats) -> Floats:
        """Blend with weights over (block, lead, member)."""
        return np.concatenate(
            [
                np.einsum("lm,mslc->slc", by_lead.astype(np.float32), self.forecasts[:, block])
                for block, by_lead in zip(self.blocks, weights, strict=True)
            ]
        )


@dataclass(frozen=True, eq=False)
class Calibration:
    weights: Floats  # (lead, member)
    products: Floats  # (block, lead, member, member)
    trusted: Indices  # a scalar: the member that the blend starts from
    verified_leads: Indices  # a scalar
    variability: Floats
    slopes: Floats
    histogram: Floats
    lead_correlation: Floats
    patterns: Floats
    cells: Indices  # where hindcasts are scored
    skill_by_block: Floats
    skill_by_cell: Floats

    @classmethod
    def fit(
        cls, predict: Predict, trusted: int, data: Anomalies, until: int, horizon: int, share: float
    ) -> "Calibration":
        """Calibrate on the steps from `until` on, which nothing in `predict` has learned from.

        Each block of starts is blended with weights from the errors that were known before it.
        """
        budget = int(HELD_OUT_VALUES * np.clip(share, 0.1, 1)) // horizon
        starts = min(HELD_OUT_STARTS, len(data.times) - until)
        cells = data.layout.sample(min(max(budget // starts, 256), 4096))
        trials = Trials.run(predict, data, until - 1, cells, horizon, max(budget // len(cells), 60))
        verifying = np.isfinite(trials.truth).any(axis=2).sum(axis=0)
        verified = int(np.flatnonzero(verifying >= min(VERIFYING_STARTS, verifying.max()))[-1]) + 1

        products = trials.products()
        weights = np.stack([fit_blend(products[:n], trusted) for n in range(len(products) + 1)])
        blended = trials.blended(weights[:-1])
        variability = spread.fit_variability(data, until)
        signs = spread.Signs(variability, data, trials.starts, cells, horizon)
        slopes = spread.fit_slopes(signs, trials.truth - blended, verified, len(products))
        standard = (trials.truth - blended) / signs.sizes(slopes)
        unscored = cls(
            weights=weights[-1],
            products=products,
            trusted=np.array(trusted),
            verified_leads=np.array(verified),
            variability=variability,
            slopes=slopes,
            histogram=spread.count_errors(standard),
            lead_correlation=fit_lead_correlation(standard),
            patterns=fit_patterns(data, lead=1 + horizon // 6),
            cells=cells,
            skill_by_block=np.empty(0),
            skill_by_cell=np.empty(0),
        )
        sizes = unscored.sizes(data, trials.starts, cells)
        by_block, by_cell = unscored._score(trials, blended, sizes)
        return replace(unscored, skill_by_block=by_block, skill_by_cell=by_cell)

    def extended(self, predict: Predict, data: Anomalies, first: int, new: int) -> "Calibration":
        """Add hindcasts from step `first` on, as far as they verify at step `new` or later."""
        horizon = len(self.weights)
        most = max(HELD_OUT_VALUES // horizon // len(self.cells), 60)
        trials = Trials.run(predict, data, max(first, new - horizon), self.cells, horizon, most)
        trials.truth[np.add.outer(trials.starts, np.arange(1, horizon + 1)) < new] = np.nan
        blended = trials.blended(np.tile(self.weights, (len(trials.blocks), 1, 1)))
        sizes = self.sizes(data, trials.starts, self.cells)
        by_block, by_cell = self._score(trials, blended, sizes)
        products = np.concatenate([self.products, trials.products()])
        return replace(
            self,
            weights=fit_blend(products, int(self.trusted)),
            products=products,
            histogram=self.histogram + spread.count_errors((trials.truth - blended) / sizes),
            skill_by_block=np.concatenate([self.skill_by_block, by_block]),
            skill_by_cell=self.skill_by_cell + by_cell,
        )

    def widened(self, factor: float) -> "Calibration":
        slopes = self.slopes.copy()
        slopes[:, 0] += np.log(factor)
        return replace(self, slopes=slopes)

    def sizes(self, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        """Return the expected absolute error over (start, lead, cell).

        A band may narrow with lead where a calmer season is coming, but only a full year of
        errors can tell that from chance.
        """
        signs = spread.Signs(self.variability, data, starts, cells, len(self.weights))
        sizes = signs.sizes(self.slopes)
        if len(self.products) > BLOCKS_A_YEAR:
            return sizes
        width = np.diff(self.interval, axis=0).T
        growing: Floats = np.maximum.accumulate(sizes * width, axis=1) / width
        return growing

    def quantiles(self, levels: Floats) -> Floats:
        return spread.standard_quantiles(self.histogram, len(self.products), levels)

    @cached_property
    def interval(self) -> Floats:
        return self.quantiles(INTERVAL)

    @cached_property
    def widening(self) -> Floats:
        """Each member's RMSE over the blend's, by (member, lead)."""
        products = self.products.sum(axis=0) + 1e-12
        of_blend = np.einsum("lm,lmn,ln->l", self.weights, products, self.weights)
        ratios: Floats = np.sqrt(np.einsum("lmm->ml", products) / of_blend).astype(np.float32)
        return ratios

    @cached_property
    def distribution(self) -> Distribution:
        return Distribution.of(self.quantiles(spread.even_levels(50)), self.interval)

    def sums(
        self, blended: Floats, members: Floats, sizes: Floats, truth: Floats, leads: Indices
    ) -> Floats:
        """Add forecasts up over their starts, to (the blend then each member, sum, lead, cell)."""
        at = leads - 1
        distribution = Distribution(self.distribution.crps[at], self.interval[:, at])
        models = zip([blended, *members], [1, *self.widening[:, at, None]], strict=True)
        return np.stack([add_up(made, w * sizes, truth, distribution) for made, w in models])

    def _score(self, trials: Trials, blended: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """Return those sums by block and by cell."""
        leads = np.arange(1, len(self.weights) + 1)
        by_block: list[Floats] = []
        by_cell: Floats = np.zeros((), np.float32)
        for rows in trials.blocks:
            members, truth = trials.forecasts[:, rows], trials.truth[rows]
            sums = self.sums(blended[rows], members, sizes[rows], truth, leads)
            by_block.append(sums.sum(axis=-1, dtype=np.float64))
            by_cell = by_cell + sums
        return np.stack(by_block), by_cell
