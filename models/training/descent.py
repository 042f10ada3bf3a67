"""Gradient descent that never waits for the device, so the next batch is drawn during a step."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from oceancast.models.training.adam import AdamW
from oceancast.models.training.graphs import Graphed

log = logging.getLogger(__name__)

MAX_GRADIENT_NORM = 1.0


class Descent:
    """AdamW on `loss(network, *batch)`, on the device that holds the network."""

    def __init__(self, network: nn.Module, loss: Callable[..., Tensor], decay: float) -> None:
        self.network = network
        self.weights = [weight.detach() for weight in network.parameters()]
        self.means = [weight.clone() for weight in self.weights]
        device = self.weights[0].device
        # Each device's kernel has its own type for the learning rate.
        precision = torch.float64 if device.type == "cpu" else torch.float32
        self.rate = torch.zeros((), dtype=precision, device=device)
        self.skipped = torch.zeros((), device=device)
        self.optimiser = AdamW(network, decay)
        # A bound method would make a cycle, and graphs must not be collected while one is recorded.
        step = partial(_step, network, loss, self.optimiser, self.rate, self.skipped)
        self.step = Graphed(step, device)

    def descend(self, steps: Iterable[tuple[float, Sequence[Tensor]]]) -> None:
        """Take a step for each learning rate and batch, and keep the mean weights along the way."""
        self.network.train().zero_grad()
        for count, (rate, batch) in enumerate(steps, 1):
            self.rate.fill_(rate)
            self.step(*batch)
            torch._foreach_lerp_(self.means, self.weights, 1 / count)
        if skipped := int(self.skipped):
            log.warning("Skipped %d steps whose gradient was not finite", skipped)
            self.skipped.zero_()

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Give the network the mean weights of the last descent, inside the block."""
        latest = [weight.clone() for weight in self.weights]
        torch._foreach_copy_(self.weights, self.means)
        yield
        torch._foreach_copy_(self.weights, latest)


def _step(
    network: nn.Module,
    loss: Callable[..., Tensor],
    optimiser: AdamW,
    rate: Tensor,
    skipped: Tensor,
    *batch: Tensor,
) -> None:
    loss(network, *batch).backward()
    norm = nn.utils.clip_grad_norm_(optimiser.weights.values(), MAX_GRADIENT_NORM)
    spoiled = (~norm.isfinite()).float()
    optimiser.step(rate, skip=spoiled)
    skipped += spoiled
