"""Training and inference on a GPU, against plain eager torch on the same card.

python -m benchmarks.gpu

It needs only what `oceancast.models` needs, and its seas are simulated. The eager side is this
same code, launching each kernel from Python and forecasting the CPU's batches in turn.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

from oceancast.demo.sea import Sea
from oceancast.models import fitting
from oceancast.models.data.inputs import Inputs
from oceancast.models.members.okg_convgru import fitting as okg
from oceancast.models.training import loop, networks
from oceancast.models.training.graphs import Graphed
from oceancast.models.training.rounds import QUICK
from oceancast.weather import Weather

NETWORKS = ("gru-ekan", "kd4sp", "okg-convgru")


def daily() -> tuple[Inputs, str, int]:
    """30 years of 32 x 32 cells, with weather, and the number of starts in two years."""
    sea = Sea((0, 0, 32 / 12, 32 / 12), date(1992, 1, 1), date(2021, 12, 31))
    return Inputs(sea.physics()[["thetao"]], weather=Weather(sea.weather())), "thetao", 730


def monthly() -> tuple[Inputs, str, int]:
    """22 years of six variables on 88 x 88 cells, about the most that the network ever sees."""
    sea = Sea((0, 0, 88 / 24, 88 / 24), date(2002, 8, 1), date(2024, 6, 1))
    return Inputs(sea.colour()), "chlor_a", 240


@contextmanager
def eager() -> Iterator[None]:
    with (
        patch.object(Graphed, "__call__", Graphed.eagerly),
        patch.multiple(networks, GPU_BATCH=1, GPU_FEEDERS=1),
    ):
        yield


def measure(inputs: Inputs, target: str, count: int) -> dict[str, float]:
    """Time a first training, and each network's part in it and in a hindcast of `count` starts."""
    seconds: dict[str, float] = defaultdict(float)

    def clocked[T](what: str, call: Callable[..., T], *arguments: Any, **options: Any) -> T:
        started = time.perf_counter()
        result = call(*arguments, **options)  # which ends by reading the device
        seconds[what] += time.perf_counter() - started
        return result

    def train(*arguments: Any, train: Any = loop.train, **options: Any) -> loop.TrainingReport:
        name = options["name"].rstrip("0123456789 of")
        return clocked(f"training {name}", train, *arguments, **options)

    with patch.object(loop, "train", train), patch.object(okg, "train", train):
        model = clocked("whole first training", fitting.train, inputs, target)
    data = model.climatology.anomalies(replace(inputs, weather=None))
    starts, cells = np.arange(len(data.times))[-count:], np.arange(data.layout.size)
    for member in model.members.members:
        if member.name in NETWORKS:
            state = model.members.states[member.name]
            member.predict(state, data, starts[:1], cells)  # prepares what the members share
            clocked(f"hindcast {member.name}", member.predict, state, data, starts, cells)
            alone = partial(clocked, f"hindcast {member.name}, network alone", networks.predict)
            with (
                patch.multiple(networks, predict=alone, GPU_FEEDERS=1),
                patch.object(okg, "predict", alone),
            ):
                member.predict(state, data, starts, cells)
    clocked("one whole forecast", model.forecast, inputs)
    print(f"{target}: held-out RMSE {model.skill.rmse.sel(model='blend').mean().item():.5f}")
    return seconds


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    for chain in (daily, monthly):
        inputs, target, count = chain()
        fitting.train(inputs, target, effort=QUICK)  # loads CUDA's libraries, for both sides
        with eager():
            plain = measure(inputs, target, count)
        table = pd.DataFrame({"eager": plain, "ours": measure(inputs, target, count)})
        print(table.assign(ratio=table.eager / table.ours).round(2), flush=True)


if __name__ == "__main__":
    main()
