"""AdamW, through torch's fused kernel.

The classes in `torch.optim` import torch's compiler, which adds seconds to every command that
trains, and they make their state only during the first step.
"""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from oceancast.models.training.checkpoint import Checkpoint


class AdamW:
    def __init__(self, network: nn.Module, decay: float = 0.0) -> None:
        self.weights, self.decay = dict(network.named_parameters()), decay
        self.moments = {
            name: {
                "step": weight.new_zeros(()),
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
            }
            for name, weight in self.weights.items()
        }

    @torch.no_grad()
    def step(self, rate: float | Tensor, skip: Tensor | None = None) -> None:
        """Move each weight that has a gradient, unless `skip` holds 1, and drop the gradients."""
        gradients = {name: w.grad for name, w in self.weights.items() if w.grad is not None}
        adamw(
            params=[self.weights[name] for name in gradients],
            grads=list(gradients.values()),
            exp_avgs=[self.moments[name]["exp_avg"] for name in gradients],
            exp_avg_sqs=[self.moments[name]["exp_avg_sq"] for name in gradients],
            max_exp_avg_sqs=[],
            state_steps=[self.moments[name]["step"] for name in gradients],
            fused=True,
            found_inf=skip,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )
        for weight in self.weights.values():
            weight.grad = None

    def save(self) -> Checkpoint:
        return Checkpoint.of_parts(
            {
                name: Checkpoint({key: x.cpu().numpy().copy() for key, x in moments.items()})
                for name, moments in self.moments.items()
            }
        )

    def load(self, saved: Checkpoint) -> None:
        for name, moments in self.moments.items():
            for key, array in saved.part(name).arrays.items():
                moments[key].copy_(torch.tensor(array))
