import re
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from oceancast.cli.output import plot_file, require_distinct, result_file
from oceancast.cli.reading import read_temperature, with_read_options
from oceancast.cli.terminal import (
    AtPlace,
    DaskAddress,
    InputPaths,
    VariableName,
    day_option,
    progress_bar,
    show_progress,
)
from oceancast.errors import ConfigError, InputError
from oceancast.read_options import ReadOptions


@with_read_options
def command(
    inputs: InputPaths,
    name: VariableName,
    events: Annotated[Path, typer.Option(help="The CSV file to write.")],
    baseline: Annotated[
        str | None, typer.Option(metavar="FIRST-LAST", help="Such as 1983-2012.")
    ] = None,
    moving_baseline: Annotated[
        int | None, typer.Option(metavar="YEARS", help="Or judge a year by so many before it.")
    ] = None,
    detrend: Annotated[
        bool, typer.Option("--detrend", help="Let the baseline follow the linear trend.")
    ] = False,
    percentile: Annotated[float, typer.Option(help="The threshold's.")] = 90,
    cold: Annotated[bool, typer.Option("--cold", help="Find cold spells instead.")] = False,
    bridge_days: Annotated[int, typer.Option(min=0, help="Fill gaps up to this long.")] = 0,
    at: AtPlace = None,
    climatology: Annotated[Path | None, typer.Option(help="Also write it, as NetCDF.")] = None,
    annual: Annotated[Path | None, typer.Option(help="Also write each year, as CSV.")] = None,
    trends: Annotated[Path | None, typer.Option(help="Also write their trends, as CSV.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Also draw the largest event.")] = None,
    plot_day: Annotated[datetime | None, day_option("Draw the event of this day instead.")] = None,
    dask_address: DaskAddress = None,
    *,
    reading: ReadOptions,
) -> None:
    """List the marine heatwaves, or cold spells, in daily temperatures."""
    import pandas as pd

    from oceancast.cluster import on_dask
    from oceancast.heatwaves.definition import Definition
    from oceancast.heatwaves.detector import Detector, largest_event
    from oceancast.readers import open_inputs, report_set_aside
    from oceancast.spreadsheet import to_csv

    definition = Definition(
        _years(baseline), moving_baseline, detrend, percentile, cold, bridge_days
    )
    if plot_day and not plot:
        raise ConfigError("--plot-day needs --plot, with the file to draw in.")
    require_distinct(events, climatology, annual, trends, plot)
    show_progress()
    with ExitStack() as stack:
        tables = {
            rows_of: stack.enter_context(stack.enter_context(result_file(path, inputs)).open("wb"))
            for rows_of, path in (
                (Detector.events, events),
                (Detector.annual, annual),
                (Detector.trends, trends),
            )
            if path
        }
        curves = stack.enter_context(result_file(climatology, inputs)) if climatology else None
        picture = stack.enter_context(plot_file(plot, inputs)) if plot else None
        stack.enter_context(on_dask(dask_address))
        files = open_inputs(inputs, options=reading)
        temperature = read_temperature(files, name, at)
        detector = Detector(temperature, definition)
        count, blocks, largest = 0, [], []
        with progress_bar(desc="Detecting", total=temperature[0].size, unit=" cells") as bar:
            for block in detector.blocks():
                for rows_of, table in tables.items():
                    table.write(to_csv(rows_of(detector, block), header=not table.tell()))
                if curves:
                    blocks.append(block)
                if picture:
                    largest.append(largest_event(detector.events(block), plot_day))
                count += len(block.counts)
                bar.update(len(block.cells))
        report_set_aside(files)
        if not detector.places:
            raise InputError(f"{name} holds no values: it is all land, or all missing.")
        notes = detector.notes()
        if curves:
            detector.climatology(blocks).to_netcdf(curves)
        if picture:
            from oceancast.heatwaves.plotting import plot_event

            plot_event(detector, pd.concat(largest)).savefig(picture)
    for note in notes:
        typer.echo(f"Note: {note}", err=True)
    used = "{}-{}".format(*detector.years)
    typer.echo(
        f"Wrote {count:,} events at {detector.places:,} place(s) to {events} (baseline {used})"
    )


def _years(baseline: str | None) -> tuple[int, int] | None:
    if baseline is None:
        return None
    years = re.fullmatch(r"\s*(\d{4})\D+(\d{4})\s*", baseline)
    if not years or years[1] > years[2]:
        raise ConfigError("Write --baseline as its first and last year, such as 1983-2012.")
    return int(years[1]), int(years[2])
