import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from oceancast.cli.output import result_file_if_asked
from oceancast.cli.terminal import show_progress
from oceancast.errors import ConfigError


class Protocol(StrEnum):
    TIME = "time"
    PAPER = "paper"


def command(
    table: Annotated[Path, typer.Argument(help="A CSV file, or any text table.")],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to forecast.")],
    history: Annotated[int, typer.Option(min=4, max=2000, help="Steps that are read.")] = 45,
    horizon: Annotated[int, typer.Option(min=1, max=1000, help="Steps that are forecast.")] = 15,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    protocol: Annotated[
        Protocol, typer.Option(help="`paper` keeps the file's order.")
    ] = Protocol.TIME,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="If it is not found.")] = None,
    by: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Names a series.")] = None,
    output: Annotated[Path | None, typer.Option(help="A CSV of the steps after the end.")] = None,
) -> None:
    """Train KD4SP on any table, and print its standardised error on the last tenth."""
    if output and protocol is Protocol.PAPER:
        raise ConfigError("--output needs the rows in time order. Leave out --protocol paper.")

    from oceancast.models.series.columns import identify
    from oceancast.models.series.experiment import Experiment, windows_of
    from oceancast.models.series.forecasting import Settings
    from oceancast.readers import read_table
    from oceancast.spreadsheet import to_csv

    show_progress()
    with result_file_if_asked(output, [table]) as draft:
        columns = identify(read_table(table), target, time=time, series=by or ())
        experiment = Experiment.run(
            windows_of(columns, history, horizon, protocol.value), Settings()
        )
        if draft:
            draft.write_bytes(to_csv(experiment.forecast()))
    report = experiment.report()
    if as_json:
        typer.echo(json.dumps(report))
        return
    for note in report["notes"]:
        typer.echo(note)
    models = {
        "KD4SP": report,
        "least squares": report["least_squares"],
        "persistence": report["persistence"],
    }
    for name, errors in models.items():
        typer.echo(f"{name:<14} mae {errors['mae']:.4f}  mse {errors['mse']:.4f}")
