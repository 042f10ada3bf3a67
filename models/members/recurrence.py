"""A GRU layer whose update gate can be scaled by attention, with its gradient written out.

    u = sigmoid(W_u x + U_u h + b_u)            r = sigmoid(W_r x + U_r h + b_r)
    c = tanh(W_c x + r * U_c h + b_c)           h' = (1 - a u) h + a u c

With a = 1 this is the GRU of Cho et al. (2014), and otherwise KD4SP's evolution layer. Small
recurrent layers spend their time starting operations, not doing them. So all of the gradient that
does not depend on the next step is worked out for every step at once, and three operations a step
remain.
"""

from typing import Any

import torch
from torch import Tensor, nn


class GatedRecurrence(nn.Module):
    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.input = nn.Linear(inputs, 3 * size)  # in the order u, r, c
        self.recurrent = nn.Parameter(torch.empty(size, 3 * size).uniform_(-1, 1) / size**0.5)

    def forward(self, sequence: Tensor, attention: Tensor | None = None) -> Tensor:
        """Turn [time, batch, inputs] and [time, batch, 1] into states, [time, batch, size]."""
        states: Tensor = _Recur.apply(self.input(sequence), self.recurrent, attention)  # type: ignore[no-untyped-call]
        return states


class _Recur(torch.autograd.Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)  # type: ignore[untyped-decorator]
    def forward(ctx: Any, inputs: Tensor, recurrent: Tensor, attention: Tensor | None) -> Tensor:
        steps, batch, size = len(inputs), inputs.shape[1], len(recurrent)
        states = inputs.new_empty(steps + 1, batch, size)
        recalled = inputs.new_empty(steps, batch, 3 * size)
        gates = inputs.new_empty(steps, batch, 2 * size)
        candidates = inputs.new_empty(steps, batch, size)
        state = states[0].zero_()
        for x_gates, x_c, recall, recall_gates, recall_c, gate, u, r, c, following, a in zip(
            *inputs.split(2 * size, -1),
            recalled,
            *recalled.split(2 * size, -1),
            gates,
            *gates.split(size, -1),
            candidates,
            states[1:],
            [None] * steps if attention is None else attention,
            strict=True,
        ):
            torch.mm(state, recurrent, out=recall)
            torch.add(x_gates, recall_gates, out=gate).sigmoid_()
            # This is tanh, at a third of the cost of torch's own on a CPU.
            torch.addcmul(x_c, r, recall_c, out=c).mul_(2).sigmoid_().mul_(2).sub_(1)
            state = torch.lerp(state, c, u if a is None else u * a, out=following)
        ctx.save_for_backward(recurrent, attention, states, recalled, gates, candidates)
        return states[1:]

    @staticmethod
    @torch.amp.custom_bwd(device_type="cuda")  # type: ignore[untyped-decorator]
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        recurrent, attention, states, recalled, gates, candidates = ctx.saved_tensors
        steps, batch, size = candidates.shape
        u, r = gates.split(size, -1)
        update = u if attention is None else u * attention
        change = candidates - states[:-1]

        # How each new state depends on the three products with U, element by element.
        by_candidate = torch.addcmul(update, update * candidates, candidates, value=-1)
        slopes = gates.new_empty(steps, batch, 3, size)
        by_u, by_r, by_c = slopes.unbind(2)
        torch.mul(change, update, out=by_u).addcmul_(by_u, u, value=-1)
        torch.mul(by_candidate, r, out=by_c)
        torch.mul(by_c, recalled[..., 2 * size :], out=by_r).addcmul_(by_r, r, value=-1)

        totals = gradient.clone(memory_format=torch.contiguous_format)
        transposed = recurrent.T.contiguous()
        total, spread, kept = totals.unbind(), totals[:, :, None].unbind(), (1 - update).unbind()
        slope, flat_slope = slopes.unbind(), slopes.flatten(2).unbind()
        for t in reversed(range(steps)):
            slope[t].mul_(spread[t])
            if t:
                total[t - 1].addcmul_(total[t], kept[t]).addmm_(flat_slope[t], transposed)

        to_recurrent = states[:-1].flatten(0, 1).T @ slopes.view(steps * batch, -1)
        torch.mul(totals, by_candidate, out=by_c)  # the candidate's input is not behind the reset
        to_attention = None if attention is None else (change * u * totals).sum(-1, keepdim=True)
        return slopes.flatten(2), to_recurrent, to_attention
