"""torch's fused AdamW, without `torch.optim.AdamW`.

That class imports torch's compiler, which takes longer than a fine-tuning.
"""

import logging
import math

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

log = logging.getLogger(__name__)


class AdamW(nn.Module):
    """Its moments are a module's weights, so that they are saved as a network's are."""

    def __init__(
        self, network: nn.Module, weight_decay: float = 0.0, max_gradient_norm: float = math.inf
    ) -> None:
        super().__init__()
        self.weight_decay, self.max_gradient_norm = weight_decay, max_gradient_norm
        self.trained = [weight for weight in network.parameters() if weight.requires_grad]
        self.means = nn.ParameterList(torch.zeros_like(weight) for weight in self.trained)
        self.squares = nn.ParameterList(torch.zeros_like(weight) for weight in self.trained)
        self.counts = nn.ParameterList(weight.new_zeros(()) for weight in self.trained)
        self.requires_grad_(False)
        self.state = [list[Tensor](state) for state in (self.means, self.squares, self.counts)]

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self.trained, materialize_grads=True)
        # The fused kernel reads each gradient's memory in its weight's order.
        for weight, gradient in zip(self.trained, gradients, strict=True):
            weight.grad = torch.empty_like(weight).copy_(gradient)
        norm = nn.utils.clip_grad_norm_(self.trained, self.max_gradient_norm, foreach=True)
        if not norm.isfinite():
            log.warning("Skipped a step whose gradient is not finite")
            return
        means, squares, counts = self.state
        with torch.no_grad():
            adamw(
                list(self.trained),
                [weight.grad for weight in self.trained if weight.grad is not None],
                means,
                squares,
                [],
                counts,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
