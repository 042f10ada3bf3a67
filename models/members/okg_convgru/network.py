"""The OKG-ConvGRU network: sections 3.4 to 3.6 of the paper."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor, nn

from oceancast.models.members.okg_convgru.fusion import CAFM
from oceancast.models.members.okg_convgru.layers import ConvGRU, fold, unfold

LEVELS = 3
Memory = list[Tensor | None]


@dataclass(frozen=True)
class Architecture:
    """The defaults are the paper's. `fusion` also gives CA-ConvGRU and plain ConvGRU."""

    fusion: Literal["graph", "attention", "none"] = "graph"
    patch: int = 4
    channels: int = 16
    kernel: int = 5
    layers: int = 4
    heads: int = 2

    @property
    def stride(self) -> int:
        """How many cells of the image lie along a cell of the deepest level."""
        return self.patch << LEVELS


class OKGConvGRU(nn.Module):
    """Reads some images, and gives the next one's outputs.

    Three levels each halve the image and run a ConvGRU. The CAFM fuses the deepest with the graph.
    A Seq2Seq pair of stacks carries that forward, and three levels restore the image's size. Each
    ConvGRU of a decoder starts from the last state of its twin in the encoder.

    A convolution whose stride equals its kernel is a linear layer on folded patches, which is how
    the down- and up-sampling are written.
    """

    def __init__(
        self,
        architecture: Architecture,
        sea: Tensor,
        inputs: int,
        outputs: int,
        graph: tuple[Tensor, Tensor] | None = None,
    ) -> None:
        super().__init__()
        width, self.patches = architecture.channels, [2 * architecture.patch, 2, 2]

        def stack(count: int) -> nn.ModuleList:
            return nn.ModuleList(ConvGRU(width, width, architecture.kernel) for _ in range(count))

        first = self.patches[0] ** 2
        self.down = nn.ModuleList(nn.Linear(n, width) for n in (first * inputs, *[4 * width] * 2))
        self.encoder, self.decoder = stack(LEVELS), stack(LEVELS)
        self.past, self.future = stack(architecture.layers), stack(architecture.layers)
        self.up = nn.ModuleList(nn.Linear(width, 4 * width) for _ in range(LEVELS - 1))
        self.head = nn.Linear(width, first * outputs)
        self.fusion = None
        if architecture.fusion != "none":
            deep_sea = fold(sea[..., None], architecture.stride).mean(-1)
            knowledge = graph if architecture.fusion == "graph" else None
            self.fusion = CAFM(deep_sea, width, architecture.heads, knowledge)

    def forward(
        self, images: Tensor, months: Tensor, memory: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        """Take the history over [step, batch, row, column, channel], or then one more image."""
        levels = self._encode(images, memory[:LEVELS] if memory else [None] * LEVELS)
        features = levels[-1][0]
        if self.fusion is not None:
            features = self.fusion(features, months)
        encoded: Memory = [state for _, state in levels]
        if memory is None:
            memory = [*encoded, *encoded, *_run_stack(self.past, features, None)[1]]
        features, carried = _run_stack(self.future, features[-1:], memory[2 * LEVELS :])
        features, decoded = self._decode(features, levels, memory[LEVELS : 2 * LEVELS])
        output = unfold(self.head(features[0]), self.patches[0], images.shape[-3:-1])
        return output, [*encoded, *decoded, *carried]

    def _encode(self, images: Tensor, states: Memory) -> list[tuple[Tensor, Tensor]]:
        levels = []
        for patch, down, cell, state in zip(
            self.patches, self.down, self.encoder, states, strict=True
        ):
            images, last = cell(down(fold(images, patch)), state)
            levels.append((images, last))
        return levels

    def _decode(
        self, features: Tensor, levels: list[tuple[Tensor, Tensor]], states: Memory
    ) -> tuple[Tensor, Memory]:
        decoded: Memory = []
        for level in reversed(range(LEVELS)):
            if level < LEVELS - 1:
                skip = levels[level][1]
                features = unfold(self.up[level](features), 2, skip.shape[-3:-1]) + skip
            features, state = self.decoder[level](features, states[level])
            decoded.insert(0, state)
        return features, decoded


def _run_stack(
    stack: nn.ModuleList, features: Tensor, states: Memory | None
) -> tuple[Tensor, Memory]:
    """Each layer adds to its input, so that what the CAFM gave survives four layers of gates."""
    reached: Memory = []
    for cell, state in zip(stack, states or [None] * len(stack), strict=True):
        output, last = cell(features, state)
        features = features + output
        reached.append(last)
    return features, reached
