"""The models' speed, and neuralforecast's NHITS beside ours.

python -m benchmarks.models sst colour step together
python -m benchmarks.models nhits --peer PEERS/bin/python
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import date

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.plain_okg import PlainOKG
from benchmarks.rig import data, timed
from oceancast.demo.sea import Sea
from oceancast.model_store.model import Model
from oceancast.models.data.inputs import Inputs
from oceancast.models.hindcasting import hindcast
from oceancast.models.members.okg_convgru.network import Architecture, OKGConvGRU
from oceancast.models.members.okg_convgru.sequence import Seq2Seq
from oceancast.models.training.networks import best_device
from oceancast.readers import read_inputs
from oceancast.verification import scores

LEADS = [1, 3, 7, 14, 30]
NHITS = """
import sys, time, pandas
from neuralforecast import NeuralForecast
from neuralforecast.models import NHITS
table = pandas.read_csv(sys.argv[1], parse_dates=["time"])
table = table.rename(columns={"region": "unique_id", "time": "ds", "thetao": "y"})
others = [name for name in table if name not in ("unique_id", "ds", "y")]
model = NHITS(
    h=30, input_size=90, hist_exog_list=others, scaler_type="standard",
    logger=False, enable_progress_bar=False, enable_checkpointing=False,
)
started = time.perf_counter()
test = table.ds[table.ds > "2013-12-31"].nunique()
made = NeuralForecast([model], "D").cross_validation(table, n_windows=None, test_size=test)
errors = ((made.NHITS - made.y) ** 2).groupby((made.ds - made.cutoff).dt.days).mean() ** 0.5
seconds = time.perf_counter() - started
print(f"NHITS: {seconds:.0f} s, RMSE", errors[[1, 3, 7, 14, 30]].values.round(3))
"""
TRAINING = """
import datetime, time
from oceancast.demo.sea import Sea
from oceancast.models.training.rounds import QUICK
from oceancast.models.data.inputs import Inputs
from oceancast.model_store.model import Model
record = Sea((0, 0, 0.5, 0.5), datetime.date(2015, 1, 1), datetime.date(2019, 12, 31)).physics()
started = time.perf_counter()
Model.train(Inputs(record), "thetao", effort=QUICK)
print(time.perf_counter() - started)
"""


def clocked[T](what: str, call: Callable[[], T]) -> T:
    started = time.perf_counter()
    result = call()
    print(f"{what}: {time.perf_counter() - started:.2f} s", flush=True)
    return result


def sst(_: argparse.Namespace) -> None:
    record = read_inputs([data("physics/tasmania_oisst.nc")], {"thetao": "sst"}).sel(
        time=slice("2012-01-07")
    )
    model = clocked(
        "Tasmania, first training",
        lambda: Model.train(Inputs(record.sel(time=slice("2011"))), "thetao"),
    )
    clocked(
        "  fine-tuning on a week", lambda: Model.train(Inputs(record), "thetao", previous=model)
    )
    clocked("  45-day ensemble, 32 x 32", lambda: next(model.forecaster.ensembles(Inputs(record))))


def colour(_: argparse.Namespace) -> None:
    record = Sea((100, 0, 100 + 568 / 24, 320 / 24), date(2002, 8, 1), date(2024, 6, 1)).colour()
    model = clocked(
        "320 x 568, six variables, first training",
        lambda: Model.train(Inputs(record.isel(time=slice(-1))), "chlor_a"),
    )
    clocked("  fine-tuning", lambda: Model.train(Inputs(record), "chlor_a", previous=model))
    recent = record.isel(time=slice(-model.steps_read, None))
    clocked(
        "  ten-month forecast",
        lambda: model.forecaster.forecast(model.inputs(recent)),
    )


def step(_: argparse.Namespace) -> None:
    """Forward and backward at the paper's size: batch 2, five months in and five out."""
    device, sea = best_device(), torch.ones(320, 568)
    history, month = (
        torch.rand(2, 5, 320, 568, 6, device=device),
        torch.zeros(2, dtype=torch.long, device=device),
    )
    graph = torch.randn(10 * 18, 64), torch.randn(12, 64)

    def best(network: nn.Module, images: Tensor) -> float:
        times = []
        for _ in range(6):
            started = time.perf_counter()
            network.to(device)(images, month).square().mean().backward()
            next(network.parameters()).grad.sum().item()
            times.append(time.perf_counter() - started)
        return min(times)

    ours = best(Seq2Seq(OKGConvGRU(Architecture(), sea, 6, 6, graph), sea), history)
    plain = best(PlainOKG(sea, 6, graph), history.permute(0, 1, 4, 2, 3).contiguous())
    print(f"A step on {device.type}: {ours:.2f} s, plain {plain:.2f} s: {plain / ours:.1f}x")


def together(_: argparse.Namespace) -> None:
    """Two trainings at once against one, with no thread settings in the environment."""
    bare = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("OMP_", "OPENBLAS_"))
    }

    def slowest(program: str, count: int) -> float:
        command = [sys.executable, "-c", program]
        runs = [subprocess.Popen(command, env=bare, stdout=subprocess.PIPE) for _ in range(count)]
        return max(float(run.communicate()[0]) for run in runs)

    for first in ("oceancast", "torch", "prefect.flows"):
        one, two = (slowest(f"import {first}{TRAINING}", count) for count in (1, 2))
        print(f"{first} imported first: one {one:.1f} s, two {two:.1f} s: {two / one:.1f}x")


def nhits(options: argparse.Namespace) -> None:
    source = data("physics/nw_atlantic_glorys.csv")
    record = read_inputs([source])
    model = clocked(
        "NW Atlantic, first training",
        lambda: Model.train(Inputs(record.sel(time=slice("2013"))), "thetao"),
    )
    made = hindcast(model.forecaster, Inputs(record), LEADS).forecasts["value"][:-30]
    starts = made["forecast_reference_time"]
    actual = np.stack([record.thetao.shift(time=-lead).sel(time=starts) for lead in LEADS], 1)
    print("ours: RMSE", scores.rmse(made.to_numpy(), actual, (0, 2)).round(3))
    print(timed(options.peer, "-c", NHITS, source).output.splitlines()[-1])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sst, colour, step, together, nhits)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--peer", help="a Python that has neuralforecast")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)
