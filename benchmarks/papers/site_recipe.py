"""The GRU-EKAN paper's recipe: one network a site, raw values, one day ahead, batches of 32."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.papers.results import training_summary
from oceancast.models.members.gru_ekan.network import GRUEKAN, PUBLISHED
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.loop import Schedule, train
from oceancast.models.training.networks import masked_mse, predict, seeded

GRID_STEPS = 500  # the spline knots follow the data until then
PATIENCE = 12  # rounds; a shorter wait ends runs on the noise of a rate that is still high


class Transformer(nn.Module):
    def __init__(self, features: int, size: int = 48) -> None:
        super().__init__()
        self.embedding, self.head = nn.Linear(features, size), nn.Linear(size, 1)
        self.position = nn.Parameter(0.02 * torch.randn(365, size))
        self.encoder = nn.TransformerEncoderLayer(size, 3, 64, dropout=0.0, batch_first=True)

    def forward(self, history: Tensor) -> Tensor:
        return self.head(
            self.encoder(self.embedding(history) + self.position[: history.shape[1]])[:, -1]
        )

    def forward_with_auxiliary(self, history: Tensor) -> tuple[Tensor, float]:
        return self(history), 0.0


def _variant(**changes: Any) -> Callable[[int], nn.Module]:
    return lambda features: GRUEKAN(
        features, 1, architecture=replace(PUBLISHED, l2=1e-7, **changes)
    )


MODELS = {
    "GRU": _variant(head="linear"),
    "LSTM": _variant(head="linear", recurrent="lstm"),
    "Transformer": Transformer,
    "LSTM-EKAN": _variant(recurrent="lstm"),
    "GRU-EKAN": _variant(),
}


def learned_steps(until: int) -> int:
    return int(0.9 * until)


def run(
    values: np.ndarray, model: str, until: int, window: int, steps: int, seed: int, **resuming: Any
) -> Checkpoint:
    """`values` are over (time, variable), the target first. Steps from `until` on are the test."""
    learned = learned_steps(until)
    centre, scale = np.nanmean(values[:learned], 0), np.nanstd(values[:learned], 0)
    series = torch.tensor((values - centre) / scale).float()

    def examples(targets: np.ndarray) -> tuple[Tensor, Tensor]:
        return series[targets[:, None] + np.arange(-window, 0)].nan_to_num(), series[targets, :1]

    def loss(network: Any, history: Tensor, actual: Tensor) -> Tensor:
        made, penalty = network.forward_with_auxiliary(history)
        return masked_mse(made, actual) + penalty

    def adapt(network: nn.Module, step: int) -> None:
        if step < GRID_STEPS and isinstance(network, GRUEKAN):
            network.adapt_grids(examples(np.linspace(window, learned - 1, 256, dtype=int))[0])

    history, actual = examples(np.arange(learned, until))
    with seeded(seed):
        network = MODELS[model](values.shape[1])
    report = train(
        network,
        loss,
        lambda _, random: examples(random.integers(window, learned, 32)),
        lambda network: float(masked_mse(predict(network, history), actual)),
        Schedule(steps, 1e-3, validate_every=250, patience=PATIENCE, seed=seed),
        before_epoch=adapt,
        clock=time.process_time,
        **resuming,
    )
    made = predict(network, examples(np.arange(until, len(values)))[0]).numpy()[:, 0]
    timing = {
        "validation_mse": report.best.validation_loss * float(scale[0]) ** 2,
        "seconds_to_best": report.best.seconds,
    }
    return Checkpoint({"test": centre[0] + scale[0] * made}, training_summary(report) | timing)
