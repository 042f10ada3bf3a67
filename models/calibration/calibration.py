"""The blend's weights, the spread of its errors and its skill, learned from verified forecasts."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from oceancast.arrays import Floats, Indices
from oceancast.models.calibration import spread
from oceancast.models.calibration.blend import fit_blend
from oceancast.models.calibration.ensemble import fit_lead_correlation
from oceancast.models.calibration.hindcasts import BLOCKS_A_YEAR, Hindcasts
from oceancast.models.calibration.outside import OutsideSkill
from oceancast.models.calibration.scorecard import Scorecard, with_blocks
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.layout import Layout
from oceancast.verification.scores import crps
from oceancast.verification.tally import Tally

INTERVAL = np.array([0.1, 0.9])
LASTING_BIAS = 0.5  # of the held-out steps' mean error, once the members have learned from them
BIAS_WIDTH = 2  # over which it is smoothed, in distances between verified cells
VERIFYING_STARTS = 5  # a lead with fewer borrows from shorter leads


@dataclass(frozen=True, eq=False)
class Calibration:
    first: pd.Timestamp  # the first start that it has verified
    last: pd.Timestamp  # the last step that it has seen
    weights: Floats  # (lead, member)
    products: Floats  # (block, lead, member, member): of the members' errors
    mean_errors: Floats  # (lead, verified cell): observed minus blend, with a fading memory
    slopes: Floats  # (lead, predictor): of the log of an error's size
    histogram: Floats  # (lead, bin): of errors over their sizes
    lead_correlation: Floats
    scorecard: Scorecard
    outside: OutsideSkill
    revision_error: float = 0.0  # the RMS change of first-received values, in the target's units

    @classmethod
    def fit(cls, members: tuple[str, ...], held_out: Hindcasts) -> "Calibration":
        """Calibrate on hindcasts of steps that no member has learned from.

        Each block of starts is blended with weights from the errors that were known before it.
        """
        data, starts, truth = held_out.data, held_out.starts, held_out.truth
        first, leads = data.times[starts[0]], data.climatology.leads
        verifying = np.isfinite(truth).any(axis=2).sum(axis=0)
        enough = min(VERIFYING_STARTS, int(verifying.max()))
        verified = int(np.flatnonzero(verifying >= enough)[-1]) + 1

        products, trusted = held_out.products(first), _trusted(members)
        weights = np.stack([fit_blend(products[:n], trusted) for n in range(len(products) + 1)])
        blended = held_out.blended(weights[held_out.block_of(starts, first)])
        predictors = spread.ErrorPredictors(data, starts, held_out.cells)
        slopes = spread.fit_slopes(predictors, truth - blended, verified, len(products))
        standard = (truth - blended) / predictors.sizes(slopes)
        unscored = cls(
            first=first,
            last=data.times[-1],
            weights=weights[-1],
            products=products,
            mean_errors=LASTING_BIAS * _fading_mean(held_out, truth - blended, data.times[-1]),
            slopes=slopes,
            histogram=spread.count_errors(standard),
            lead_correlation=fit_lead_correlation(standard),
            scorecard=Scorecard.empty(members, leads, held_out.cells),
            outside=OutsideSkill.empty(len(leads)),
        )
        return replace(unscored, scorecard=unscored.scored(unscored.scorecard, held_out, blended))

    @property
    def members(self) -> tuple[str, ...]:
        return self.scorecard.models[1:]

    def updated(self, new: Hindcasts, last: pd.Timestamp) -> "Calibration":
        """Learn from hindcasts that were verified after its own last step, up to `last`.

        The band is stretched by how far its coverage fell short, and so in the long run it covers
        what it says, however the sea changes (adaptive conformal inference: Gibbs and Candes 2021).
        """
        cycle, blended = new.data.climatology.cycle, new.blended(self.weights)
        products = with_blocks(new.products(self.first), len(self.products))
        products[: len(self.products)] += self.products
        years = cycle.step.between(self.last, last) / cycle.step.per_year
        missed = _fading_mean(new, new.truth - blended, last)
        blended += self.bias(new.data.layout)[:, new.cells]
        standard = (new.truth - blended) / self.sizes(new.data, new.starts, new.cells)
        stretch = min(years / cycle.stretch_years, 1) * spread.log_shortfall(
            standard, self.interval
        )
        return replace(
            self.widened(np.exp(stretch)),
            last=last,
            weights=fit_blend(products, _trusted(self.members)),
            products=products,
            mean_errors=math.exp(-years / cycle.bias_years) * self.mean_errors + missed,
            histogram=self.histogram + spread.count_errors(standard),
            outside=self.outside.updated(new, blended),
        )

    def bias(self, layout: Layout) -> Floats:
        """Return what to add to the blend, over (lead, cell): its recent mean error nearby."""
        cells = self.scorecard.cells
        density, known = (
            len(cells) / layout.sea.size,
            np.zeros((len(self.weights) + 1, layout.size), "f4"),
        )
        known[:, cells] = np.vstack([self.mean_errors, np.ones(len(cells))])
        nearby = layout.blur(known, round(BIAS_WIDTH / np.sqrt(density), 1))
        return np.asarray(nearby[:-1] / np.maximum(nearby[-1], np.float32(0.1 * density)))

    def renumbered(self, cells: Indices) -> "Calibration":
        """Give the verified cells the numbers that they have in another layout."""
        return replace(self, scorecard=replace(self.scorecard, cells=cells))

    def widened(self, factor: Floats | float) -> "Calibration":
        slopes = self.slopes.copy()
        slopes[:, 0] += np.log(factor)
        return replace(self, slopes=slopes)

    def sizes(self, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        """Return the expected absolute error over (start, lead, cell).

        A band may narrow with lead where a calmer season is coming, but only a full year of
        errors can tell that from chance.
        """
        sizes = spread.ErrorPredictors(data, starts, cells).sizes(self.slopes)
        if len(self.products) > BLOCKS_A_YEAR:
            return sizes
        width = np.diff(self.interval, axis=0).T
        return np.asarray(np.maximum.accumulate(sizes * width, axis=1) / width)

    def quantiles(self, levels: Floats) -> Floats:
        """Return the error's quantiles over (level, lead), in units of its size."""
        return spread.standard_quantiles(self.histogram, len(self.products), levels)

    @cached_property
    def interval(self) -> Floats:
        return self.quantiles(INTERVAL)

    @cached_property
    def widening(self) -> Floats:
        """Each member's RMSE over the blend's, by (member, lead)."""
        products = self.products.sum(axis=0) + 1e-12
        of_blend = np.einsum("lm,lmn,ln->l", self.weights, products, self.weights)
        return np.asarray(np.sqrt(np.einsum("lmm->ml", products) / of_blend), np.float32)

    def scored(self, card: Scorecard, made: Hindcasts, blended: Floats) -> Scorecard:
        """Add hindcasts to a scorecard, at its leads.

        A member has no interval of its own. It borrows the blend's, widened by their RMSEs' ratio.
        """
        at, blocks = card.leads - 1, made.block_of(made.starts, self.first)
        sizes, truth = self.sizes(made.data, made.starts, made.cells)[:, at], made.truth[:, at]
        models = [blended[:, at], *made.forecasts[:, :, at]]
        widening = [np.ones((len(at), 1), np.float32), *self.widening[:, at, None]]
        low, high = self.interval[:, at, None]
        quantiles = self.quantiles(spread.even_levels(50))[:, at, None]
        table = crps(quantiles, spread.CENTRES.astype(np.float32), axis=()).astype(np.float32)

        def tally(forecast: Floats, size: Floats, observed: Floats) -> Tally:
            standard = np.nan_to_num((observed - forecast) / size)
            losses = size * table[np.arange(len(at))[:, None], spread.to_bins(standard)]
            return Tally.of(forecast, observed, (low <= standard) & (standard <= high), losses)

        for block in np.unique(blocks).tolist():
            rows, pairs = blocks == block, zip(models, widening, strict=True)
            card = card.plus(
                block, [tally(x[rows], w * sizes[rows], truth[rows]) for x, w in pairs]
            )
        return card


def _fading_mean(made: Hindcasts, errors: Floats, last: pd.Timestamp) -> Floats:
    """Weigh errors over (start, lead, cell) by their age. Steps without one count as zero."""
    climatology = made.data.climatology
    step, stride = climatology.step, np.diff(made.starts[:2]).max(initial=1)
    ages = step.between(made.data.times[0], last) - np.add.outer(made.starts, climatology.leads)
    memory = climatology.cycle.bias_years * step.per_year
    weights = (np.exp(-ages / memory) * stride / memory).astype(np.float32)
    return np.asarray(np.einsum("sl,slc->lc", weights, np.nan_to_num(errors)))


def _trusted(members: tuple[str, ...]) -> Floats:
    """Return the weights that the blend starts from: the strongest members that cannot overfit."""
    choices = np.isin(members, ("linear", "okg-convgru")), np.equal(members, "damped")
    chosen = next((x for x in choices if x.any()), np.arange(len(members)) == 0)
    return np.asarray(chosen / chosen.sum())
