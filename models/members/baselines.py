"""The forecasts that cost nothing: climatology, persistence and damped persistence."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies, Climatology
from oceancast.models.training.rounds import State, TrainingRound
from oceancast.steps import DAYS_A_YEAR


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


@dataclass(frozen=True)
class Damped(Baseline):
    """`at` is for the steps that the normal was fitted on, and `predict` for those after them."""

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        fitted, share = super().predict(state, data, starts, cells), fading_share(data.climatology)
        return np.asarray(share * fitted + (1 - share) * _latest(data, starts, cells))


def fading_share(climatology: Climatology) -> float:
    """Return how much of the fitted fading holds after a short record.

    Its normal has absorbed the slow anomalies of its few years, so what is left seems to fade fast.
    Later anomalies hold that normal's error too, which does not fade at all.
    """
    if climatology.cycle.fading_years is None:
        return 1.0
    years = (climatology.last - climatology.first).days / DAYS_A_YEAR
    return math.sqrt(np.interp(years, climatology.cycle.fading_years, (0, 1)))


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
DAMPED = Damped("damped", _damped)
