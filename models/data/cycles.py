"""The seasonal cycle of a daily record and of a monthly one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oceancast.arrays import Floats
from oceancast.models.data import monthly_normals
from oceancast.models.data.layout import Layout
from oceancast.steps import Step, harmonics

HARMONICS = 4


@dataclass(frozen=True)
class Cycle:
    step: Step
    seasons: Callable[[pd.DatetimeIndex], Floats]  # the cycle's basis, over (time, term)
    # (values over (time, cell) with gaps, times, layout) -> finite weights over (term, cell)
    fit: Callable[[Floats, pd.DatetimeIndex, Layout], Floats]
    memory: float  # the share of an anomaly that is carried a step into an unfilled gap
    damping_prior: float  # how many observations the region's damping counts for at a cell


def seasons(times: pd.DatetimeIndex) -> Floats:
    return harmonics(times, HARMONICS)


def fit_harmonics(values: Floats, times: pd.DatetimeIndex, layout: Layout) -> Floats:
    """Fit each cell's cycle by least squares, with a penalty on wiggles that the data leave free.

    A cell seen in under ten calendar months gets its mean alone. One never seen gets the region's.
    """
    basis, seen = seasons(times).astype(np.float32), np.isfinite(values)
    terms, weights = basis.shape[1], seen.astype(np.float32)
    counts = seen.sum(axis=0)
    totals = np.where(seen, values, 0).sum(axis=0, dtype=np.float64)
    means = np.where(counts > 0, totals / counts.clip(min=1), totals.sum() / max(counts.sum(), 1))
    departures = np.where(seen, values - means.astype(np.float32), 0)
    products = (basis[:, :, None] * basis[:, None]).reshape(-1, terms**2)
    grams = (weights.T @ products).reshape(-1, terms, terms).astype(np.float64)
    roughness = np.diag([1e-6, *np.tile(np.arange(1, HARMONICS + 1) ** 4 / 4, 2)])
    fitted = np.linalg.solve(grams + roughness, (departures.T @ basis)[..., None])[..., 0].T
    months = np.equal.outer(np.arange(1, 13), times.month.to_numpy()).astype(np.float32)
    fitted[:, np.count_nonzero(months @ weights, axis=0) < 10] = 0
    fitted[0] += means
    return fitted


DAILY = Cycle(Step.DAY, seasons, fit_harmonics, memory=0.95, damping_prior=100)
MONTHLY = Cycle(
    Step.MONTH, monthly_normals.months, monthly_normals.fit_normals, memory=0.4, damping_prior=300
)
