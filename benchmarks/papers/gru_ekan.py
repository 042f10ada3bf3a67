"""GRU-EKAN's experiments, on daily series of the seven variables at some sites."""

import argparse
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.papers import command, site_recipe
from benchmarks.papers.results import Results, digest
from oceancast.errors import InputError
from oceancast.heatwaves import detect
from oceancast.models.data.inputs import Inputs
from oceancast.models.fitting import train
from oceancast.models.hindcasting import hindcast
from oceancast.models.members.unloaded import DailyNetwork
from oceancast.models.recipes import DAILY
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.rounds import Effort
from oceancast.variables import PHYSICS
from oceancast.verification import scores

SEEDS, WINDOW, STEPS = (0, 1, 2), 90, 9000
OURS = ("persistence", "damped", "linear", "gru-ekan", "blend")


@cache
def read(paths: tuple[Path, ...]) -> xr.Dataset:
    """A grid is sampled at 5 x 5 points, as in the paper."""
    record = command.read_record(paths, "physics")
    if "thetao" not in record:
        raise InputError("Name the temperature thetao, or give a region config that maps it.")
    record = record[[name for name in PHYSICS.variables if name in record]]
    if "site" not in record.dims:
        points = {
            axis: np.linspace(0, record.sizes[axis] - 1, 5, dtype=int) for axis in ("lat", "lon")
        }
        record = record.isel(points).stack(site=("lat", "lon")).reset_index("site", drop=True)
        record = record.assign_coords(site=[str(n + 1) for n in range(25)]).dropna(
            "site", how="all"
        )
    return record.load()


def chosen(options: argparse.Namespace) -> xr.Dataset:
    record = read(tuple(options.input))
    return record.isel(
        site=np.unique(np.linspace(0, record.sizes["site"] - 1, options.sites, dtype=int))
    )


def published(
    options: argparse.Namespace,
    site: xr.Dataset,
    model: str,
    until: int,
    seed: int = 0,
    window: int = WINDOW,
) -> Checkpoint:
    values, steps = site.to_dataarray().to_numpy().T, round(STEPS * options.budget)
    return Results(options.results).get(
        model,
        (digest(values), until, seed, window, steps),
        lambda **resuming: site_recipe.run(values, model, until, window, steps, seed, **resuming),
    )


def ours(options: argparse.Namespace, until: int) -> dict[str, np.ndarray]:
    """Next-day forecasts of steps `until` on, over (time, chosen site), from one shared model."""
    record = read(tuple(options.input))

    def run(**_: Any) -> Checkpoint:
        model = train(Inputs(record.isel(time=slice(until))), "thetao")
        made = {
            name: hindcast(model, Inputs(record), [1], model=name).forecasts["value"]
            for name in OURS
        }
        return Checkpoint({name: x.to_numpy()[:-1, 0].copy() for name, x in made.items()})

    arrays = Results(options.results).get("ours", (digest(record.thetao.values), until), run).arrays
    columns = record.indexes["site"].get_indexer(chosen(options).indexes["site"])
    return {name: arrays[name][:, columns] for name in OURS}


def measures(made: np.ndarray, actual: np.ndarray) -> dict[str, float]:
    """The paper's equations 5 to 10."""
    rmse, mae = float(scores.rmse(made, actual)), float(scores.mae(made, actual))
    mape, r2 = float(np.mean(abs(1 - made / actual))), 1 - rmse**2 / float(actual.var())
    wqe = (2 * rmse + 3 * mae) / float(np.ptp(actual)) + mape + 4 * (1 - r2)
    return {"RMSE": rmse, "MAE": mae, "MSE": rmse**2, "MAPE": mape, "R2": r2, "WQE": wqe}


def correlations(options: argparse.Namespace) -> command.Tables:
    record = read(tuple(options.input))
    table = {
        name: xr.corr(record.thetao, record[name], "time").to_series() for name in list(record)[1:]
    }
    yield "Pearson correlation with thetao", pd.DataFrame(table)


