"""The recipe for daily sea temperature."""

import numpy as np
import pandas as pd

from oceancast.arrays import Floats
from oceancast.models.data.layout import Layout
from oceancast.models.design import Design
from oceancast.models.members import daily_features as features
from oceancast.models.members.baselines import CLIMATOLOGY, PERSISTENCE
from oceancast.models.members.daily_networks import DAMPED, NETWORKS
from oceancast.models.members.linear import Linear
from oceancast.steps import Step, harmonics
from oceancast.variables import PHYSICS

HARMONICS = 4


def seasons(times: pd.DatetimeIndex) -> Floats:
    return harmonics(times, HARMONICS)


def fit_climatology(values: Floats, times: pd.DatetimeIndex, layout: Layout) -> Floats:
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


LINEAR = Linear(
    features.features, penalty=1e-3, local_penalty=0.08, growth=1.5, base=DAMPED, caution=3
)
DESIGN = Design(
    step=Step.DAY,
    horizon=PHYSICS.horizon,
    history_steps=features.HISTORY,
    seasons=seasons,
    fit_climatology=fit_climatology,
    members=(CLIMATOLOGY, PERSISTENCE, DAMPED, LINEAR, *NETWORKS),
    memory=0.95,
)
