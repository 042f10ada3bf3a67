"""OKG-ConvGRU as it is usually written: channels first, strided convolutions, a step at a time."""

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, pad, pixel_shuffle, pixel_unshuffle

from oceancast.models.members.okg_convgru.fusion import CAFM

WIDTH, PATCH, KERNEL, LAYERS = 16, 4, 5, 4


class Cell(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gates = nn.Conv2d(2 * WIDTH, 2 * WIDTH, KERNEL, padding="same")
        self.candidate = nn.Conv2d(2 * WIDTH, WIDTH, KERNEL, padding="same")

    def forward(self, x: Tensor, state: Tensor | None) -> Tensor:
        state = torch.zeros_like(x) if state is None else state
        reset, update = self.gates(torch.cat([x, state], 1)).sigmoid().chunk(2, 1)
        return (1 - update) * state + update * self.candidate(
            torch.cat([x, reset * state], 1)
        ).tanh()


class PlainOKG(nn.Module):
    def __init__(self, sea: Tensor, variables: int, graph: tuple[Tensor, Tensor]) -> None:
        super().__init__()
        sizes = (variables * PATCH**2, WIDTH, WIDTH)
        self.register_buffer("sea", sea)
        self.down = nn.ModuleList(nn.Conv2d(size, WIDTH, 2, 2) for size in sizes)
        self.up = nn.ModuleList(nn.ConvTranspose2d(WIDTH, size, 2, 2) for size in sizes)
        self.encoder, self.decoder, self.past, self.future = (
            nn.ModuleList(Cell() for _ in range(count)) for count in (3, 3, LAYERS, LAYERS)
        )
        self.fusion = CAFM(max_pool2d(sea[None], 8 * PATCH, ceil_mode=True)[0], WIDTH, 2, graph)

    def forward(self, history: Tensor, month: Tensor) -> Tensor:
        rows, columns = history.shape[-2:]
        encoded, carried, decoded, forecasts = [None] * 3, [None] * LAYERS, [], []
        for step in range(9):
            x = history[:, step] * self.sea if step < 5 else forecasts[-1]
            x = pixel_unshuffle(pad(x, (0, -columns % 32, 0, -rows % 32)), PATCH)
            for level in range(3):
                x = encoded[level] = self.encoder[level](self.down[level](x), encoded[level])
            x = self.fusion(x.permute(0, 2, 3, 1)[None], month[None])[0].permute(0, 3, 1, 2)
            if step < 5:
                self._through(self.past, x, carried)
                decoded = list(encoded)
            if step >= 4:
                x = self._through(self.future, x, carried)
                for level in (2, 1, 0):
                    decoded[level] = self.decoder[level](x, decoded[level])
                    x = self.up[level](decoded[level])
                    x = x + encoded[level - 1] if level else x
                forecasts.append(pixel_shuffle(x, PATCH)[..., :rows, :columns] * self.sea)
        return torch.stack(forecasts, 1)

    def _through(self, stack: nn.ModuleList, x: Tensor, states: list) -> Tensor:
        for layer, cell in enumerate(stack):
            states[layer] = cell(x, states[layer])
            x = x + states[layer]
        return x
