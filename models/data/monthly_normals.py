"""The usual value of each calendar month, from a short and cloudy record.

A cell's mean over seven Marches is a noisy estimate of March there, and a monsoon month may have
none. Means pooled over nearby cells and months are steadier but blurred. How much of each to take
is learned from the record itself, by predicting years that were left out.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from oceancast.arrays import Floats, Indices
from oceancast.models.data.layout import Layout

WIDTHS = (24.0, 8.0, 3.0, 1.2, 0.0)  # in cells, from the broadest pool to the cell alone
FOLDS = 4
PRIOR_COUNT = 0.5  # the observations that a broader estimate counts for
SAMPLED_CELLS = 6000

_APART = abs((np.arange(12)[:, None] - np.arange(12) + 6) % 12 - 6)
NEARBY_MONTHS = np.exp(-0.5 * (_APART / 0.9) ** 2).astype(np.float32)


def months(times: pd.DatetimeIndex) -> Floats:
    """Return a row for each time, with 1 in the column of its calendar month."""
    return np.asarray(np.eye(12, dtype=np.float32)[times.month.to_numpy() - 1])


def fit_normals(values: Floats, times: pd.DatetimeIndex, layout: Layout) -> Floats:
    """Return finite normals over (month, cell), given values over (time, cell) with gaps."""
    return next(normals_without([np.arange(0)], values, times, layout))


def normals_without(
    left_out: Sequence[Indices], values: Floats, times: pd.DatetimeIndex, layout: Layout
) -> Iterator[Floats]:
    """Yield the normals that leave out each set of steps in turn."""
    seen = np.isfinite(values)
    centre = np.float32(values[seen][:: 1 + seen.size // 10**6].mean() if seen.any() else 0)

    def totals(steps: Indices) -> Floats:
        """Return sums and then counts, each over (month, cell)."""
        total = np.zeros((2, 12, layout.size), np.float32)
        for step, month in zip(steps, times.month[steps] - 1, strict=True):
            total[0, month] += np.where(seen[step], values[step] - centre, 0)
            total[1, month] += seen[step]
        return total

    fold = np.arange(len(times)) // 12 % FOLDS
    by_fold = np.stack([totals(np.flatnonzero(fold == n)) for n in range(FOLDS)], axis=1)
    shares = _shares(by_fold[0], by_fold[1], layout)
    for steps in left_out:
        sums, counts = by_fold.sum(axis=1) - totals(steps)
        base, refinements = _estimates(sums, counts, layout)
        yield centre + base + np.tensordot(shares, refinements, 1)


def _estimates(sums: Floats, counts: Floats, layout: Layout) -> tuple[Floats, Floats]:
    """Return the plain monthly means, and how each pooled estimate differs from them."""
    level = _pooled_level(sums, counts, layout)
    departures: Floats = sums - counts * level
    total: Floats = departures.sum(1, keepdims=True)
    count: Floats = counts.sum(1, keepdims=True)
    wide: Floats = NEARBY_MONTHS @ total / (NEARBY_MONTHS @ count + 1e-6)
    sharp: Floats = (total + PRIOR_COUNT * wide) / (count + PRIOR_COUNT)
    estimates: list[Floats] = []
    for width in WIDTHS:
        total, count = (layout.blur(x, width) if width else x for x in (departures, counts))
        wide = (NEARBY_MONTHS @ total + PRIOR_COUNT * wide) / (NEARBY_MONTHS @ count + PRIOR_COUNT)
        sharp = (total + PRIOR_COUNT * sharp) / (count + PRIOR_COUNT)
        estimates += [wide, sharp]
    levels = [layout.smooth(level, width) - level + sharp for width in WIDTHS[2:4]]
    return level + sharp, np.stack([*estimates[:-1], *levels]) - sharp


def _pooled_level(sums: Floats, counts: Floats, layout: Layout) -> Floats:
    """Return each cell's yearly mean, allowing for the seasons in which it was not seen."""
    level = np.zeros(layout.size, np.float32)
    for _ in range(3):
        cycle = (sums - counts * level).sum(1) / (counts.sum(1) + 1e-6)
        total, count = sums.sum(0) - (cycle - cycle.mean()) @ counts, counts.sum(0)
        nearby = layout.blur(total, 2.0) / (layout.blur(count, 2.0) + 1e-6)
        level = (total + 1e-3 * nearby) / (count + 1e-3)
    return level


def _shares(sums: Floats, counts: Floats, layout: Layout) -> Floats:
    """Regress the means of each fold of years on the other folds' estimates."""
    cells = layout.sample(SAMPLED_CELLS)
    gram, moments = np.zeros((2 * len(WIDTHS) + 1,) * 2), np.zeros(2 * len(WIDTHS) + 1)
    for total, count in zip(sums, counts, strict=True):
        others = counts.sum(0) - count
        base, refinements = _estimates(sums.sum(0) - total, others, layout)
        known = others.any(1, keepdims=True) & others.any(0)
        x = (refinements[..., cells] * known[:, cells]).reshape(len(refinements), -1).astype(float)
        gram += (x * count[:, cells].ravel()) @ x.T
        moments += x @ (total - count * base)[:, cells].ravel()
    ridge = (1e-3 * gram.diagonal().mean() + 1e-12) * np.eye(len(gram))
    return np.linalg.solve(gram + ridge, moments).astype(np.float32)
