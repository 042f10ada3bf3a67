"""KD4SP's experiments, on the paper's five tables or on your own."""

import argparse
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from benchmarks.papers import command
from benchmarks.papers.results import Results, digest, training_summary
from benchmarks.papers.series_rivals import TCN, LSTMAttLSTM, Published
from oceancast.models.members.kd4sp import KD4SP, PUBLISHED
from oceancast.models.series.columns import identify
from oceancast.models.series.experiment import errors_on_test, windows_of
from oceancast.models.series.forecasting import Corrected, LeastSquares, Settings
from oceancast.models.series.windows import Windows
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.loop import Schedule
from oceancast.readers import read_table

TARGETS = {
    "electricity": "Consumption",
    "avocado": "AveragePrice",
    "traffic": "traffic_volume",
    "air_pollution": "pollution",
    "weather": "Tpot (K)",
}
SETTINGS = ((45, 15), (30, 30), (15, 45))
QUOTED = {  # test MSE in the paper's tables 10 to 12, by setting, in the order of TARGETS
    "KD4SP": (
        (0.224, 0.749, 0.353, 0.422, 0.056),
        (0.286, 0.943, 0.543, 0.608, 0.188),
        (0.358, 1.006, 0.648, 0.700, 0.410),
    ),
    "AI-DTN": (
        (0.327, 0.789, 0.368, 0.425, 0.924),
        (0.372, 1.032, 0.562, 0.620, 0.262),
        (0.434, 1.102, 0.714, 0.743, 0.514),
    ),
    "CNformer": (
        (0.308, 0.804, 0.377, 0.430, 0.062),
        (0.361, 0.982, 0.563, 0.601, 0.194),
        (0.421, 1.081, 0.671, 0.703, 0.422),
    ),
    "GEIFA": (
        (0.338, 0.814, 0.471, 0.438, 0.101),
        (0.366, 0.951, 0.643, 0.615, 0.285),
        (0.410, 1.150, 0.713, 0.733, 0.536),
    ),
}
STEPS = 600
Table = tuple[str, str]  # a path and its target


@cache
def windows(table: Table, setting: tuple[int, int]) -> Windows:
    return windows_of(identify(read_table(table[0]), table[1]), *setting, "paper")


def tables(options: argparse.Namespace) -> dict[str, Table]:
    given = options.table or [
        (command.sample_data(f"series/{n}.csv"), t) for n, t in TARGETS.items()
    ]
    return {Path(str(path)).stem: (str(path), target) for path, target in given}


def trained(
    options: argparse.Namespace, data: Windows, build: Callable[..., nn.Module], **changes: Any
) -> str:
    """`KD4SP` is the product's recipe. The others get the paper's batch and one budget."""
    recipe, base = Settings(), LeastSquares(data) if build is KD4SP else data.continued
    if build is not KD4SP:
        schedule = Schedule(round(STEPS * options.budget), validate_every=100)
        recipe = Settings(replace(PUBLISHED, **changes), schedule, batch_size=200)

    def run(**_: Any) -> Checkpoint:
        model = Corrected(data, base)
        summary = training_summary(model.fit(recipe, build))
        return Checkpoint({}, summary | errors_on_test(data, model))

    settings = asdict(recipe), data.history, data.horizon, digest(data.observed, data.inputs)
    return cell(Results(options.results).get(build.__name__, settings, run).metadata)


def cell(scores: dict[str, Any]) -> str:
    return f"{scores['mae']:.3f} / {scores['mse']:.3f}" + "*" * (not scores.get("converged", True))


def baselines(data: Windows) -> dict[str, str]:
    cheap = {"persistence": data.persisted, "least squares": LeastSquares(data)}
    return {name: cell(errors_on_test(data, forecast)) for name, forecast in cheap.items()}


def stationarity(options: argparse.Namespace) -> command.Tables:
    tests = {
        n: windows(t, SETTINGS[0]).unit_root_test._asdict() for n, t in tables(options).items()
    }
    yield (
        "ADF test on the training rows",
        pd.DataFrame.from_dict(tests, orient="index").rename_axis("table"),
    )


def comparison(options: argparse.Namespace) -> command.Tables:
    for number, setting in enumerate(SETTINGS):
        columns = {}
        for name, table in tables(options).items():
            data = windows(table, setting)
            columns[name] = {
                **baselines(data),
                "TCN": trained(options, data, TCN),
                "LSTM-Att-LSTM": trained(options, data, LSTMAttLSTM),
                "KD4SP, as published": trained(options, data, Published),
                "`oceancast series`": trained(options, data, KD4SP),
            }
            for model, errors in QUOTED.items() if name in TARGETS else ():
                columns[name][f"{model}, quoted"] = (
                    f"{errors[number][list(TARGETS).index(name)]:.3f}"
                )
        yield (
            "Test MAE / MSE, {} in and {} out".format(*setting),
            pd.DataFrame(columns).rename_axis("model"),
        )


def ablations(options: argparse.Namespace) -> command.Tables:
    variants: dict[str, dict[str, Any]] = {
        "whole (auxiliary weight 0.1)": {},
        "no evolution layer": {"evolution": False},
        "no graph embedding (weight 0)": {"auxiliary_weight": 0.0},
        **{f"auxiliary weight {w}": {"auxiliary_weight": w} for w in (0.01, 0.5, 1.0)},
    }
    columns = {
        "{}, {} to {}".format(name, *setting): {
            variant: trained(options, windows(table, setting), Published, **changes)
            for variant, changes in variants.items()
        }
        | baselines(windows(table, setting))
        | {"`oceancast series`": trained(options, windows(table, setting), KD4SP)}
        for name, table in list(tables(options).items())[:3:2]
        for setting in SETTINGS[-1:]  # where the paper finds the largest effects
    }
    yield "Ablations, test MAE / MSE", pd.DataFrame(columns).rename_axis("KD4SP, as published")


if __name__ == "__main__":
    parser = command.options("kd4sp", __doc__)
    parser.add_argument("--table", nargs=2, action="append", metavar=("FILE", "TARGET"))
    command.run(parser, {f.__name__: f for f in (stationarity, comparison, ablations)})
