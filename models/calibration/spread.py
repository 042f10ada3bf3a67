"""How far off a forecast may be: an error size for each start, lead and cell, and its distribution.

The size is log-linear in what is known at the start: how variable that cell is at that season, how
restless it has been lately, how large its anomaly is, and whether it was observed. Errors divided
by their size are pooled into one histogram a lead, which keeps their skew and tails.
"""

import numpy as np
import pandas as pd

from oceancast.arrays import Floats, Indices
from oceancast.models.calibration.blend import lead_pooling
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.statistics import PRIOR_STEPS, fit_variability
from oceancast.models.members.weather.uncertainty import error_factor
from oceancast.steps import Step

# Bins of error over size, where a size is the expected absolute error.
EDGES = np.linspace(-16, 16, 1601)
CENTRES = (EDGES[1:] + EDGES[:-1]) / 2
PRIOR_ERRORS = 10.0  # how many errors a normal distribution counts for, in a histogram
STRETCH_POOLING = 1.0
COVERAGE_SLOPE = 0.45  # of a normal distribution's 80% band, against the log of its width
SMALLEST_SIZE = 1e-3  # of the anomaly's standard deviation


def calmness(data: Anomalies, until: int) -> float:
    """Return the anomaly's size over the whole record, over its size from step `until` on."""
    cells, month = data.layout.sample(4096), data.times.month.to_numpy() - 1
    usual = np.exp(fit_variability(data, len(month))[0][:, cells] / 2)
    sizes = abs(data.truth[:, cells]) / usual[month] + SMALLEST_SIZE
    return float(np.nan_to_num(np.nanmean(sizes) / np.nanmean(sizes[until:]), nan=1))


def _in_season(table: Floats, times: pd.DatetimeIndex, step: Step) -> Floats:
    """Interpolate a table over (month, cell) between the middles of the months."""
    position = times.month.to_numpy() - 1.0
    if step is Step.DAY:
        position += (times.day.to_numpy() - 0.5) / times.days_in_month.to_numpy() - 0.5
    distance = abs((position[:, None] - np.arange(12) + 6) % 12 - 6)
    values: Floats = (1 - distance).clip(min=0).astype(np.float32) @ table
    return values


