"""The seasonal cycle of a daily record and of a monthly one, and how long their errors last."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oceancast.arrays import Floats
from oceancast.models.data.layout import Layout
from oceancast.models.data.monthly_normals import fit_normals, months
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
    bias_years: float  # the memory of a forecast's mean error; a short one chases passing spells
    stretch_years: float  # in which a band makes up most of a shortfall in its coverage
    # The years of record from which any of the fitted fading holds, and all of it. None: always.
    fading_years: tuple[float, float] | None = None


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
    in_month = np.equal.outer(np.arange(1, 13), times.month.to_numpy()).astype(np.float32)
    fitted[:, np.count_nonzero(in_month @ weights, axis=0) < 10] = 0
    fitted[0] += means
    return fitted


DAILY = Cycle(
    Step.DAY,
    seasons,
    fit_harmonics,
    0.95,
    damping_prior=100,
    bias_years=2.5,
    stretch_years=1,
    fading_years=(0.4, 8),
)
# Seas warm steadily, but a year of high chlorophyll says little of the next.
MONTHLY = Cycle(
    Step.MONTH, months, fit_normals, 0.4, damping_prior=300, bias_years=20, stretch_years=0.5
)
