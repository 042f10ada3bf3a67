"""Record a function's GPU kernels once, and replay them.

The networks are small, so a GPU finishes each kernel sooner than Python can launch the next. A CUDA
graph launches them all at once, and needs no compiler, as `torch.compile` does.
"""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor


class Graphed:
    """Call `function` with its arguments moved to `device`, and on a GPU through a CUDA graph.

    A replay runs no Python. So the function must leave its results in tensors that outlive it, and
    do the same for all arguments of the same shapes: it may not read a value back from the device,
    send one there, or depend on a Python variable that changes.
    """

    def __init__(self, function: Callable[..., None], device: torch.device) -> None:
        self.function, self.device = function, device
        self.replays = device.type == "cuda"
        self.inputs: dict[Hashable, list[Tensor]] = {}
        self.graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}

    def eagerly(self, *arguments: Tensor) -> None:
        self.function(*(tensor.to(self.device) for tensor in arguments))

    def __call__(self, *arguments: Tensor) -> None:
        if not self.replays:
            self.eagerly(*arguments)
            return
        shapes = tuple((tensor.shape, tensor.dtype) for tensor in arguments)
        if shapes not in self.inputs:
            # A first call sets up libraries and state, which a replay must not do again.
            self.inputs[shapes] = [tensor.to(self.device, copy=True) for tensor in arguments]
            self.function(*self.inputs[shapes])
            return
        for kept, tensor in zip(self.inputs[shapes], arguments, strict=True):
            kept.copy_(tensor, non_blocking=True)
        if shapes not in self.graphs:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self.function(*self.inputs[shapes])
            self.graphs[shapes] = graph
        self.graphs[shapes].replay()
