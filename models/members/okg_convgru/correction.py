"""How the network corrects damped persistence.

Two hundred images cannot teach a decoder to paint eddies. They can teach it how much of the latest
anomaly to keep at each scale, and which way to move it. So beside a plain correction the network
gives, for each cell, the gains of a few filtered copies of the target's anomaly.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from oceancast.models.data.layout import gaussian
from oceancast.models.members.okg_convgru.sequence import MONTHS_OUT

WIDTHS = (1.0, 2.5, 6.0, 20.0)  # in cells
FILTERS = 1 + len(WIDTHS) + 2 + 4
OUTPUT_GAIN = 0.1  # the decoder starts small, and moves more slowly than the shared gains


class Correction(nn.Module):
    damping: Tensor
    rows: Tensor
    columns: Tensor
    coverage: Tensor

    def __init__(self, sea: Tensor, damping: Tensor) -> None:
        """`damping` is the share of the latest anomaly that lasts, over [lead, variable]."""
        super().__init__()
        rows, columns = (
            torch.stack([torch.from_numpy(gaussian(length, width)) for width in WIDTHS])
            for length in sea.shape
        )
        coverage = (rows @ sea.float() @ columns).clamp(min=0.02)
        fixed = {"damping": damping, "rows": rows, "columns": columns, "coverage": coverage}
        for name, tensor in fixed.items():
            self.register_buffer(name, tensor, persistent=False)
        self.gains = nn.Parameter(torch.zeros(MONTHS_OUT, FILTERS))

    def forward(self, history: Tensor, month: Tensor) -> Callable[[Tensor, int], Tensor]:
        """Return the function from the core's output and a lead to the forecast."""
        latest, variables = history[-1], history.shape[-1]
        filtered = self._filtered(history[..., 0].detach())

        def correct(output: Tensor, lead: int) -> Tensor:
            added, gains = (OUTPUT_GAIN * output).split([variables, FILTERS], -1)
            steered = ((gains + self.gains[lead]) * filtered).sum(-1, keepdim=True)
            kept: Tensor = self.damping[lead] * latest + added
            return kept + nn.functional.pad(steered, (0, variables - 1))

        return correct

    def _filtered(self, target: Tensor) -> Tensor:
        """Return bands of the latest anomaly, means of the earlier ones, and slopes."""
        both = torch.stack([target[-1], target[:-1].mean(0)])[:, :, None]
        now, before = (self.rows @ both @ self.columns / self.coverage).transpose(1, 2)
        bands = [target[-1] - now[0], *(now[:-1] - now[1:]), now[-1]]
        slopes = [
            2 * WIDTHS[scale] * _slope(now[scale], axis) for scale in (1, 2) for axis in (-2, -1)
        ]
        return torch.stack([*bands, before[0], before[2], *slopes], -1)


def _slope(images: Tensor, axis: int) -> Tensor:
    return torch.gradient(images, dim=axis)[0] if images.shape[axis] > 1 else 0 * images
