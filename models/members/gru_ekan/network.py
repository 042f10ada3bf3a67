"""GRU-EKAN: a GRU whose last state is read by spline layers, in place of a linear one.

docs/gru-ekan.md lists where this departs from the paper, and why.
"""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from oceancast.models.members.gru_ekan.kan import SplineLayer
from oceancast.models.members.recurrence import GatedRecurrence
from oceancast.models.training.networks import in_patches


@dataclass(frozen=True)
class Architecture:
    size: int = 32  # of the recurrent state
    head_size: int = 32
    patch: int = 6  # steps that the recurrent layer reads at once; the cost falls in proportion
    recurrent: Literal["gru", "lstm"] = "gru"  # these two give the paper's comparison models
    head: Literal["ekan", "linear"] = "ekan"
    l2: float = 1e-5  # lambda in the paper's equation 4


PUBLISHED = Architecture(size=64, patch=1)


class GRUEKAN(nn.Module):
    """Map history [batch, time, features] and context [batch, context] to [batch, horizon]."""

    def __init__(
        self,
        features: int,
        horizon: int,
        context: int = 0,
        architecture: Architecture | None = None,
    ) -> None:
        super().__init__()
        self.architecture = architecture = architecture or Architecture()
        layer = GatedRecurrence if architecture.recurrent == "gru" else nn.LSTM
        self.recurrent = layer(features * architecture.patch, architecture.size)
        width = architecture.size + context
        self.head = (
            nn.Sequential(
                SplineLayer(width, architecture.head_size),
                SplineLayer(architecture.head_size, horizon),
            )
            if architecture.head == "ekan"
            else nn.Sequential(nn.Linear(width, horizon))
        )

    def forward(self, history: Tensor, context: Tensor | None = None) -> Tensor:
        forecast: Tensor = self.head(self._summary(history, context))
        return forecast

    def forward_with_auxiliary(
        self, history: Tensor, context: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The forecast, and the L2 term to add to its mean squared error."""
        weights = [weight.flatten() for weight in self.parameters() if weight.ndim > 1]
        return self(history, context), self.architecture.l2 * torch.cat(weights).square().sum()

    @torch.no_grad()
    def adapt_grids(self, history: Tensor, context: Tensor | None = None) -> None:
        """Fit each spline layer's knots to what it receives from a sample of some hundreds."""
        device = next(self.parameters()).device
        x = self._summary(history.to(device), None if context is None else context.to(device))
        for layer in self.head:
            if isinstance(layer, SplineLayer):
                layer.adapt_grid(x)
            x = layer(x)

    def _summary(self, history: Tensor, context: Tensor | None) -> Tensor:
        states = self.recurrent(in_patches(history, self.architecture.patch))
        last: Tensor = (states if self.architecture.recurrent == "gru" else states[0])[-1]
        return last if context is None else torch.cat([last, context], dim=1)
