"""OKG-ConvGRU's experiments, on monthly maps of chlor_a and any other variables."""

import argparse
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from benchmarks.papers import command
from benchmarks.papers.map_recipe import HORIZON, Study
from benchmarks.papers.results import Results, digest
from oceancast.errors import InputError
from oceancast.model_store.model import Model
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.inputs import Inputs
from oceancast.models.hindcasting import hindcast
from oceancast.models.knowledge.evaluation import evaluate
from oceancast.models.knowledge.graph import paper_triples
from oceancast.models.knowledge.regional import Graph
from oceancast.models.members.coarse import OnBlocks
from oceancast.models.members.okg_convgru.member import ARCHITECTURE, OKGMember
from oceancast.models.recipes import recipe_for
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.steps import Step
from oceancast.verification import scores

STEPS = 5400
TRIALS = 8  # of Bayesian search, for each embedding
OURS = ("climatology", "damped", "linear", "okg-convgru", "blend")
BRIEFLY = ("climatology", "damped", "blend")
PLACES = (0, -2, -1)  # the axes to average over, which leaves the lead


@dataclass(frozen=True)
class Shuffled(OKGMember):
    def graph(self, data: Anomalies) -> Graph:
        graph, random = super().graph(data), np.random.default_rng(0)
        columns = [random.permutation(column) for column in zip(*graph.triples, strict=True)]
        return replace(
            graph,
            triples=tuple(
                type(graph.triples[0])(*map(str, row)) for row in zip(*columns, strict=True)
            ),
        )


CONTROLS = {
    "no graph": OKGMember(architecture=replace(ARCHITECTURE, fusion="attention"), name="no graph"),
    "shuffled graph": Shuffled(name="shuffled graph"),
}


@cache
def read(paths: tuple[Path, ...]) -> Study:
    record = command.read_record(paths, "colour")
    if "chlor_a" not in record:
        raise InputError("Name the chlorophyll chlor_a, or give a region config that maps it.")
    times = record.indexes["time"]
    return Study(
        record[["chlor_a", *sorted(set(record) - {"chlor_a"})]].reindex(
            time=Step.MONTH.calendar(times[0], times[-1])
        )
    )


def published(options: argparse.Namespace, model: str, share: float = 1.0) -> Checkpoint:
    """Less data converges in fewer steps."""
    study, steps = read(tuple(options.input)), round(STEPS * options.budget * max(share, 0.6))
    return Results(options.results).get(
        model,
        (digest(study.actual), steps, share),
        lambda **resuming: study.run(model, steps, share, **resuming),
    )


def ours(options: argparse.Namespace, names: tuple[str, ...] = OURS) -> dict[str, np.ndarray]:
    """Hindcasts by the product's recipe, trained up to the test months."""
    study = read(tuple(options.input))
    controls = tuple(OnBlocks(CONTROLS[name]) for name in names if name in CONTROLS)
    monthly = recipe_for(Step.MONTH)
    recipe = replace(monthly, members=controls or monthly.members)

    def run(**_: Any) -> Checkpoint:
        model = Model.train(Inputs(study.record.isel(time=slice(study.tested))), "chlor_a", recipe)
        inputs = model.inputs(study.record)
        made = {n: hindcast(model.forecaster, inputs, model=n).forecasts for n in names}
        return Checkpoint({name: x["value"].to_numpy()[:-1].copy() for name, x in made.items()})

    return dict(Results(options.results).get("ours", (digest(study.actual), names), run).arrays)


def every_forecast(options: argparse.Namespace) -> dict[str, np.ndarray]:
    runs = {model: published(options, model) for model in read(tuple(options.input)).models}
    return forecasts_of(runs) | beside(options, OURS)


def forecasts_of(runs: dict[str, Checkpoint]) -> dict[str, np.ndarray]:
    return {
        name + "*" * (not run.metadata["converged"]): run.arrays["forecast"]
        for name, run in runs.items()
    }


def beside(options: argparse.Namespace, names: tuple[str, ...] = BRIEFLY) -> dict[str, np.ndarray]:
    made = ours(options)
    return {f"{name}, ours": made[name] for name in names}


