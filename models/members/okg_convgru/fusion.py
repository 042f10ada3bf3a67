"""The cross-attention fusion module (CAFM) and its parts: section 3.4 of the paper.

Every cell has its own query. Keys and values are the means of a few zones of sea, so the cost is
linear in cells and land is never attended to. Each attention is added to its query.
"""

import torch
from torch import Tensor, nn

ZONES_A_SIDE = 4


def zone_means(sea: Tensor) -> Tensor:
    """Return the matrix over [zone, cell] that averages the sea in each zone that has any."""
    row, column = (torch.arange(length) * ZONES_A_SIDE // length for length in sea.shape)
    zone = (row[:, None] * ZONES_A_SIDE + column).flatten()
    weights = (zone == torch.arange(ZONES_A_SIDE**2)[:, None]) * sea.flatten()
    weights = weights[weights.sum(1) > 0]
    return weights / weights.sum(1, keepdim=True)


class NEM(nn.Sequential):
    """The nonlinear embedding module: it projects semantic vectors onto the image's features."""

    def __init__(self, semantics: int, channels: int) -> None:
        hidden = 2 * channels
        super().__init__(nn.Linear(semantics, hidden), nn.GELU(), nn.Linear(hidden, channels))


class CrossAttention(nn.Module):
    """Equations 6-8. With a graph's queries this is a MIFM; between the two MIFMs, the SIIM."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(channels, channels, bias=False)
        self.key_and_value = nn.Linear(channels, 2 * channels, bias=False)
        self.output = nn.Linear(channels, channels, bias=False)

    def forward(self, queries: Tensor, zones: Tensor) -> Tensor:
        """Attend from [image, cell, channel] to [image, zone, channel]."""
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(-2, -3)
            for part in (self.query(queries), *self.key_and_value(zones).chunk(2, -1))
        )
        scores = key @ query.mT / query.shape[-1] ** 0.5
        attended = value.mT @ scores.softmax(-2)
        mixed: Tensor = self.output(attended.flatten(-3, -2).mT)
        return mixed


class CAFM(nn.Module):
    """Equation 3. Without a graph the image asks its own questions, which is CA-ConvGRU."""

    zones: Tensor
    spatial: Tensor
    temporal: Tensor

    def __init__(
        self, sea: Tensor, channels: int, heads: int, graph: tuple[Tensor, Tensor] | None
    ) -> None:
        """`graph` holds semantic vectors over [cell, size] and [month, size]."""
        super().__init__()
        self.register_buffer("zones", zone_means(sea), persistent=False)
        self.spatial_mifm = CrossAttention(channels, heads)
        self.temporal_mifm = CrossAttention(channels, heads)
        self.siim = CrossAttention(channels, 1)
        self.has_graph = graph is not None
        if graph is not None:
            self.register_buffer("spatial", graph[0], persistent=False)
            self.register_buffer("temporal", graph[1], persistent=False)
            self.spatial_nem = NEM(graph[0].shape[-1], channels)
            self.temporal_nem = NEM(graph[1].shape[-1], channels)

    def forward(self, features: Tensor, months: Tensor) -> Tensor:
        """Fuse features over [step, batch, row, column, channel], given each image's month."""
        cells = features.flatten(0, 1).flatten(1, 2)
        zones = self.zones @ cells
        if self.has_graph:
            place = self.spatial_nem(self.spatial)[None]
            season = self.temporal_nem(self.temporal[months.flatten()])[:, None]
        else:
            place, season = cells, zones.mean(1, keepdim=True)
        in_space = cells + place + self.spatial_mifm(place, zones)
        in_time = cells + (season + self.temporal_mifm(season, zones))
        fused: Tensor = (in_space + in_time) / 2 + self.siim(in_time, self.zones @ in_space)
        return fused.reshape(features.shape)
