"""The one training loop.

Training goes in epochs of `Schedule.validate_every` steps. An epoch draws its random numbers from
the seed and its first step alone, and ends with a validation and a checkpoint. So a run that is
killed and resumed ends with the same weights as one that was left alone.
"""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from oceancast import progress
from oceancast.fingerprint import fingerprint
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.descent import Descent
from oceancast.models.training.networks import best_device, load_weights, save_weights, seeded
from oceancast.models.training.rounds import TrainingRound

log = logging.getLogger(__name__)

Stop = Literal["steps", "patience", "time"]

WARM_UP_FRACTION = 0.05
FINE_TUNING = 0.25  # of a first training's steps and learning rate


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train, with AdamW."""

    steps: int
    learning_rate: float = 3e-3
    weight_decay: float = 0.0
    validate_every: int = 50
    patience: int = 5  # epochs without a better validation loss, after which training stops
    seconds: float | None = None  # read from the `clock` given to `train`, after each epoch
    anneal: bool = True  # warm the rate up, then lower it to zero along a cosine
    average: bool = True  # validate and keep each epoch's mean weights, not its last
    seed: int = 0

    def for_round(self, round_: TrainingRound, steps: float, fewest: int, seed: int) -> "Schedule":
        """Take `steps` in a first training. One that goes on from earlier weights is gentler."""
        share = FINE_TUNING if round_.previous else 1
        return replace(
            self,
            steps=max(fewest, round(steps * share)),
            learning_rate=self.learning_rate * share,
            seconds=round_.effort.seconds if round_.clock else None,
            seed=seed,
        )

    def rate_at(self, step: int) -> float:
        if not self.anneal:
            return self.learning_rate
        warmth = min(1.0, (step + 1) / (WARM_UP_FRACTION * self.steps))
        return self.learning_rate * warmth * (1 + math.cos(math.pi * step / self.steps)) / 2


@dataclass(frozen=True)
class Epoch:
    step: int
    validation_loss: float
    seconds: float  # since training began, not counting time between a kill and its resume


@dataclass
class TrainingReport:
    """The learning curve. Its first epoch, at step 0, is the network as it was given."""

    epochs: list[Epoch] = field(default_factory=list)
    stopped_by: Stop | None = None

    @property
    def best(self) -> Epoch:
        return min(self.epochs, key=lambda epoch: epoch.validation_loss)

    @property
    def steps(self) -> int:
        return self.epochs[-1].step

    def reason_to_stop(self, schedule: Schedule) -> Stop | None:
        if self.steps - self.best.step >= schedule.patience * schedule.validate_every:
            return "patience"
        if self.steps >= schedule.steps:
            return "steps"
        if schedule.seconds is not None and self.epochs[-1].seconds >= schedule.seconds:
            return "time"
        return None


def train[Network: nn.Module](
    network: Network,
    loss: Callable[..., Tensor],
    batches: Callable[[int, np.random.Generator], Sequence[Tensor]],
    validate: Callable[[Network], float],
    schedule: Schedule,
    *,
    resume: Checkpoint | None = None,
    on_checkpoint: Callable[[Checkpoint], None] | None = None,
    before_epoch: Callable[[Network, int], None] | None = None,
    clock: Callable[[], float] | None = None,
    name: str = "network",
) -> TrainingReport:
    """Train `network` in place, and leave it on the CPU with the weights that validated best.

    Each step minimises `loss(network, *batches(step, random))` on the best device. A GPU replays
    the step, so `loss` must keep to the rules of `Graphed`. `validate` gives the loss on held-out
    data, best through `predict`.

    The weights given are a candidate too. To fine-tune, pass a trained network: it never comes
    back worse on validation. To resume, repeat the call with the last checkpoint that
    `on_checkpoint` received; one from another schedule, network or validation set is ignored.
    """
    if schedule.seconds is not None and clock is None:
        raise ValueError("A schedule with a time budget needs a clock.")
    clock = clock or (lambda: 0.0)
    started = clock()
    network.to(best_device())
    descent = Descent(network, loss, schedule.weight_decay)
    run = _Run(descent, schedule, _validation_loss(network, validate))
    if resume is not None and run.restore(resume):
        log.info("%s: resuming at step %d", name, run.report.steps)
        started -= run.report.epochs[-1].seconds

    while not (stop := run.report.reason_to_stop(schedule)):
        first = run.report.steps
        steps = range(first, min(first + schedule.validate_every, schedule.steps))
        random = np.random.default_rng([schedule.seed, first])
        with seeded(int(random.integers(2**63))):
            if before_epoch:
                before_epoch(network, first)
            descent.descend((schedule.rate_at(step), batches(step, random)) for step in steps)
        with descent.averaged() if schedule.average else nullcontext():
            run.record(Epoch(steps.stop, _validation_loss(network, validate), clock() - started))
        progress.report(f"Training {name}", steps.stop, schedule.steps)
        if on_checkpoint:
            on_checkpoint(run.to_checkpoint())

    progress.report(f"Training {name}", schedule.steps, schedule.steps)
    load_weights(network, run.best_weights)
    network.cpu().eval()
    return replace(run.report, stopped_by=stop)


def _validation_loss[Network: nn.Module](
    network: Network, validate: Callable[[Network], float]
) -> float:
    with torch.no_grad():
        value = float(validate(network.eval()))
    return math.inf if math.isnan(value) else value


class _Run:
    """Everything that passes from one epoch to the next."""

    def __init__(self, descent: Descent, schedule: Schedule, first_loss: float) -> None:
        self.descent, self.network = descent, descent.network
        self.report = TrainingReport([Epoch(0, first_loss, 0.0)])
        self.best_weights = save_weights(self.network)
        shapes = {name: array.shape for name, array in self.best_weights.arrays.items()}
        self.identity = fingerprint(asdict(replace(schedule, seconds=None)), shapes)

    def record(self, epoch: Epoch) -> None:
        self.report.epochs.append(epoch)
        if self.report.best is epoch:
            self.best_weights = save_weights(self.network)

    def to_checkpoint(self) -> Checkpoint:
        parts = {
            "latest": save_weights(self.network),
            "best": self.best_weights,
            "optimiser": self.descent.optimiser.save(),
        }
        epochs = [asdict(epoch) for epoch in self.report.epochs]
        return Checkpoint.of_parts(parts, identity=self.identity, epochs=epochs)

    def restore(self, checkpoint: Checkpoint) -> bool:
        if checkpoint.metadata.get("identity") != self.identity:
            return False
        epochs = [Epoch(**epoch) for epoch in checkpoint.metadata["epochs"]]
        # The first validation loss tells other data, or other starting weights.
        first_losses = epochs[0].validation_loss, self.report.epochs[0].validation_loss
        if not math.isclose(*first_losses, rel_tol=1e-5):
            return False
        self.report = TrainingReport(epochs)
        self.best_weights = checkpoint.part("best")
        load_weights(self.network, checkpoint.part("latest"))
        self.descent.optimiser.load(checkpoint.part("optimiser"))
        return True