def by_lead(forecasts: dict[str, np.ndarray], actual: np.ndarray, leads: range) -> pd.DataFrame:
    variance, rows = np.nanvar(actual, axis=PLACES), {}
    for name, made in forecasts.items():
        mae, rmse = scores.mae(made, actual, PLACES), scores.rmse(made, actual, PLACES)
        r2 = 1 - rmse**2 / variance
        rows[name] = {
            f"month {n}": f"{mae[n - 1]:.3f} / {rmse[n - 1]:.2f} / {r2[n - 1]:.2f}" for n in leads
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("MAE / RMSE / R2")


def correlations(options: argparse.Namespace) -> command.Tables:
    values = read(tuple(options.input)).training.to_dataframe().dropna().iloc[::7]
    yield "Spearman correlation", values.corr("spearman").rename_axis("variable")


def embeddings(options: argparse.Namespace) -> command.Tables:
    table = evaluate(paper_triples(), TRIALS)
    yield "The paper's graph, embedded", table.iloc[:, :9]


def comparison(options: argparse.Namespace) -> command.Tables:
    study, made = read(tuple(options.input)), every_forecast(options)
    yield "Chlorophyll in mg m-3", by_lead(made, study.actual, range(1, 6))

    errors = {name: scores.mae(x[:, 0], study.actual[:, 0], (1, 2)) for name, x in made.items()}
    networks = [x[np.isfinite(x)] for x in list(errors.values())[:7]]
    tests = {
        "the seven networks": stats.f_oneway(*networks),
        "ConvGRU, CA-ConvGRU and OKG-ConvGRU": stats.f_oneway(networks[3], *networks[5:]),
    }
    table = pd.DataFrame({"F": test.statistic, "p": test.pvalue} for test in tests.values())
    title = "One-way ANOVA of month-1 MAE, a value for each test month"
    yield title, table.set_index(pd.Index(tests, name="among"))

    figure = Figure(figsize=(12, 1.7 * -(-len(made) // 3)), layout="constrained")
    maps = {name: scores.mae(x[:, 0], study.actual[:, 0], 0) for name, x in made.items()}
    for number, (name, errors) in enumerate(maps.items(), 1):
        axes = figure.add_subplot(-(-len(made) // 3), 3, number, xticks=[], yticks=[], title=name)
        mesh = axes.pcolormesh(errors, norm="log", vmin=0.01, vmax=3, cmap="magma_r")
    figure.colorbar(mesh, ax=figure.axes, label="month-1 MAE, mg m-3", shrink=0.6)
    figure.savefig(options.results / "error-maps.png", dpi=70)


def rolling(options: argparse.Namespace) -> command.Tables:
    run = published(options, "OKG-ConvGRU").arrays
    made = {"Seq2Seq, then rolling": run["forecast"], "plain rolling": run["rolled"]}
    made |= beside(options)
    yield "To month 10", by_lead(made, read(tuple(options.input)).actual, range(2, HORIZON + 1, 2))


def data_shares(options: argparse.Namespace) -> command.Tables:
    runs = {
        f"{model}, {share:.0%}": published(options, model, share)
        for model in ("CA-ConvGRU", "OKG-ConvGRU")
        for share in (0.4, 0.6, 0.8, 1.0)
    }
    made = forecasts_of(runs) | beside(options)
    yield (
        "Share of the training months",
        by_lead(made, read(tuple(options.input)).actual, range(1, 6, 2)),
    )


def graph_effect(options: argparse.Namespace) -> command.Tables:
    actual = np.log10(read(tuple(options.input)).actual[:, 0])
    made = ours(options, tuple(CONTROLS)) | {"graph": ours(options)["okg-convgru"]}
    losses = {name: (np.log10(x[:, 0]) - actual) ** 2 for name, x in made.items()}
    rows = {
        n: map(float, scores.paired_difference(losses["graph"], losses[n], 2, root=True))
        for n in CONTROLS
    }
    table = pd.DataFrame(
        {n: [f"{x:+.4f}" for x in row] for n, row in rows.items()}, ["change", "2.5%", "97.5%"]
    ).T
    yield "The graph's effect on month-1 RMSE (log10), in our recipe", table.rename_axis("against")


if __name__ == "__main__":
    parser = command.options("okg_convgru", __doc__)
    parser.add_argument(
        "input", nargs="*", type=Path, default=[command.sample_data("colour/gulf_of_mexico.nc")]
    )
    experiments = (correlations, comparison, rolling, graph_effect, embeddings, data_shares)
    command.run(parser, {f.__name__: f for f in experiments})
