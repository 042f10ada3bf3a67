"""Patch folding and the ConvGRU. Images are laid out [..., row, column, channel]."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad


def fold(images: Tensor, patch: int) -> Tensor:
    """Move each square patch into the channels. Zeros complete the patches at the far edges."""
    *batch, rows, columns, channels = images.shape
    if rows % patch or columns % patch:
        images = pad(images, (0, 0, 0, -columns % patch, 0, -rows % patch))
    rows, columns = -(-rows // patch), -(-columns // patch)
    patches = images.reshape(-1, patch, columns, patch * channels).transpose(1, 2)
    return patches.reshape(*batch, rows, columns, patch * patch * channels)


def unfold(folded: Tensor, patch: int, size: tuple[int, ...]) -> Tensor:
    """Undo `fold`, for images of `size` rows and columns."""
    *batch, rows, columns, channels = folded.shape
    strips = folded.reshape(-1, columns, patch, channels // patch).transpose(1, 2)
    images = strips.reshape(*batch, rows * patch, columns * patch, -1)
    return images if images.shape[-3:-1] == size else images[..., : size[0], : size[1], :]


class Convolution(nn.Conv2d):
    """Keeps the image's size. With channels last, the CPU's kernels need no reordered copy."""

    def __init__(self, inputs: int, outputs: int, kernel: int, *, bias: bool = True) -> None:
        super().__init__(inputs, outputs, kernel, padding=kernel // 2, bias=bias)
        self.weight.data = self.weight.data.contiguous(memory_format=torch.channels_last)

    def forward(self, input: Tensor) -> Tensor:
        images = input.flatten(0, -4).permute(0, 3, 1, 2)
        return torch.unflatten(super().forward(images).permute(0, 2, 3, 1), 0, input.shape[:-3])


class ConvGRU(nn.Module):
    """A GRU whose products are convolutions. As in torch's GRU, the reset follows the product."""

    def __init__(self, inputs: int, channels: int, kernel: int) -> None:
        super().__init__()
        self.from_input = Convolution(inputs, 3 * channels, kernel)
        self.from_state = Convolution(channels, 3 * channels, kernel, bias=False)

    def forward(self, sequence: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the states after each image of [step, batch, ...], and the last of them."""
        states = []
        for drive in self.from_input(sequence).unbind():
            reset, update, candidate = drive.chunk(3, -1)
            if state is None:
                state = update.sigmoid() * candidate.tanh()
            else:
                old_reset, old_update, old_candidate = self.from_state(state).chunk(3, -1)
                candidate = candidate.addcmul((reset + old_reset).sigmoid(), old_candidate)
                state = state.lerp(candidate.tanh(), (update + old_update).sigmoid())
            states.append(state)
        return torch.stack(states), states[-1]
