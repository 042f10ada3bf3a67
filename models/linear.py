"""Ridge regression of the anomaly at each lead on a design's features."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from oceancast.models.anomalies import Anomalies
from oceancast.models.design import Lesson, State, in_blocks
from oceancast.models.layout import Floats, Indices

# (data, starts, cells) -> float32 over (cell, start, feature), from each start and earlier steps
Features = Callable[[Anomalies, Indices, Indices], Floats]

SHARED_ROWS = 1_000_000
ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Linear:
    """One regression a lead, shared by all cells."""

    features: Features
    penalty: float = 1e-3  # on slopes of features scaled to unit size, for each row
    name: str = "linear"
    years_needed: float = 2

    def fit(self, data: Anomalies, lesson: Lesson) -> State:
        starts = np.arange(lesson.until - 1)
        cells = data.layout.sample(SHARED_ROWS // len(starts))
        leads = np.arange(1, lesson.horizon + 1)
        gram, moments = 0.0, 0.0
        for _, x, y in examples(self.features, data, starts, cells, leads, lesson.until):
            more = normal_equations(x.reshape(-1, x.shape[-1]), y.reshape(-1, len(leads)))
            gram, moments = gram + more[0], moments + more[1]
        return {"slopes": solve_ridge(gram, moments, self.penalty).T.astype(np.float32)}

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        blocks = in_blocks(cells, ROWS_AT_ONCE // len(starts))
        forecasts = [self.features(data, starts, block) @ state["slopes"] for block in blocks]
        return np.concatenate(forecasts).transpose(1, 2, 0)


def examples(
    features: Features, data: Anomalies, starts: Indices, cells: Indices, leads: Indices, until: int
) -> Iterator[tuple[Indices, Floats, Floats]]:
    for block in in_blocks(cells, ROWS_AT_ONCE // len(starts)):
        targets = data.targets(starts, leads, block, until).transpose(2, 0, 1)
        yield block, features(data, starts, block), targets


def normal_equations(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return X'X over (lead, feature, feature) and X'y over (lead, feature), skipping NaN in y."""
    seen = np.isfinite(y)
    whole = seen.all(axis=1)
    complete, partial = x[whole], x[~whole]
    by_lead = np.stack([(rows := partial[known]).T @ rows for known in seen[~whole].T])
    gram = (complete.T @ complete).astype(np.float64) + by_lead
    return gram, (np.where(seen, y, 0).T @ x).astype(np.float64)


def solve_ridge(gram: Floats, moments: Floats, penalty: float) -> Floats:
    power = np.diagonal(gram, axis1=-2, axis2=-1)
    ridge = (penalty * power + 1e-9)[..., None] * np.eye(gram.shape[-1])
    return np.linalg.solve(gram + ridge, moments[..., None])[..., 0]
