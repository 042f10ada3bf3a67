"""Fit least squares to a table's target, and a network to what least squares misses."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from oceancast.models.members.kd4sp import KD4SP, Architecture
from oceancast.models.series.windows import Windows
from oceancast.models.training.loop import Schedule, TrainingReport, train
from oceancast.models.training.networks import masked_mse, predict, seeded
from oceancast.verification import scores

Forecast = Callable[[np.ndarray], np.ndarray]  # origins -> [origin, lead], standardised

SCHEDULE = Schedule(steps=1500, validate_every=100, weight_decay=0.1)
VALUES_AT_ONCE = 4_000_000
VALIDATION_WINDOWS = 2500  # neighbouring windows are nearly the same, so more add little


@dataclass(frozen=True)
class Settings:
    architecture: Architecture = field(default_factory=Architecture)
    schedule: Schedule = SCHEDULE
    batch_size: int = 128


class LeastSquares:
    """Each lead as a linear function of the target's own differenced history."""

    def __init__(self, windows: Windows) -> None:
        self.windows = windows
        origins = spread(windows.training, VALUES_AT_ONCE // (windows.history + windows.horizon))
        x, y = self._design(origins), windows.future(origins) - windows.continued(origins)
        whole = x.T @ x
        ridge = np.diag(np.diag(whole) / len(x) + 1e-12)  # the weight of one more window
        self.weights = np.column_stack(
            [
                np.linalg.solve(whole - x[gap].T @ x[gap] + ridge, moment)
                for gap, moment in zip(np.isnan(y).T, np.nan_to_num(y).T @ x, strict=True)
            ]
        )

    def __call__(self, origins: np.ndarray) -> np.ndarray:
        return np.asarray(self.windows.continued(origins) + self._design(origins) @ self.weights)

    def _design(self, origins: np.ndarray) -> np.ndarray:
        return np.column_stack([self.windows.differenced(origins), np.ones(len(origins))])


class Corrected:
    """A base forecast plus a network's correction."""

    def __init__(self, windows: Windows, base: Forecast) -> None:
        self.windows, self.base = windows, base
        sample = spread(windows.training, VALIDATION_WINDOWS)
        self.input_scale = max(float(windows.differenced(sample).std()), 1e-9)
        self.output_scale = max(float(scores.rmse(base(sample), windows.future(sample))), 1e-9)

    def fit(self, settings: Settings, build: Callable[..., nn.Module] = KD4SP) -> TrainingReport:
        windows = self.windows
        held_out = spread(windows.validation, VALIDATION_WINDOWS)
        inputs, missed = self._inputs(held_out), self._missed(held_out)
        with seeded(settings.schedule.seed):
            self.network = build(
                inputs[0].shape[2], windows.horizon, inputs[1].shape[1], settings.architecture
            )

        def batch(step: int, random: np.random.Generator) -> tuple[Tensor, ...]:
            origins = random.choice(windows.training, settings.batch_size)
            return *self._inputs(origins), self._missed(origins)

        def validate(network: nn.Module) -> float:
            return masked_mse(predict(network, *inputs), missed).item() * self.output_scale**2

        return train(self.network, _loss, batch, validate, settings.schedule, name=build.__name__)

    def __call__(self, origins: np.ndarray) -> np.ndarray:
        correction = predict(self.network, *self._inputs(origins)).numpy()
        return np.asarray(self.base(origins) + self.output_scale * correction)

    def _inputs(self, origins: np.ndarray) -> tuple[Tensor, Tensor]:
        target = (self.windows.differenced(origins) / self.input_scale).astype(np.float32)
        others = self.windows.past(self.windows.inputs, origins)
        history = np.concatenate([target[..., None], others], axis=2)
        return torch.from_numpy(history), torch.from_numpy(np.hstack([target, others[:, -1]]))

    def _missed(self, origins: np.ndarray) -> Tensor:
        missed = (self.windows.future(origins) - self.base(origins)) / self.output_scale
        return torch.from_numpy(missed).float()


def _loss(network: KD4SP, history: Tensor, context: Tensor, missed: Tensor) -> Tensor:
    correction, auxiliary = network.forward_with_auxiliary(history, context)
    return masked_mse(correction, missed) + auxiliary


def spread(origins: np.ndarray, most: int) -> np.ndarray:
    """At most so many, drawn at random: a stride could fall in step with a daily cycle."""
    return np.sort(np.random.default_rng(0).permutation(origins)[:most])
