"""The networks that KD4SP is compared with. Each sees the window alone, as in the paper."""

import torch
from torch import Tensor, nn

from oceancast.models.members.kd4sp import KD4SP, Architecture


class Published(KD4SP):
    def __init__(
        self, features: int, horizon: int, context: int, architecture: Architecture
    ) -> None:
        super().__init__(features, horizon, 0, architecture)

    def _forecast(self, relations: Tensor, context: Tensor | None) -> Tensor:
        return super()._forecast(relations, None)


class Rival(nn.Module):
    def forward_with_auxiliary(self, history: Tensor, context: Tensor) -> tuple[Tensor, float]:
        return self(history, context), 0.0


class LSTMAttLSTM(Rival):
    """An LSTM encoder, and an LSTM decoder that attends to its states at each lead."""

    def __init__(
        self, features: int, horizon: int, context: int, architecture: Architecture
    ) -> None:
        super().__init__()
        self.encoder, self.decoder = (
            nn.LSTM(n, architecture.size, batch_first=True) for n in (features, architecture.size)
        )
        self.horizon, self.head = horizon, nn.Linear(2 * architecture.size, 1)

    def forward(self, history: Tensor, context: Tensor) -> Tensor:
        states, last = self.encoder(history)
        decoded, _ = self.decoder(states[:, -1:].expand(-1, self.horizon, -1), last)
        attended = nn.functional.scaled_dot_product_attention(decoded, states, states)
        return self.head(torch.cat([decoded, attended], -1))[..., 0]


class TCN(Rival):
    """Causal convolutions with doubling dilation, which reach back 63 steps."""

    def __init__(
        self, features: int, horizon: int, context: int, architecture: Architecture
    ) -> None:
        super().__init__()
        size = architecture.size // 2
        self.embedding, self.head = nn.Conv1d(features, size, 1), nn.Linear(size, horizon)
        self.layers = nn.ModuleList(nn.Conv1d(size, size, 3, dilation=2**n) for n in range(5))

    def forward(self, history: Tensor, context: Tensor) -> Tensor:
        x = self.embedding(history.mT)
        for layer in self.layers:
            x = x + layer(nn.functional.pad(x, (2 * layer.dilation[0], 0))).relu()
        return self.head(x[..., -1])
