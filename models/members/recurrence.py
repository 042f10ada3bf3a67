"""A GRU layer whose update gate can be scaled by attention.

    u = sigmoid(W_u x + U_u h + b_u)            r = sigmoid(W_r x + U_r h + b_r)
    c = tanh(W_c x + r * U_c h + b_c)           h' = (1 - a u) h + a u c

With a = 1 this is the GRU of Cho et al. (2014), and otherwise KD4SP's evolution layer.
"""

import torch
from torch import Tensor, nn


class GatedRecurrence(nn.Module):
    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.input = nn.Linear(inputs, 3 * size)  # in the order u, r, c
        self.recurrent = nn.Parameter(torch.empty(size, 3 * size).uniform_(-1, 1) / size**0.5)

    def forward(self, sequence: Tensor, attention: Tensor | None = None) -> Tensor:
        """Turn [time, batch, inputs] and [time, batch, 1] into states, [time, batch, size]."""
        size, driven = len(self.recurrent), self.input(sequence)
        shares = [None] * len(driven) if attention is None else attention.unbind()
        states = [driven.new_zeros(driven.shape[1], size)]
        for drive, share in zip(driven.unbind(), shares, strict=True):
            gates, candidate = drive.split(2 * size, -1)
            old_gates, old_candidate = (states[-1] @ self.recurrent).split(2 * size, -1)
            update, reset = (gates + old_gates).sigmoid().chunk(2, -1)
            candidate = candidate.addcmul(reset, old_candidate).tanh()
            states.append(states[-1].lerp(candidate, update if share is None else update * share))
        return torch.stack(states[1:])
