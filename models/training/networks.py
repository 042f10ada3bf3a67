"""What is done alike to every network: build it from a seed, run it, save and load its weights."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.backends import cudnn

from oceancast.arrays import Indices
from oceancast.errors import InputError
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.rounds import State

GPU_BATCH = 16  # times the CPU's, which suits its caches; a GPU takes hardly longer over this many
GPU_FEEDERS = 8  # threads, since NumPy prepares a batch more slowly than a GPU forecasts it


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fix torch's random numbers inside the block, and leave the caller's as they were."""
    # A GPU is counted even where its driver is too old or broken to give up its random state.
    usable = torch.cuda.device_count() if torch.cuda.is_available() else 0
    with torch.random.fork_rng(devices=range(usable)):
        torch.manual_seed(seed)
        # cuDNN's other algorithms add up in any order, which is a randomness of its own.
        before, cudnn.deterministic = cudnn.deterministic, True
        try:
            yield
        finally:
            cudnn.deterministic = before


def in_patches(history: Tensor, patch: int) -> Tensor:
    """Join steps of [batch, time, features] in patches, time first. Zeros fill out the oldest."""
    if short := -history.shape[1] % patch:
        history = nn.functional.pad(history, (0, 0, short, 0))
    return torch.unflatten(history, 1, (-1, patch)).flatten(2).transpose(0, 1)


def masked_mse(forecast: Tensor, observed: Tensor, weight: Tensor | float = 1.0) -> Tensor:
    """The weighted mean squared error where `observed` is not NaN; zero if it is nowhere."""
    weights = ~observed.isnan() * weight
    squared = (forecast - observed.nan_to_num()).square()
    return (weights * squared).sum() / weights.sum().clamp_min(1e-12)


def rows_at_once(on_cpu: int, device: torch.device) -> int:
    """Return the size of a batch that is only forecast, given the best for a CPU."""
    return on_cpu if device.type == "cpu" else GPU_BATCH * on_cpu


def feed[T](forecast: Callable[[Indices], T], batches: list[Indices]) -> list[T]:
    """Prepare and forecast each batch: in turn on a CPU, and several at once for a GPU."""
    if best_device().type == "cpu":
        return [forecast(rows) for rows in batches]
    with ThreadPoolExecutor(GPU_FEEDERS) as pool:
        return list(pool.map(forecast, batches))


def predict(network: nn.Module, *inputs: Tensor | None, batch_size: int = 1024) -> Tensor:
    """Run the network a batch at a time, on whichever device holds it. The result is on the CPU."""
    device = next(network.parameters()).device
    batch_size = rows_at_once(batch_size, device)
    count = next(len(tensor) for tensor in inputs if tensor is not None)
    network.eval()
    outputs = []
    with torch.no_grad():
        for start in range(0, max(count, 1), batch_size):
            rows = slice(start, start + batch_size)
            batch = [None if tensor is None else tensor[rows].to(device) for tensor in inputs]
            outputs.append(network(*batch))
    return torch.cat(outputs).cpu()


def save_weights(network: nn.Module) -> Checkpoint:
    """Copy the network's parameters and buffers."""
    state = network.state_dict()
    return Checkpoint({name: tensor.cpu().numpy().copy() for name, tensor in state.items()})


def load_weights(network: nn.Module, weights: Checkpoint) -> None:
    try:
        network.load_state_dict({key: torch.tensor(array) for key, array in weights.arrays.items()})
    except RuntimeError as error:
        raise InputError(
            f"The saved weights were made for other inputs or settings. Train again. {error}"
        ) from error


def weights_under(prefix: str, network: nn.Module) -> State:
    """Name a network's weights for a member's state."""
    return {prefix + name: array for name, array in save_weights(network).arrays.items()}


def load_under(prefix: str, network: nn.Module, state: State) -> None:
    """Undo `weights_under`. A state that has no such weights leaves the network as it is."""
    if saved := {k.removeprefix(prefix): x for k, x in state.items() if k.startswith(prefix)}:
        load_weights(network, Checkpoint(saved))
