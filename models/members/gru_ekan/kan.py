"""The enhanced Kolmogorov-Arnold layer of GRU-EKAN: a learned cubic spline on every edge.

    y_j = b_j + sum_i [ w_ji silu(x_i) + s_ji sum_k c_jik B_ik(x_i) ]

B_ik are the B-splines on input i's own knots, and s_ji is the channel scale. Between two knots
each B-spline is one cubic, so its coefficients are looked up and no recursion is run.
"""

import torch
from torch import Tensor, nn

INTERVALS = 5
DEGREE = 3
BASES = INTERVALS + DEGREE
UNIFORM_SHARE = 0.02  # of a knot's position; the rest is its quantile
MARGIN = 0.01  # keeps the knots of a constant input apart


class SplineLayer(nn.Module):
    knots: Tensor  # [input, knot]
    pieces: Tensor  # [power, input and interval, basis]

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.base = nn.Linear(inputs, outputs)
        self.coefficients = nn.Parameter(torch.randn(outputs, inputs, BASES) * 0.1 / inputs**0.5)
        self.scales = nn.Parameter(torch.empty(outputs, inputs, 1).uniform_(0.8, 1.2))
        knots = place_knots(torch.linspace(-1, 1, INTERVALS + 1)[:, None].expand(-1, inputs))
        self.register_buffer("knots", knots)
        self.register_buffer("pieces", _cubics(knots))

    def forward(self, x: Tensor) -> Tensor:
        weights = self.coefficients * self.scales
        if self.training:
            splines = nn.functional.linear(self.bases(x).flatten(1), weights.flatten(1))
        else:
            splines = self._summed_cubics(x, weights)
        y: Tensor = self.base(nn.functional.silu(x)) + splines
        return y

    def bases(self, x: Tensor) -> Tensor:
        """Evaluate the B-splines at [batch, input], giving [batch, input, basis]."""
        rows, offset = self._intervals(x)
        c0, c1, c2, c3 = (nn.functional.embedding(rows, piece) for piece in self.pieces)
        offset = offset[..., None]
        return c0.addcmul(c1.addcmul(c2.addcmul(c3, offset), offset), offset)

    def _summed_cubics(self, x: Tensor, weights: Tensor) -> Tensor:
        """Join each edge's B-splines first, which gives the same sum much faster, in a forecast."""
        pieces = self.pieces.unflatten(1, (len(self.knots), -1))
        cubics = torch.einsum("pinb,oib->pino", pieces, weights).flatten(0, 2).contiguous()
        rows, offset = self._intervals(x)
        terms = torch.cat([rows + power * self.pieces.shape[1] for power in range(DEGREE + 1)], 1)
        powers = torch.cat([offset**power for power in range(DEGREE + 1)], 1)
        return nn.functional.embedding_bag(terms, cubics, mode="sum", per_sample_weights=powers)

    def _intervals(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return each value's row in `pieces`, and how far into that interval it lies."""
        x = x.clamp(self.knots[:, 0], self.knots[:, -1])
        inputs, intervals = self.knots[:, 1:].shape
        rows = torch.searchsorted(self.knots[:, 1:-1].contiguous(), x.detach().T.contiguous()).T
        rows = rows.contiguous() + intervals * torch.arange(inputs, device=x.device)
        return rows, x - self.knots[:, :-1].take(rows)

    @torch.no_grad()
    def adapt_grid(self, x: Tensor) -> None:
        """Move the knots to the quantiles of `x`, and refit each spline to keep its curve there."""
        before = self.bases(x).transpose(0, 1).double()
        self.knots.copy_(place_knots(x))
        self.pieces.copy_(_cubics(self.knots))
        after = self.bases(x).transpose(0, 1).double()
        gram = after.mT @ after + 1e-6 * len(x) * torch.eye(BASES, device=x.device)
        change = torch.linalg.solve(gram, after.mT @ before).float()
        self.coefficients.copy_(torch.einsum("inb,oib->oin", change, self.coefficients))


def place_knots(x: Tensor) -> Tensor:
    """Return [input, knot] for a sample [batch, input]: six by quantile, and three on each side."""
    levels = torch.linspace(0, 1, INTERVALS + 1, device=x.device)
    quantiles = x.quantile(levels, dim=0).T
    low, high = quantiles[:, :1] - MARGIN, quantiles[:, -1:] + MARGIN
    inner = quantiles.lerp(low + (high - low) * levels, UNIFORM_SHARE)
    beyond = (high - low) / INTERVALS * torch.arange(1, DEGREE + 1, device=x.device)
    return torch.cat([inner[:, :1] - beyond.flip(1), inner, inner[:, -1:] + beyond], dim=1)


def _cubics(knots: Tensor) -> Tensor:
    """Run the Cox-de Boor recursion on polynomials in the distance from each interval's start."""
    t = knots.double()[:, None]  # [input, 1, knot]
    starts = t[..., :-1].mT  # [input, interval, 1]
    splines = t.new_zeros(DEGREE + 1, len(t), starts.shape[1], starts.shape[1])
    splines[0] = torch.eye(starts.shape[1])
    for k in range(1, DEGREE + 1):
        rising = ((starts - t[..., :-k]) * splines + splines.roll(1, 0)) / (
            t[..., k:] - t[..., :-k]
        )
        splines = rising[..., :-1] + (splines - rising)[..., 1:]
    return splines.flatten(1, 2).float()
