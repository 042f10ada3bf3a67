"""The forecasts that cost nothing: climatology, persistence and damped persistence."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.training.rounds import State, TrainingRound


@dataclass(frozen=True)
class Baseline:
    """A member that needs only the climatology."""

    name: str
    at: Callable[[Anomalies, Indices, Indices, Indices], Floats]  # (data, starts, leads, cells)
    years_needed: float = 0

    def fit(self, data: Anomalies, round_: TrainingRound) -> State:
        return {}

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        return self.at(data, starts, data.climatology.leads, cells)


def _normal(data: Anomalies, starts: Indices, leads: Indices, cells: Indices) -> Floats:
    """The usual value for the date."""
    return np.zeros((len(starts), len(leads), len(cells)), np.float32)


def _persisted(data: Anomalies, starts: Indices, leads: Indices, cells: Indices) -> Floats:
    """The latest value, unchanged whatever the season does."""
    normal = data.normal(starts, np.r_[0, leads], cells)
    return np.asarray(_latest(data, starts, cells) + (normal[:, :1] - normal[:, 1:]) / data.scale)


def _damped(data: Anomalies, starts: Indices, leads: Indices, cells: Indices) -> Floats:
    """The latest anomaly, fading as that cell's anomalies do."""
    damping = data.climatology.damping[leads[:, None] - 1, cells]
    return np.asarray(damping * _latest(data, starts, cells))


def _latest(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    return np.asarray(data.values[0][starts[:, None, None], cells])


CLIMATOLOGY = Baseline("climatology", _normal)
PERSISTENCE = Baseline("persistence", _persisted)
DAMPED = Baseline("damped", _damped)
