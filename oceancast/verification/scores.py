"""Forecast scores, and intervals for the difference between two models.

Arguments broadcast, and `axis` names the axes to average over: all by default, none for `()`.
A missing observation is left out. A missing forecast of an observed value makes the score NaN, so
that a model cannot gain by keeping quiet.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Axis = int | tuple[int, ...] | None


class Interval(NamedTuple):
    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray


def mean_where_observed(values: ArrayLike, observed: ArrayLike, axis: Axis = None) -> np.ndarray:
    """NaN where nothing was observed."""
    values, seen = np.broadcast_arrays(values, ~np.isnan(observed))
    total = np.where(seen, values, 0).sum(axis, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        return np.asarray(total / seen.sum(axis))


def bias(forecast: ArrayLike, observed: ArrayLike, axis: Axis = None) -> np.ndarray:
    """mean(f - o)"""
    return mean_where_observed(np.subtract(forecast, observed), observed, axis)


def mae(forecast: ArrayLike, observed: ArrayLike, axis: Axis = None) -> np.ndarray:
    """mean |f - o|"""
    return mean_where_observed(np.abs(np.subtract(forecast, observed)), observed, axis)


def mse(forecast: ArrayLike, observed: ArrayLike, axis: Axis = None) -> np.ndarray:
    """mean (f - o)^2"""
    return mean_where_observed(np.square(np.subtract(forecast, observed)), observed, axis)


def rmse(forecast: ArrayLike, observed: ArrayLike, axis: Axis = None) -> np.ndarray:
    return np.asarray(np.sqrt(mse(forecast, observed, axis)))


def crps(
    ensemble: ArrayLike, observed: ArrayLike, axis: Axis = None, *, fair: bool = False
) -> np.ndarray:
    """E|X - o| - E|X - X'| / 2, with members on the first axis, which `axis` does not count.

    `fair` leaves out each member's pair with itself, so that a small ensemble is not penalised.
    """
    members = np.sort(ensemble, axis=0)
    count = len(members)
    error = sum(np.abs(member - observed) for member in members) / count
    # Over sorted members, the sum of x_j - x_i for i < j is the sum of (2i - n + 1) x_i.
    pairs = np.tensordot(np.arange(1.0 - count, count, 2), members, axes=1)
    spread = pairs / (count * (count - 1 if fair else count))
    return mean_where_observed(error - spread, observed, axis)


def coverage(low: ArrayLike, high: ArrayLike, observed: ArrayLike, axis: Axis = None) -> np.ndarray:
    """The share of observations from `low` to `high`, both included."""
    inside = np.less_equal(low, observed) & np.less_equal(observed, high)
    known = np.where(np.isnan(low) | np.isnan(high), np.nan, inside)
    return mean_where_observed(known, observed, axis)


def brier(probability: ArrayLike, happened: ArrayLike, axis: Axis = None) -> np.ndarray:
    """mean (p - o)^2, where o is 1, 0, or NaN if it is not known."""
    return mse(probability, np.asarray(happened, np.float64), axis)


def paired_difference(
    loss: ArrayLike,
    reference_loss: ArrayLike,
    block: int,
    *,
    axis: Axis = None,
    root: bool = False,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Interval:
    """Mean loss minus the reference's, with a circular block-bootstrap percentile interval.

    Start dates are on the first axis, and are drawn in runs of `block`, the same runs for both
    models and every cell, since errors are correlated in time and space. `axis` names the other
    axes to pool (all by default). With `root`, squared errors give a difference of RMSEs. Pairs
    with a NaN are left out. The interval is NaN for a record shorter than two blocks.
    """
    losses = np.stack(np.broadcast_arrays(loss, reference_loss))
    seen = ~np.isnan(losses).any(axis=0)
    pooled = tuple(range(1, seen.ndim)) if axis is None else axis
    sums = [np.where(seen, x, 0).sum(pooled, dtype=np.float64) for x in (*losses, 1)]

    def difference(draws: np.ndarray) -> np.ndarray:
        ours, theirs, count = (np.tensordot(draws, by_date, axes=1) for by_date in sums)
        power = 0.5 if root else 1.0
        with np.errstate(invalid="ignore"):
            return np.asarray((ours / count) ** power - (theirs / count) ** power)

    dates = len(seen)
    estimate = difference(np.ones(dates))
    if dates < 2 * block:
        return Interval(estimate, np.full_like(estimate, np.nan), np.full_like(estimate, np.nan))
    resampled = difference(_times_drawn(dates, block, resamples, seed))
    unseen, tail = np.isnan(estimate), (1 - confidence) / 2
    resampled = np.where(unseen, 0, resampled)
    quantile = np.nanquantile if np.isnan(resampled).any() else np.quantile  # which is far quicker
    bounds = quantile(resampled, [tail, 1 - tail], axis=0)
    return Interval(estimate, *(np.where(unseen, np.nan, bound) for bound in bounds))


def _times_drawn(dates: int, block: int, resamples: int, seed: int) -> np.ndarray:
    """How often each resample holds each date: [resample, date]."""
    firsts = np.random.default_rng(seed).integers(dates, size=(resamples, -(-dates // block), 1))
    drawn = (firsts + np.arange(block)).reshape(resamples, -1)[:, :dates] % dates
    return np.stack([np.bincount(row, minlength=dates) for row in drawn]).astype(np.float64)
