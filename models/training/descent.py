"""Gradient descent that never waits for the device, so the next batch is drawn during a step."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from oceancast.models.training.checkpoint import Checkpoint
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
        self.optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
        self.optimiser.param_groups[0]["lr"] = self.rate
        self.step = Graphed(partial(_step, network, loss, self.optimiser, self.skipped), device)

    def descend(self, steps: Iterable[tuple[float, Sequence[Tensor]]]) -> None:
        """Take a step for each learning rate and batch, and keep the mean weights along the way."""
        self.network.train()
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

    def save_moments(self) -> Checkpoint:
        state = self.optimiser.state
        return Checkpoint.of_parts(
            {
                name: Checkpoint({key: x.cpu().numpy().copy() for key, x in state[weight].items()})
                for name, weight in self.network.named_parameters()
            }
        )

    def load_moments(self, moments: Checkpoint) -> None:
        for name, weight in self.network.named_parameters():
            for key, array in moments.part(name).arrays.items():
                # The fused kernel reads each moment's memory in its weight's order.
                like = torch.empty_like(weight) if array.ndim else weight.new_empty(())
                self.optimiser.state[weight][key] = like.copy_(torch.tensor(array))


def _step(
    network: nn.Module,
    loss: Callable[..., Tensor],
    optimiser: torch.optim.Optimizer,
    skipped: Tensor,
    *batch: Tensor,
) -> None:
    optimiser.zero_grad()
    loss(network, *batch).backward()
    (group,) = optimiser.param_groups
    norm = nn.utils.clip_grad_norm_(group["params"], MAX_GRADIENT_NORM)
    # As `torch.amp.GradScaler` does: given this flag, the kernel itself skips the step.
    optimiser.found_inf = spoiled = (~norm.isfinite()).float()  # type: ignore[attr-defined]
    group["capturable"] = norm.is_cuda and torch.cuda.is_current_stream_capturing()
    optimiser.step()
    skipped += spoiled
