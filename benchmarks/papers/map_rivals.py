"""The networks that OKG-ConvGRU is compared with. Each is a core for the product's `Seq2Seq`."""

from typing import Any

import torch
from torch import Tensor, nn

from oceancast.models.members.okg_convgru.layers import Convolution, fold, unfold
from oceancast.models.members.okg_convgru.network import Architecture

PAPER = Architecture()
WIDTH = PAPER.channels


class PixelGRU(nn.Module):
    def __init__(self, variables: int) -> None:
        super().__init__()
        self.recurrent, self.head = nn.GRU(variables, WIDTH), nn.Linear(WIDTH, variables)

    def forward(self, images: Tensor, months: Tensor, memory: Any) -> tuple[Tensor, Any]:
        states, memory = self.recurrent(images.flatten(1, 3), memory)
        return self.head(states[-1]).view(images.shape[1:]), memory


class CNNLSTM(nn.Module):
    def __init__(self, variables: int) -> None:
        super().__init__()
        folded = variables * PAPER.patch**2
        self.encoder = Convolution(folded, 2 * WIDTH, PAPER.kernel)
        self.recurrent, self.head = nn.LSTM(2 * WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, folded)

    def forward(self, images: Tensor, months: Tensor, memory: Any) -> tuple[Tensor, Any]:
        features = self.encoder(fold(images, PAPER.patch)).relu()
        states, memory = self.recurrent(features.flatten(1, 3), memory)
        output = self.head(states[-1].view(features.shape[1:]))
        return unfold(output, PAPER.patch, images.shape[-3:-1]), memory


class ConvLSTM(nn.Module):
    """With `attention`, the top layer's state also attends over all patches: SA-ConvLSTM."""

    def __init__(self, variables: int, attention: bool = False) -> None:
        super().__init__()
        folded = variables * PAPER.patch**2
        self.embedding, self.head = nn.Linear(folded, WIDTH), nn.Linear(WIDTH, folded)
        self.gates = nn.ModuleList(
            Convolution(2 * WIDTH, 4 * WIDTH, PAPER.kernel) for _ in range(PAPER.layers)
        )
        self.attention = nn.MultiheadAttention(WIDTH, 1, batch_first=True) if attention else None

    def forward(self, images: Tensor, months: Tensor, memory: Any) -> tuple[Tensor, Any]:
        sequence = self.embedding(fold(images, PAPER.patch))
        memory = list(memory or [(0 * sequence[0], 0 * sequence[0])] * PAPER.layers)
        for x in sequence.unbind():
            features = x
            for layer, gates in enumerate(self.gates):
                state, cell = memory[layer]
                admit, keep, show, new = gates(torch.cat([features, state], -1)).chunk(4, -1)
                cell = keep.sigmoid() * cell + admit.sigmoid() * new.tanh()
                state = show.sigmoid() * cell.tanh()
                if self.attention and layer == PAPER.layers - 1:
                    flat = state.flatten(1, 2)
                    state = state + self.attention(flat, flat, flat, need_weights=False)[0].view_as(
                        state
                    )
                memory[layer], features = (state, cell), features + state
        return unfold(self.head(features), PAPER.patch, images.shape[-3:-1]), memory