class ErrorPredictors:
    """The predictors of an error's size, for some starts and cells."""

    COUNT = 7

    def __init__(self, data: Anomalies, starts: Indices, cells: Indices) -> None:
        step, variability = data.climatology.step, data.climatology.variability
        horizon = len(data.climatology.leads)
        first, last = max(0, int(starts.min()) - step.per_year), int(starts.max())
        times = step.calendar(data.times[first], step.shift(data.times[last], horizon))
        self.starts, self.weather = starts - first, error_factor(data, starts, cells)
        self.level, self.change = (_in_season(t[:, cells], times, step) for t in variability)
        truth = data.truth[first : last + 1, cells]
        changes = np.diff(truth, axis=0, prepend=np.float32(np.nan))
        surprise = changes**2 / np.exp(self.change[: len(truth)])
        latest = data.values[0][starts[:, None], cells]
        self.at_start = [
            np.ones_like(latest),
            *(self._recent(surprise, steps) for steps in (3 + step.per_year // 24, step.per_year)),
            np.log1p(latest**2 / np.exp(self.level[self.starts])) - 0.5,
            np.isnan(truth[self.starts]).astype(np.float32),
        ]

    def _recent(self, surprise: Floats, steps: int) -> Floats:
        """Return the log of the mean over the last steps, drawn towards its usual value of 1."""
        ages = np.subtract.outer(self.starts, np.arange(len(surprise)))
        recent, seen = ((ages >= 0) & (ages < steps)).astype(np.float32), np.isfinite(surprise)
        sums = recent @ np.where(seen, surprise, 0), recent @ seen.astype(np.float32)
        mean: Floats = np.log((sums[0] + PRIOR_STEPS) / (sums[1] + PRIOR_STEPS))
        return mean

    def at(self, lead: int) -> list[Floats]:
        return [*self.at_start, self.level[self.starts + lead], self.change[self.starts + lead]]

    def sizes(self, slopes: Floats) -> Floats:
        """Return the error's size over (start, lead, cell), given slopes over (lead, predictor)."""
        valid = np.add.outer(self.starts, np.arange(1, len(slopes) + 1))
        logs = slopes[:, :-2] @ np.stack(self.at_start, axis=1)
        logs += slopes[:, -2, None] * self.level[valid] + slopes[:, -1, None] * self.change[valid]
        return np.asarray(
            self.weather * np.maximum(np.exp(logs, out=logs), SMALLEST_SIZE, out=logs)
        )


def fit_slopes(
    predictors: ErrorPredictors, errors: Floats, verified_leads: int, blocks: int
) -> Floats:
    """Regress absolute errors over (start, lead, cell) on the predictors: gamma, log link.

    The fewer the blocks of dates, the more the slopes shrink. Past `verified_leads` the size
    grows like a random walk's.
    """
    errors = errors / predictors.weather
    slopes = np.zeros((errors.shape[1], ErrorPredictors.COUNT), np.float32)
    for lead in range(1, verified_leads + 1):
        rows = np.flatnonzero(np.isfinite(errors[:, lead - 1]))
        rows = np.random.default_rng(0).permutation(rows)[:40_000]
        x = np.stack([x.ravel()[rows] for x in predictors.at(lead)], axis=1).astype(np.float64)
        sizes = abs(errors[:, lead - 1].ravel()[rows]) + SMALLEST_SIZE
        slopes[lead - 1] = _gamma_regression(x, sizes, 0.2 / blocks) if len(rows) else 0
    slopes[verified_leads:] = slopes[verified_leads - 1]
    slopes[:, 0] += 0.5 * np.log((np.arange(1, len(slopes) + 1) / verified_leads).clip(min=1))
    return slopes


def _gamma_regression(x: Floats, y: Floats, penalty: float) -> Floats:
    """Fit E[y] = exp(x @ slopes) by Fisher scoring. The first column is the free intercept."""
    ridge = penalty * np.diag(np.arange(x.shape[1]) > 0)
    information = x.T @ x / len(x) + ridge
    slopes: Floats = np.log(y.mean()) * np.eye(x.shape[1])[0]
    for _ in range(8):
        score = x.T @ (y / np.exp(x @ slopes) - 1).clip(max=10) / len(x) - ridge @ slopes
        slopes += np.linalg.solve(information, score)
    return slopes


def to_bins(standard: Floats) -> Indices:
    width = EDGES[1] - EDGES[0]
    bins: Indices = ((standard - EDGES[0]) / width).clip(0, len(CENTRES) - 1).astype(np.intp)
    return bins


def count_errors(standard: Floats) -> Floats:
    """Count errors in units of their size, from (start, lead, cell) to (lead, bin)."""
    return np.array(
        [
            np.bincount(to_bins(errors[np.isfinite(errors)]), minlength=len(CENTRES))
            for errors in standard.swapaxes(0, 1)
        ],
        np.float32,
    )


def standard_quantiles(histogram: Floats, blocks: int, levels: Floats) -> Floats:
    """Return quantiles over (level, lead) of the error, in units of its size.

    A bias over a few years is no guide to the next few, so it widens the distribution and does not
    shift it. Having seen only so many blocks of dates widens it too.
    """
    normal = np.exp(-(CENTRES**2) / np.pi)  # its mean absolute value is 1
    pooled = lead_pooling(len(histogram)) @ histogram + PRIOR_ERRORS * normal / normal.sum()
    pooled /= pooled.sum(axis=1, keepdims=True)
    bias, square = pooled @ CENTRES, pooled @ CENTRES**2
    below = np.cumulative_sum(pooled, axis=1, include_initial=True)
    quantiles = np.stack([np.interp(levels, shares, EDGES) for shares in below], axis=1)
    widening = np.sqrt(square / (square - bias**2) * (1 + 1 / blocks))
    centred: Floats = ((quantiles - bias) * widening).astype(np.float32)
    return centred


def log_shortfall(standard: Floats, interval: Floats) -> Floats:
    """Return by lead the log of the widening that would have made the band cover 80% of errors.

    A month holds few independent errors, so the count at each lead is pooled with the others'.
    """
    low, high = interval[..., None]
    outside, seen = (
        lead_pooling(standard.shape[1], STRETCH_POOLING) @ flags.sum(axis=(0, 2))
        for flags in ((standard < low) | (standard > high), np.isfinite(standard))
    )
    return np.asarray((outside - 0.2 * seen) / np.maximum(seen, 1) / COVERAGE_SLOPE)


def even_levels(count: int) -> Floats:
    """Return the middles of `count` equal slices of probability."""
    return (np.arange(count) + 0.5) / count
