"""KD4SP: sequence prediction with knowledge graph embedding and dynamic evolution.

Equation numbers are the paper's. docs/kd4sp.md lists where this departs from it, and why.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from oceancast.models.members.recurrence import GatedRecurrence
from oceancast.models.training.networks import in_patches

MARGIN = 1.0  # m in equation 30


@dataclass(frozen=True)
class Architecture:
    size: int = 32  # of entities, relations and both recurrent layers
    head_size: int = 128
    patch: int = 3  # steps that make one entity; the cost falls in proportion
    auxiliary_weight: float = 0.1  # gamma in equation 29; zero removes the graph embedding
    evolution: bool = True
    shortcut: bool = True  # the head also sees the last relation, and starts by predicting zero
    dropout: float = 0.0


PUBLISHED = Architecture(size=64, head_size=64, patch=1, shortcut=False)


class Dice(nn.Module):
    """x p + alpha x (1 - p), where p = sigmoid(BN(x)): equations 25-27."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.normalise = nn.BatchNorm1d(size, affine=False)
        self.alpha = nn.Parameter(torch.zeros(size))

    def forward(self, x: Tensor) -> Tensor:
        p = torch.sigmoid(self.normalise(x))
        return x * (p + self.alpha * (1 - p))


class KD4SP(nn.Module):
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
        size, wide = architecture.size, architecture.head_size
        self.embedding = nn.Linear(features * architecture.patch, size)
        self.extraction = GatedRecurrence(size, size)  # equations 16-19
        self.projection = nn.Linear(size, size, bias=False)  # M_r
        self.attention = nn.Sequential(nn.Linear(size, size), nn.Linear(size, 1, bias=False))
        self.evolution = GatedRecurrence(size, size)  # equation 24
        summaries = 2 if architecture.evolution and architecture.shortcut else 1
        self.head = nn.Sequential(
            nn.Linear(summaries * size + context, wide),
            Dice(wide),
            nn.Dropout(architecture.dropout),
            nn.Linear(wide, wide),
            Dice(wide),
            output := nn.Linear(wide, horizon),
        )
        if architecture.shortcut:
            nn.init.zeros_(output.weight)
            nn.init.zeros_(output.bias)

    def forward(self, history: Tensor, context: Tensor | None = None) -> Tensor:
        return self._forecast(self.extraction(self._entities(history)), context)

    def forward_with_auxiliary(
        self, history: Tensor, context: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The forecast, and the weighted graph loss to add to its error (equation 29)."""
        entities = self._entities(history)
        relations = self.extraction(entities)
        forecast = self._forecast(relations, context)
        if not self.architecture.auxiliary_weight or len(entities) < 2:
            return forecast, forecast.new_zeros(())
        return forecast, self.architecture.auxiliary_weight * self.graph_loss(entities, relations)

    def graph_loss(self, entities: Tensor, relations: Tensor) -> Tensor:
        """TransR's margin loss (equations 21, 30, 31), estimated from one triple a sequence.

        A triple is a step, the state it leaves, and the next step. Its negative has the head or
        the tail, by the toss of a coin, replaced with any entity in the batch.
        """
        steps, batch, _ = entities.shape
        device = entities.device
        heads = torch.randint(steps - 1, (batch,), device=device) * batch
        heads += torch.arange(batch, device=device)
        tails = heads + batch
        strangers = torch.randint(steps * batch, (batch,), device=device)
        coin = torch.rand(batch, device=device) < 0.5
        rows = torch.cat([heads, strangers.where(coin, heads), tails, tails.where(coin, strangers)])
        # Rows may repeat. On a GPU, `index_select` would add their gradients in any order.
        projected = self.projection(nn.functional.embedding(rows, entities.flatten(0, 1)))
        head, tail = projected.view(2, 2, batch, -1)
        relation = relations.flatten(0, 1).index_select(0, heads)
        true, false = torch.linalg.vector_norm(head + relation - tail, dim=-1)
        return torch.relu(true - false + MARGIN).mean()

    def _entities(self, history: Tensor) -> Tensor:
        entities: Tensor = self.embedding(in_patches(history, self.architecture.patch).contiguous())
        return entities

    def _forecast(self, relations: Tensor, context: Tensor | None) -> Tensor:
        summaries = []
        if self.architecture.evolution:
            attention = self.attention(relations).softmax(dim=0)  # equations 22-23, over time
            summaries.append(self.evolution(relations, attention)[-1])
        if self.architecture.shortcut or not self.architecture.evolution:
            summaries.append(relations[-1])
        if context is not None:
            summaries.append(context)
        forecast: Tensor = self.head(torch.cat(summaries, dim=1))
        return forecast