def comparison(options: argparse.Namespace) -> command.Tables:
    record = chosen(options)
    until, rows = int(0.8 * record.sizes["time"]), {}
    actual = record.thetao.to_numpy()[until:].T
    for model in site_recipe.MODELS:
        runs = [
            [published(options, record.sel(site=s), model, until, seed) for seed in SEEDS]
            for s in record.site
        ]
        found = [
            pd.DataFrame([measures(run.arrays["test"], truth) for run in seeds])
            for seeds, truth in zip(runs, actual, strict=True)
        ]
        done = sum(run.metadata["converged"] for seeds in runs for run in seeds)
        rows[f"{model}, paper's recipe"] = pd.concat(found).mean().to_dict() | {
            "RMSE spread over seeds": np.mean([one["RMSE"].std() for one in found]),
            "converged": f"{done} of {len(runs) * len(SEEDS)}",
        }
    for name, made in ours(options, until).items():
        rows[f"{name}, ours"] = pd.DataFrame(map(measures, made.T, actual)).mean().to_dict()
    title = f"Next-day error on the last fifth, mean over {', '.join(record.site.values)}"
    yield title, pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


def windows(options: argparse.Namespace) -> command.Tables:
    site = chosen(options).isel(site=0)
    until, rows = int(0.8 * site.sizes["time"]), {}
    for window in (10, 30, 60, 90, 120):
        run = published(options, site, "GRU-EKAN", until, window=window)
        rows[window] = measures(run.arrays["test"], site.thetao.values[until:]) | {
            "validation RMSE": run.metadata["validation_mse"] ** 0.5,
            "converged": "yes" if run.metadata["converged"] else "no",
        }
    made = ours(options, until)
    for name in ("persistence", "damped", "blend"):
        rows[f"{name}, ours"] = measures(made[name][:, 0], site.thetao.values[until:])
    yield (
        f"Window length at {site.site.item()}",
        pd.DataFrame.from_dict(rows, orient="index").rename_axis("days"),
    )


def case_study(options: argparse.Namespace) -> command.Tables:
    record, year = chosen(options), options.year
    until = int((record.time.dt.year <= year - 2).sum())
    baseline = int(record.time.dt.year[0]), year - 2
    made = ours(options, until)
    made["GRU-EKAN, paper's recipe"] = np.column_stack(
        [
            published(options, record.sel(site=s), "GRU-EKAN", until).arrays["test"]
            for s in record.site
        ]
    )
    in_year, actual, rows = (record.time.dt.year == year).values[until:], record.thetao.values, {}
    for name, values in {"observed": actual[until:], **made}.items():
        events = detect(
            record.thetao.copy(data=np.vstack([actual[:until], values])), baseline
        ).events
        events = events[events.date_peak.dt.year == year]
        rows[name] = {
            "RMSE": float(scores.rmse(values[in_year], actual[until:][in_year])),
            "events": len(events),
            "heatwave days": int(events.duration.sum()),
            "largest anomaly": float(events.intensity_max.max()),
        }
    yield (
        f"{year}, a day ahead, trained to {year - 2}",
        pd.DataFrame.from_dict(rows, orient="index").rename_axis("model"),
    )


def speed(options: argparse.Namespace) -> command.Tables:
    """CPU time until our GRU-EKAN matches the paper's recipe on the same validation days."""
    record = chosen(options)
    until = int(0.8 * record.sizes["time"])
    runs = [published(options, record.sel(site=s), "GRU-EKAN", until).metadata for s in record.site]
    goal = float(np.sqrt(np.mean([run["validation_mse"] for run in runs])))
    rows = {"the paper's": (sum(run["seconds_to_best"] for run in runs), goal)}
    learned, recipe = (
        site_recipe.learned_steps(until),
        replace(DAILY, members=(DailyNetwork("gru-ekan"),)),
    )
    for share in (0.05, 0.1, 0.25, 0.5, 1):
        started = time.process_time()
        model = train(
            Inputs(record.isel(time=slice(learned))),
            "thetao",
            recipe=recipe,
            effort=Effort(share),
            horizon=1,
        )
        seconds = time.process_time() - started
        made = hindcast(model, Inputs(record.isel(time=slice(until))), [1]).forecasts
        made = made["value"].to_numpy()[:-1, 0]
        rows["ours"] = seconds, float(scores.rmse(made, record.thetao.values[learned:until]))
        if rows["ours"][1] <= goal:
            break
    table = pd.DataFrame(rows, ["CPU seconds", "validation RMSE"]).T
    yield "Time to equal validation error", table.rename_axis("recipe")


if __name__ == "__main__":
    parser = command.options("gru_ekan", __doc__)
    parser.add_argument(
        "input",
        nargs="*",
        type=Path,
        default=[command.sample_data("physics/nw_atlantic_glorys.csv")],
    )
    parser.add_argument("--sites", type=int, default=2, help="how many get a model of their own")
    parser.add_argument("--year", type=int, default=2012, help="of the case study")
    command.run(
        parser, {f.__name__: f for f in (correlations, comparison, windows, case_study, speed)}
    )
