"""Options and progress lines that the commands share."""

import logging
import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import typer

from oceancast import progress

ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The region's TOML file.")]
InputPaths = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT...", help="A NetCDF cube, provider files, Zarr or a table."),
]
VariableName = Annotated[str, typer.Option("--var", metavar="NAME", help="Its name in the input.")]
LoggerTable = Annotated[
    Path | None,
    typer.Option(metavar="TABLE", help="Also forecast these loggers: site, time and temperature."),
]
AtPlace = Annotated[
    str | None,
    typer.Option(metavar="LAT,LON", help="Only the nearest sea cell, or the site of this name."),
]
ChainOption = Annotated[Literal["physics", "colour"] | None, typer.Option(help="If it runs both.")]
DaskAddress = Annotated[str | None, typer.Option(help="A Dask scheduler; by default, threads.")]


def day_option(help: str, *names: str) -> Any:
    return typer.Option(*names, formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=help)


def quieten_prefect() -> None:
    """Leave the terminal to our own lines. The server still gets Prefect's whole log."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


def show_progress() -> None:
    """Print the package's log on standard error, which leaves standard output to results."""
    log = logging.getLogger("oceancast")
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers = [logging.StreamHandler(sys.stderr)]
    progress.log.setLevel(logging.DEBUG)
    progress.log.handlers = [_Bars()]


class _Bars(logging.Handler):
    """Draws what `progress.report` says, on a terminal only."""

    bar: Any = None

    def emit(self, record: logging.LogRecord) -> None:
        step, done, total = cast(tuple[str, int, int], record.args)
        if self.bar is None:
            self.bar = progress_bar(desc=step, total=total, leave=False, disable=None)
        self.bar.update(done - self.bar.n)
        if done >= total:
            self.bar.close()
            self.bar = None


def progress_bar(**options: Any) -> Any:
    """A tqdm bar on standard error, which appears only if the work proves long."""
    from tqdm import tqdm

    return tqdm(delay=3, mininterval=1, **options)
