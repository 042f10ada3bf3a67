"""The forecasts that cost nothing: climatology, persistence and damped persistence."""

from dataclasses import dataclass

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.design import Lesson, State


@dataclass(frozen=True)
class Normal:
    """The usual value for the date."""

    name: str = "climatology"
    years_needed: float = 0

    def fit(self, data: Anomalies, lesson: Lesson) -> State:
        return {"horizon": np.array(lesson.horizon)}

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        return np.zeros((len(starts), int(state["horizon"]), len(cells)), np.float32)


@dataclass(frozen=True)
class Persistence(Normal):
    """The latest value, unchanged whatever the season does."""

    name: str = "persistence"

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        normal = data.normal(starts, np.arange(int(state["horizon"]) + 1), cells)
        forecast: Floats = (
            _latest(data, starts, cells) + (normal[:, :1] - normal[:, 1:]) / data.scale
        )
        return forecast


@dataclass(frozen=True)
class Damped:
    """The latest anomaly times its regression on the anomaly a lead later.

    Each cell's slope is drawn towards the region's, which counts as `prior_steps` observations.
    A network corrects this forecast, and keeps the `damping` array in its own state.
    """

    prior_steps: float
    name: str = "damped"
    years_needed: float = 0

    def fit(self, data: Anomalies, lesson: Lesson) -> State:
        inputs, truth = data.values[0, : lesson.until], data.truth[: lesson.until]
        seen, known, squares = np.isfinite(truth), np.nan_to_num(truth), inputs**2
        damping = np.ones((lesson.horizon, data.layout.size), np.float32)
        for lead in range(1, lesson.horizon + 1):
            products = np.einsum("tc,tc->c", inputs[:-lead], known[lead:])
            power = np.einsum("tc,tc->c", squares[:-lead], seen[lead:])
            if not power.any():  # a lead longer than the record
                damping[lead - 1] = damping[max(lead - 2, 0)]
                continue
            regional = products.sum() / power.sum()
            slope = regional + (products - regional * power) / (power + self.prior_steps)
            damping[lead - 1] = slope.clip(0, 1)
        return {"damping": damping}

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        forecast: Floats = state["damping"][:, cells] * _latest(data, starts, cells)
        return forecast


def _latest(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    return np.asarray(data.values[0][starts[:, None, None], cells])


CLIMATOLOGY = Normal()
PERSISTENCE = Persistence()
