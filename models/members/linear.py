"""Ridge regression of the anomaly at each lead on some features.

One regression is shared by all cells. A second, far more strongly penalised, lets each cell depart
from it, which is how the model learns where its currents come from.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.layout import in_batches
from oceancast.models.members.baselines import CLIMATOLOGY, Baseline
from oceancast.models.training.rounds import State, TrainingRound

# (data, starts, cells) -> float32 over (cell, start, feature), from each start and earlier steps
Features = Callable[[Anomalies, Indices, Indices], Floats]

SHARED_ROWS = 600_000
LOCAL_ROWS = 6_000_000
FEWEST_LOCAL_STARTS = 2000  # a larger grid than allows these keeps to the shared regression
ROWS_AT_ONCE = 50_000
LONGEST_MEMORY = 1000  # in steps
KNOTS = np.array([1, 2, 3, 5, 8, 14, 24, 45])  # the leads between which local slopes are straight


@dataclass(frozen=True)
class Linear:
    """Penalties are for each row, on features of unit size, and grow as lead ** `growth`."""

    features: Features
    penalty: float
    local_penalty: float
    growth: float
    base: Baseline = CLIMATOLOGY  # the forecast that it corrects, and that the penalties draw it to
    caution: float = 0  # see `_slowness_penalty`
    pooling: float = 0  # the width, in cells, over which local regressions share their data
    name: str = "linear"
    years_needed: float = 2

    def fit(self, data: Anomalies, round_: TrainingRound) -> State:
        """The daily networks start from these slopes too, so they are solved only once a round."""
        solved: dict[object, State] = data.derived(_solutions)
        may_be_local = round_.previous is None or "local" in round_.previous  # as was validated
        if (key := (self, round_.horizon, round_.until, may_be_local)) not in solved:
            slopes, slow = self._shared(data, round_.horizon, round_.until)
            solved[key], starts = {"slopes": slopes}, np.arange(round_.until - 1)
            stride = -(-len(starts) * data.layout.size // LOCAL_ROWS)
            is_small = stride == 1 or len(starts) // stride >= FEWEST_LOCAL_STARTS
            if is_small and may_be_local and data.climatology.whole is None:
                local = self._local(solved[key], data, starts[::stride], slow, round_)
                solved[key]["local"] = local
        return dict(solved[key])

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        forecasts = [
            regression(state, self.features(data, starts, block), block)
            for block in in_batches(cells, ROWS_AT_ONCE // len(starts))
        ]
        correction = np.concatenate(forecasts).transpose(1, 2, 0)
        return np.asarray(self.base.predict(state, data, starts, cells) + correction)

    def _shared(self, data: Anomalies, horizon: int, until: int) -> tuple[Floats, Floats]:
        """Return the slopes over (feature, lead) that all cells share, and the slowness penalty."""
        starts, leads = np.arange(until - 1), np.arange(1, horizon + 1)
        cells = data.layout.sample(max(SHARED_ROWS // len(starts), 1))
        gram, moments, change = np.zeros(()), np.zeros(()), np.zeros(())
        for x, y in self._examples(data, starts, cells, leads, until):
            more = _normal_equations(x.reshape(-1, x.shape[-1]), y.reshape(-1, len(leads)))
            gram, moments = gram + more[0], moments + more[1]
            steps = np.diff(x, axis=1)
            change = change + np.einsum("csf,csf->f", steps, steps)
        power = gram[0].diagonal() + 1e-6
        slow = self._slowness_penalty(power, change, data, until)
        ridge = np.add.outer(self.penalty * leads**self.growth, slow)[:, None] * np.diag(power)
        return np.linalg.solve(gram + ridge, moments[..., None])[..., 0].T.astype("f4"), slow

    def _slowness_penalty(
        self, power: Floats, change: Floats, data: Anomalies, until: int
    ) -> Floats:
        """Penalise each feature by how many steps it lasts, the more so in a short record.

        A few years hold few independent values of a slow feature. They also set the normal, so
        their long anomalies must cancel, and a regression would learn that as a law.
        """
        seen = int(np.isfinite(data.truth[:until]).any(axis=1).sum())
        years = max(seen, 1) / data.climatology.step.per_year
        lasting = np.minimum(4 * power / (change + 1e-12), LONGEST_MEMORY)  # as for an AR(1)
        return np.asarray(self.caution * lasting / years**3)

    def _local(
        self, state: State, data: Anomalies, starts: Indices, slow: Floats, round_: TrainingRound
    ) -> Floats:
        """Return slopes over (cell, feature, knot) for what the shared regression misses."""
        knots, grams, moments = knots_of(round_.horizon), [], []
        cells = np.arange(data.layout.size)
        for x, y in self._examples(data, starts, cells, knots, round_.until):
            grams.append(x.mT @ x)
            missed = y.mT - state["slopes"].T[knots - 1] @ x.mT
            moments.append(x.mT @ np.where(np.isnan(missed), 0, missed).mT)
        gram, moment = np.concatenate(grams), np.concatenate(moments)
        if self.pooling:
            gram, moment = (
                np.asarray(data.layout.smooth(x.T, self.pooling).T, x.dtype) for x in (gram, moment)
            )
        size = np.sqrt(gram.mean(axis=0).diagonal()[:, None] + 1e-6)
        scaled = gram / size / size.T + np.diag(slow.astype(gram.dtype))
        strengths, axes = np.linalg.eigh(scaled)  # one factoring serves every lead
        damped = strengths[..., None] + self.local_penalty * knots**self.growth
        local: Floats = axes @ (axes.mT @ (moment / size) / damped).astype(np.float32) / size
        return local.astype(np.float16)

    def _examples(
        self, data: Anomalies, starts: Indices, cells: Indices, leads: Indices, until: int
    ) -> Iterator[tuple[Floats, Floats]]:
        for block in in_batches(cells, ROWS_AT_ONCE // len(starts)):
            missed = data.targets(starts, leads, block, until)
            missed -= self.base.at(data, starts, leads, block)
            yield self.features(data, starts, block), missed.transpose(2, 0, 1)


def regression(state: State, x: Floats, cells: Indices) -> Floats:
    """Apply the slopes to features over (cell, start, feature), giving (cell, start, lead)."""
    shared: Floats = (x.reshape(-1, x.shape[-1]) @ state["slopes"]).reshape(*x.shape[:2], -1)
    if "local" not in state:
        return shared
    at_knots = x @ state["local"][cells].astype("f4")
    return np.asarray(shared + np.tensordot(at_knots, between_knots(shared.shape[-1]), 1))


def _solutions(_: Anomalies) -> dict[object, State]:
    return {}


def knots_of(horizon: int) -> Indices:
    return np.unique(np.r_[KNOTS.clip(max=horizon), horizon])


@cache
def between_knots(horizon: int) -> Floats:
    """Return the weights over (knot, lead) that join values at the knots with straight lines."""
    knots, leads = knots_of(horizon), np.arange(1, horizon + 1)
    return np.array([np.interp(leads, knots, hat) for hat in np.eye(len(knots))], np.float32)


def _normal_equations(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return X'X over (lead, feature, feature) and X'y over (lead, feature), skipping NaN in y."""
    seen = np.isfinite(y)
    unseen = np.stack([(rows := x[gaps]).T @ rows for gaps in ~seen.T])
    gram = (x.T @ x).astype(np.float64) - unseen
    return gram, (np.where(seen, y, 0).T @ x).astype(np.float64)
