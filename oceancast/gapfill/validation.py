"""Fill the images under the validation clouds, to weigh the estimate's parts and size its error."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from dask.base import compute
from dask.delayed import delayed
from scipy.optimize import isotonic_regression

from oceancast.arrays import Flags, Floats, Indices
from oceancast.gapfill.clouds import Clouds
from oceancast.gapfill.field import Field
from oceancast.gapfill.images import ERROR_BINS, Reconstructor

NORMAL_90 = 1.645
GROUPS = 8  # of hidden values, from the nearest to an observation to the farthest
FEWEST_IN_GROUP = 30
MOST_SCORED = 12_000  # in an image
LEAST_ERROR = 0.01  # in spreads: lucky validation proves no fill exact
TASKS = 4
CAUTION = 0.8  # the same clouds chose the modes, and flatter them
STRONGEST_LINK = 0.5  # to each side
WEAKEST_LINK = 0.04  # below this, the images either side are not worth a second interpolation


@dataclass(frozen=True, eq=False)
class CrossValidation:
    covered: Indices
    masks: Flags  # (covered image, y, x)
    truth: list[Floats]  # at the scored cells of each covered image
    scored: list[Indices]
    steps: Indices  # the covered images and their neighbours
    values: Floats  # of those, with the clouds on

    @classmethod
    def read(cls, field: Field, clouds: Clouds, reach: int) -> "CrossValidation":
        near = np.add.outer(clouds.covered, np.arange(-reach, reach + 1)).clip(
            0, len(field.observed) - 1
        )
        steps = np.union1d(near, clouds.donors.clip(min=0))
        values, truth, scored = field.take(steps), [], list[Indices]()
        masks = clouds.cover(values[steps.searchsorted(clouds.donors)])
        for place, mask in zip(steps.searchsorted(clouds.covered), masks, strict=True):
            cells = np.flatnonzero(mask & ~np.isnan(values[place]))
            scored.append(cells[:: 1 + len(cells) // MOST_SCORED])
            truth.append(values[place].ravel()[scored[-1]])
            np.putmask(values[place], mask, np.nan)
        return cls(clouds.covered, masks, truth, scored, steps, values)

    def hidden(self, first: int, last: int, window: tuple[slice, slice]) -> dict[int, Flags]:
        pairs = zip(self.covered.tolist(), self.masks, strict=True)
        return {image: mask[window] for image, mask in pairs if first <= image < last}

    def weigh(
        self,
        plain: Reconstructor,
        with_modes: Reconstructor,
        linked: Callable[[float], Reconstructor] | None,
    ) -> tuple[float, float, Floats, float]:
        """Return the weights of the modes and the neighbouring images, the error curve and RMSE."""
        if not sum(map(len, self.scored)):
            return 1.0, 0.0, plain.errors, np.nan
        (residuals, unknown), (residuals_with_modes, _) = self._residuals(plain, with_modes)
        weight, link = 1.0, 0.0
        if linked:
            weight = CAUTION * _best_share(residuals, residuals_with_modes)
            residuals = residuals + weight * (residuals_with_modes - residuals)
            ((residuals_if_linked, _),) = self._residuals(linked(weight).linked(STRONGEST_LINK))
            share = _best_share(residuals, residuals_if_linked)
            share *= share * STRONGEST_LINK >= WEAKEST_LINK
            link, residuals = (
                share * STRONGEST_LINK,
                residuals + share * (residuals_if_linked - residuals),
            )
        spreads = plain.spread.ravel()[np.concatenate(self.scored)]
        rmse = float(np.sqrt(np.mean(np.square(residuals))))
        return weight, link, _error_curve(abs(residuals) / spreads, unknown), rmse

    def _residuals(self, *reconstructors: Reconstructor) -> list[Floats]:
        """Return, for each reconstructor, its errors and unknown shares at the scored cells."""
        groups = np.array_split(np.arange(len(self.covered)), min(TASKS, len(self.covered)))
        validation = delayed(self, traverse=False)
        tasks = [
            [delayed(CrossValidation._residuals_in)(validation, shared, group) for group in groups]
            for shared in (
                delayed(reconstructor, traverse=False) for reconstructor in reconstructors
            )
        ]
        return [np.hstack(parts) for parts in compute(*tasks)]

    def _residuals_in(self, reconstructor: Reconstructor, group: Indices) -> Floats:
        results = []
        for image in group:
            span = slice(self.covered[image], self.covered[image] + 1)
            around = reconstructor.around(span)
            first = self.steps.searchsorted(around.start)
            values = self.values[first : first + around.stop - around.start]
            guess, unknown = (
                x.ravel()[self.scored[image]] for x in reconstructor.estimate(values, span)
            )
            results.append([guess - self.truth[image], unknown])
        return np.hstack(results)


def _best_share(residuals: Floats, residuals_with: Floats) -> float:
    """The estimate is linear in each weight, so least squares finds the best."""
    change = (residuals_with - residuals).astype(float)
    return float(np.clip(-(residuals @ change) / (change @ change + 1e-30), 0, 1))


def _error_curve(sizes: Floats, unknown: Floats) -> Floats:
    """Return the error by the root of the unknown share, such that 1.645 of them hold 90%.

    It never falls with distance, and where nothing near was observed it reaches one spread.
    """
    roots = np.sqrt(unknown)
    groups = np.array_split(roots.argsort(), np.clip(len(sizes) // FEWEST_IN_GROUP, 1, GROUPS))
    at = [float(roots[group].mean()) for group in groups]
    errors = np.array([np.quantile(sizes[group], 0.9) / NORMAL_90 for group in groups])
    rising = isotonic_regression(errors.clip(min=LEAST_ERROR)).x
    if at[-1] < 0.9:
        at, rising = [*at, 1], np.r_[rising, max(1, rising[-1])]
    return np.interp(np.linspace(0, 1, ERROR_BINS), at, rising).astype(np.float32)
