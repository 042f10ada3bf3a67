"""Options and progress lines that the commands share."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The region's TOML file.")]
InputPaths = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT...", help="A NetCDF cube, provider files, Zarr or a table."),
]


def show_progress() -> None:
    """Print the package's log on standard error, which leaves standard output to results."""
    log = logging.getLogger("oceancast")
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers = [logging.StreamHandler(sys.stderr)]
