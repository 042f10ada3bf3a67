"""The command line. Each module in `commands` is one verb, and imports its work when called."""

import atexit
import gc
import importlib
import pkgutil
import sys

import typer

from oceancast.cli import commands
from oceancast.errors import OceancastError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Regional forecasts of sea temperature and chlorophyll, with marine-heatwave alerts.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # its tracebacks can show local variables, secrets too
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=module.name)
        else:
            app.command(module.name.replace("_", "-"))(command)
    app.callback()(lambda: None)
    return app


def main() -> None:
    # The libraries' many objects live until exit, and searching them for cycles takes a second.
    # A cycle never keeps this many, and a long command still searches all now and then.
    gc.set_threshold(3_000_000, 2, 1)
    atexit.register(gc.freeze)
    try:
        build_app()(prog_name="oceancast")
    except OceancastError as error:
        sys.exit(f"Error: {error}")
