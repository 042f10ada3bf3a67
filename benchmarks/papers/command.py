"""The options, progress lines and Markdown tables that the papers' commands share."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from oceancast.cli.terminal import show_progress
from oceancast.config import load_region
from oceancast.errors import InputError, OceancastError
from oceancast.readers import read_inputs
from oceancast.storage.runs import plan_run
from oceancast.variables import ChainName

Tables = Iterable[tuple[str, pd.DataFrame]]  # each under its title
Experiment = Callable[[argparse.Namespace], Tables]


def options(paper: str, description: str | None) -> argparse.ArgumentParser:
    """Add the paper's own inputs to this, and pass it to `run`."""
    parser = argparse.ArgumentParser(f"python -m benchmarks.papers.{paper}", None, description)
    parser.add_argument(
        "--results",
        type=Path,
        default=Path("build/papers", paper),
        help="the folder for tables, figures and finished runs (default: %(default)s)",
    )
    parser.add_argument(
        "--budget",
        type=_positive,
        default=1.0,
        help="multiplies every network's training steps (default: 1)",
    )
    return parser


def sample_data(name: str) -> Path | None:
    """A file or folder under OCEANCAST_TEST_DATA, if that is set."""
    folder = os.environ.get("OCEANCAST_TEST_DATA")
    return Path(folder, name) if folder else None


def read_record(paths: Sequence[Path | None], chain: ChainName) -> xr.Dataset:
    """Read files, or the archive of the region that a config file describes."""
    given = [path for path in paths if path]
    if not given:
        raise InputError("Name your files or region config, or set OCEANCAST_TEST_DATA.")
    if given[0].suffix != ".toml":
        return read_inputs(given).load()
    region = load_region(given[0])
    if not (found := region.chain(chain)):
        raise InputError(f"{given[0]} has no [{chain}] table.")
    return plan_run(region, found, None).observations()


def run(parser: argparse.ArgumentParser, experiments: Mapping[str, Experiment]) -> None:
    """Run the chosen experiments. Print each one's tables, and save them as <experiment>.md."""
    parser.add_argument(
        "--only", nargs="+", choices=experiments, default=list(experiments), help="run just these"
    )
    arguments = parser.parse_args()
    show_progress()
    try:
        arguments.results.mkdir(parents=True, exist_ok=True)
        for name in arguments.only:
            tables = experiments[name](arguments)
            text = "\n".join(f"### {title}\n\n{markdown(table)}\n" for title, table in tables)
            (arguments.results / f"{name}.md").write_text(text, encoding="utf-8")
            print(text, flush=True)
    except (OceancastError, OSError) as error:
        sys.exit(f"Error: {error}")


def markdown(table: pd.DataFrame, digits: int = 3) -> str:
    """A table with its index, if that is named. Floats are rounded, and NaN is left blank."""
    if any(table.index.names):
        table = table.reset_index()

    def cell(value: object) -> str:
        if isinstance(value, float):
            return "" if pd.isna(value) else f"{value:.{digits}f}"
        return " ".join(str(value).split()).replace("|", r"\|")

    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)


def _positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("give a number above zero")
    return float(text)
