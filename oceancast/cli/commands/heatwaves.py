import re
from pathlib import Path
from typing import Annotated

import typer

from oceancast.cli.output import result_file, result_file_if_asked
from oceancast.cli.terminal import DaskAddress, InputPaths, VariableName, progress_bar
from oceancast.errors import ConfigError, InputError


def command(
    inputs: InputPaths,
    name: VariableName,
    baseline: Annotated[str, typer.Option(metavar="FIRST-LAST", help="Such as 1983-2012.")],
    events: Annotated[Path, typer.Option(help="The CSV file to write.")],
    cold: Annotated[bool, typer.Option("--cold", help="Find cold spells instead.")] = False,
    bridge_days: Annotated[int, typer.Option(min=0, help="Fill gaps up to this long.")] = 0,
    climatology: Annotated[Path | None, typer.Option(help="Also write it, as NetCDF.")] = None,
    dask_address: DaskAddress = None,
) -> None:
    """List the marine heatwaves, or cold spells, in daily temperatures."""
    years = re.fullmatch(r"\s*(\d{4})\D+(\d{4})\s*", baseline)
    if not years or years[1] > years[2]:
        raise ConfigError("Write --baseline as its first and last year, such as 1983-2012.")

    from oceancast.cluster import on_dask
    from oceancast.heatwaves.detection import Search
    from oceancast.readers import read_inputs
    from oceancast.spreadsheet import to_csv

    with (
        result_file(events, inputs) as draft,
        draft.open("wb") as table,
        result_file_if_asked(climatology, inputs) as curves,
        on_dask(dask_address),
    ):
        temperature = read_inputs(inputs, {"thetao": name})["thetao"]
        search = Search(
            temperature, (int(years[1]), int(years[2])), cold=cold, bridge_days=bridge_days
        )
        count, kept = 0, []
        with progress_bar(desc="Detecting", total=temperature[0].size, unit=" cells") as bar:
            for found in search.blocks():
                table.write(to_csv(search.table(found), header=not table.tell()))
                count += len(found.counts)
                kept += [found] if curves else []
                bar.update(len(found.cells))
        if not search.places:
            raise InputError(f"{name} holds no values: it is all land, or all missing.")
        if curves:
            search.climatology(kept).to_netcdf(curves)
    for note in search.notes():
        typer.echo(f"Note: {note}", err=True)
    used = "{}-{}".format(*search.years)
    typer.echo(
        f"Wrote {count:,} events at {search.places:,} place(s) to {events} (baseline {used})"
    )
