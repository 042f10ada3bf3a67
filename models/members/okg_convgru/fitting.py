"""Sliding windows over a record of maps, scheduled sampling, and the call to the training loop."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from oceancast.arrays import Indices
from oceancast.models.members.okg_convgru.sequence import MONTHS_IN, MONTHS_OUT
from oceancast.models.training.loop import Schedule, TrainingReport, train
from oceancast.models.training.networks import masked_mse, predict

VALUES_AT_ONCE = 2_000_000  # in a batch of histories that is only forecast


@dataclass(frozen=True)
class Maps:
    """A record over [time, row, column, variable]."""

    inputs: Tensor  # without gaps
    targets: Tensor  # NaN on land and wherever the input was filled
    months: Tensor  # January is 0

    def history(self, starts: Indices) -> tuple[Tensor, Tensor]:
        """Return the months up to each start, with zeros before the record, and its month."""
        steps = torch.as_tensor(starts)[:, None] + torch.arange(1 - MONTHS_IN, 1)
        images = self.inputs[steps.clamp(min=0)]
        images[steps < 0] = 0
        return images, self.months[steps[:, -1]]

    def future(self, starts: Indices, leads: int, until: int) -> Tensor:
        """Return the observations after each start, with NaN from step `until` on."""
        steps = torch.as_tensor(starts)[:, None] + torch.arange(1, leads + 1)
        images = self.targets[steps.clamp(max=until - 1)]
        images[steps >= until] = torch.nan
        return images

    def forecast(self, model: nn.Module, starts: Indices) -> Tensor:
        batch = max(1, VALUES_AT_ONCE // (MONTHS_IN * self.inputs[0].numel()))
        return predict(model, *self.history(starts), batch_size=batch)


@dataclass(frozen=True)
class Batches:
    """What a training step sees. The defaults are the paper's."""

    batch: int = 2
    teacher_share: float = 1.0  # the chance, at first, that a true month is fed back
    teacher_decay: float = 2e-5  # its fall at each step
    leads: tuple[int, ...] = (MONTHS_OUT,)  # how far the steps unroll, in turn
    lead_decay: float = 1.0  # each lead's weight in the loss, against the lead before
    others_weight: float = 1.0  # of each variable but the target
    flip: bool = False  # also learn from anomalies with their sign turned

    def loss(self, forecast: Tensor, observed: Tensor) -> Tensor:
        leads, variables = (
            torch.arange(forecast.shape[n], device=forecast.device) for n in (1, -1)
        )
        by_variable = torch.where(variables == 0, 1.0, self.others_weight)
        weight = self.lead_decay ** leads[:, None, None, None] * by_variable
        return masked_mse(forecast, observed, weight)

    def draw(
        self, maps: Maps, learned: range, step: int, random: np.random.Generator
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return a batch: histories, their months, what followed, and the teacher's months."""
        starts = random.integers(first_start(learned), learned.stop - 1, self.batch)
        history, month = maps.history(starts)
        observed = maps.future(starts, self.leads[step % len(self.leads)], learned.stop)
        if self.flip:
            sign = torch.tensor(random.choice([-1.0, 1.0], (self.batch, 1, 1, 1, 1))).float()
            history, observed = sign * history, sign * observed
        taught = random.random(observed.shape[:2]) < self.teacher_share - self.teacher_decay * step
        teacher = observed.where(torch.tensor(taught)[..., None, None, None], torch.nan)
        return history, month, observed, teacher


def first_start(steps: range) -> int:
    return min(steps.start + MONTHS_IN - 1, steps.stop - 2)


def fit(
    model: nn.Module,
    maps: Maps,
    learned: range,
    checked: range,
    batches: Batches,
    schedule: Schedule,
    **options: Any,
) -> TrainingReport:
    """Train on the steps in `learned`, and keep the weights that best forecast `checked`."""
    starts = np.arange(max(checked.start - 1, 0), checked.stop - 1)
    held_out = maps.future(starts, MONTHS_OUT, checked.stop)[..., :1]

    def loss(
        model: nn.Module, history: Tensor, month: Tensor, observed: Tensor, teacher: Tensor
    ) -> Tensor:
        return batches.loss(model(history, month, observed.shape[1], teacher), observed)

    return train(
        model,
        loss,
        lambda step, random: batches.draw(maps, learned, step, random),
        lambda model: float(batches.loss(maps.forecast(model, starts)[..., :1], held_out)),
        schedule,
        **options,
    )
