"""A sequence network as a daily member: shared by all cells, and correcting damped persistence."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from oceancast.models import features, networks, training
from oceancast.models.anomalies import Anomalies
from oceancast.models.baselines import Damped
from oceancast.models.checkpoint import Checkpoint
from oceancast.models.design import Lesson, State, in_blocks
from oceancast.models.gru_ekan import GRUEKAN
from oceancast.models.kd4sp import KD4SP
from oceancast.models.layout import Floats, Indices

DAMPED = Damped(prior_steps=100)


class Corrector(nn.Module):
    def __init__(self, build: Callable[..., nn.Module], channels: int, context: int, horizon: int):
        super().__init__()
        self.core = build(channels, horizon, context)
        self.shortcut = nn.Linear(context, horizon)
        nn.init.zeros_(self.shortcut.weight)
        nn.init.zeros_(self.shortcut.bias)

    def forward(self, history: Tensor, context: Tensor) -> Tensor:
        correction: Tensor = 0.1 * self.core(history, context) + self.shortcut(context)
        return correction


@dataclass(frozen=True)
class Network:
    name: str
    build: Callable[..., nn.Module]
    steps: int = 1000
    years_needed: float = 3

    def fit(self, data: Anomalies, lesson: Lesson) -> State:
        state = DAMPED.fit(data, lesson)
        leads = np.arange(1, lesson.horizon + 1)
        size = np.sqrt(1 - state["damping"].mean(axis=1) ** 2 + 1e-3).astype(np.float32)

        def draw(random: np.random.Generator, count: int, first: int, until: int) -> list[Tensor]:
            starts = random.integers(first, until - 1, count)
            cells = random.integers(data.layout.size, size=count)
            steps = starts[:, None] + leads
            truth = data.truth[steps.clip(max=until - 1), cells[:, None]]
            truth[steps >= until] = np.nan
            base = state["damping"].T[cells] * data.values[0, starts, cells, None]
            return [*_inputs(data, starts, cells), torch.from_numpy((truth - base) / size)]

        end = len(data.times)
        *inputs, truth = draw(np.random.default_rng(0), 2048, (lesson.until - 1) % (end - 1), end)
        with networks.seeded(lesson.effort.seed):
            network = self._network(data, lesson.horizon, lesson.previous)
        steps = max(20, int(self.steps * lesson.effort.share * (0.3 if lesson.previous else 1)))
        training.train(
            network,
            lambda net, history, context, y: networks.masked_mse(net(history, context), y),
            lambda _, random: draw(random, 256, 0, lesson.until),
            lambda net: float(networks.masked_mse(networks.predict(net, *inputs), truth)),
            training.Schedule(steps, validate_every=100, seconds=lesson.seconds),
            resume=lesson.resume,
            on_checkpoint=lesson.on_checkpoint,
            clock=lesson.clock,
            name=self.name,
        )
        weights = networks.save_weights(network).arrays
        return state | {"size": size} | {f"net.{key}": array for key, array in weights.items()}

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        network = self._network(data, len(state["size"]), state)
        every_start, every_cell = np.repeat(starts, len(cells)), np.tile(cells, len(starts))
        corrections = torch.cat(
            [
                networks.predict(network, *_inputs(data, every_start[rows], every_cell[rows]))
                for rows in in_blocks(np.arange(len(every_cell)), 1024)
            ]
        ).numpy()
        by_lead = (corrections * state["size"]).reshape(len(starts), len(cells), -1).swapaxes(1, 2)
        forecast: Floats = DAMPED.predict(state, data, starts, cells) + by_lead
        return forecast

    def _network(self, data: Anomalies, horizon: int, state: State | None) -> Corrector:
        history, context = _inputs(data, np.zeros(1, int), np.zeros(1, int))
        network = Corrector(self.build, history.shape[-1], context.shape[-1], horizon)
        if state:
            weights = {key[4:]: array for key, array in state.items() if key.startswith("net.")}
            networks.load_weights(network, Checkpoint(weights))
        return network


def _inputs(data: Anomalies, starts: Indices, cells: Indices) -> list[Tensor]:
    arrays = features.history(data, starts, cells), features.summary(data, starts, cells)
    return [torch.from_numpy(array) for array in arrays]


NETWORKS = Network("gru-ekan", GRUEKAN), Network("kd4sp", KD4SP)
