"""A sequence network as a daily member, shared by all cells.

A linear path runs round the network: the linear member's forecast. That is solved outright, which
gradient descent would take most of its steps to do less well.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.layout import in_batches
from oceancast.models.data.surroundings import PLACE_TERMS, places
from oceancast.models.members import daily_features as features
from oceancast.models.members import kd4sp
from oceancast.models.members.baselines import DAMPED
from oceancast.models.members.gru_ekan import network as gru_ekan
from oceancast.models.members.gru_ekan.network import GRUEKAN
from oceancast.models.members.kd4sp import KD4SP
from oceancast.models.members.linear import regression
from oceancast.models.training import loop as training
from oceancast.models.training import networks
from oceancast.models.training.rounds import State, TrainingRound

Build = Callable[[int, int, int], GRUEKAN | KD4SP]  # from features, horizon and context

SCHEDULE = training.Schedule(1500, 5e-3, weight_decay=0.1, validate_every=100, patience=4)
MOST_PASSES = 3  # a few sites are soon learned by heart
VALIDATION_ROWS = 4096
GRID_EPOCHS = 4  # after which the spline knots stay put
CORE_GAIN = 0.3
DIGEST = 32
ROWS_AT_ONCE = 1024
PATCH = 30  # days that a recurrent layer reads at once; the latest few are in the context too


class Corrector(nn.Module):
    """The paper's network, given a digest of the context. Long leads leave it little to find."""

    gain: Tensor

    def __init__(self, build: Build, channels: int, context: int, horizon: int) -> None:
        super().__init__()
        self.digest = nn.Linear(context, DIGEST)
        self.core = build(channels, horizon, DIGEST)
        gain = CORE_GAIN * torch.arange(1.0, horizon + 1) ** -0.5
        self.register_buffer("gain", gain, persistent=False)

    def forward(self, history: Tensor, context: Tensor) -> Tensor:
        correction: Tensor = self.gain * self.core(history, self.digest(context))
        return correction

    def loss(self, history: Tensor, context: Tensor, missed: Tensor) -> Tensor:
        output, auxiliary = self.core.forward_with_auxiliary(history, self.digest(context))
        return _error(self.gain * output, missed) + 0.1 * auxiliary


@dataclass(frozen=True)
class Network:
    name: str
    build: Build
    schedule: training.Schedule = SCHEDULE
    batch: int = 256

    def fit(self, data: Anomalies, round_: TrainingRound) -> State:
        lasting = data.climatology.damping.mean(axis=1)
        state = {"size": np.sqrt(1 - lasting**2 + 1e-3).astype(np.float32)}
        state |= features.LINEAR.fit(data, round_)
        with networks.seeded(round_.effort.seed):
            network = self._network(data, round_.horizon, round_.previous)
        self.teach(network, state, data, round_)
        return state | networks.weights_under("net.", network)

    def teach(
        self, network: Corrector, state: State, data: Anomalies, round_: TrainingRound
    ) -> training.TrainingReport:
        """With nothing held out, the round is checked on the whole record."""
        end, effort = len(data.times), round_.effort
        checked = range(round_.until - 1 if round_.until < end else 0, end)
        *inputs, missed = _draw(state, data, checked, VALIDATION_ROWS, np.random.default_rng(0))
        sample = _draw(state, data, range(round_.until), 512, np.random.default_rng(1))

        steps = min(self.schedule.steps, MOST_PASSES * end * data.layout.size / self.batch)

        def adapt(network: Corrector, step: int) -> None:
            early = step < GRID_EPOCHS * self.schedule.validate_every and not round_.previous
            if early and isinstance(network.core, GRUEKAN):
                network.core.adapt_grids(
                    sample[0], network.digest(sample[1].to(network.gain.device))
                )

        return training.train(
            network,
            Corrector.loss,
            lambda _, random: _draw(
                state, data, range(round_.until), self.batch, random, flip=True
            ),
            lambda network: float(_error(networks.predict(network, *inputs), missed)),
            self.schedule.for_round(round_, steps * effort.share, fewest=20, seed=effort.seed),
            resume=round_.resume,
            on_checkpoint=round_.on_checkpoint,
            before_epoch=adapt,
            clock=round_.clock,
            name=self.name,
        )

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        device = networks.best_device()
        network = self._network(data, len(state["size"]), state).to(device)

        def correct(block: Indices) -> Floats:
            history, context = _inputs(data, np.tile(starts, len(block)), block.repeat(len(starts)))
            own = networks.predict(network, history, context).numpy() * state["size"]
            x = context.numpy()[:, :-PLACE_TERMS].reshape(len(block), len(starts), -1)
            return np.asarray(regression(state, x, block) + own.reshape(*x.shape[:2], -1))

        blocks = in_batches(cells, networks.rows_at_once(ROWS_AT_ONCE, device) // len(starts))
        by_lead = np.concatenate(networks.feed(correct, blocks)).transpose(1, 2, 0)
        forecast: Floats = DAMPED.predict(state, data, starts, cells) + by_lead
        return forecast

    def _network(self, data: Anomalies, horizon: int, state: State | None) -> Corrector:
        history, context = _inputs(data, np.array([data.earliest]), np.zeros(1, int))
        network = Corrector(self.build, history.shape[-1], context.shape[-1], horizon)
        networks.load_under("net.", network, state or {})
        return network


def _error(correction: Tensor, missed: Tensor) -> Tensor:
    leads = torch.arange(1, missed.shape[1] + 1, device=missed.device)
    return networks.masked_mse(correction, missed, 1 / leads)


def _draw(
    state: State,
    data: Anomalies,
    steps: range,
    count: int,
    random: np.random.Generator,
    *,
    flip: bool = False,
) -> list[Tensor]:
    """Return inputs, and what the linear path missed, for random starts and cells.

    With `flip`, half have their sign turned, so that the network cannot learn a few years' bias.
    """
    starts = random.integers(steps.start, steps.stop - 1, count)
    cells = random.integers(data.layout.size, size=count)
    ahead = starts[:, None] + np.arange(1, len(state["size"]) + 1)
    truth = data.truth[ahead.clip(max=steps.stop - 1), cells[:, None]]
    truth[ahead >= steps.stop] = np.nan
    base = data.climatology.damping.T[cells] * data.values[0, starts, cells, None]
    history, context = _inputs(data, starts, cells)
    base += regression(state, context.numpy()[:, None, :-PLACE_TERMS], cells)[:, 0]
    missed = torch.from_numpy((truth - base) / state["size"])
    for values in (history, context[:, :-PLACE_TERMS], missed) if flip else ():
        values[::2] *= -1
    return [history, context, missed]


def _inputs(data: Anomalies, starts: Indices, cells: Indices) -> list[Tensor]:
    context = np.hstack([features.summary(data, starts, cells), data.derived(places)[cells]])
    return [torch.from_numpy(features.history(data, starts, cells)), torch.from_numpy(context)]


NETWORKS = {
    network.name: network
    for network in (
        Network("gru-ekan", partial(GRUEKAN, architecture=gru_ekan.Architecture(patch=PATCH))),
        Network("kd4sp", partial(KD4SP, architecture=kd4sp.Architecture(patch=PATCH))),
    )
}
