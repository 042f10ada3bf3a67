from pathlib import Path
from typing import Annotated

import typer

from oceancast.cli.output import result_file
from oceancast.cli.reading import read_temperature, with_read_options
from oceancast.cli.terminal import AtPlace, DaskAddress, InputPaths, VariableName, show_progress
from oceancast.errors import ConfigError, InputError
from oceancast.read_options import ReadOptions


@with_read_options
def command(
    inputs: InputPaths,
    name: VariableName,
    output: Annotated[Path, typer.Option(help="The .csv or .nc file to write.")],
    mmm: Annotated[
        float | None,
        typer.Option(metavar="DEGC", help="The maximum monthly mean; by default, the record's."),
    ] = None,
    at: AtPlace = None,
    dask_address: DaskAddress = None,
    *,
    reading: ReadOptions,
) -> None:
    """Work out coral HotSpots, degree heating weeks and NOAA's bleaching alert levels."""
    if output.suffix.lower() not in (".csv", ".nc"):
        raise ConfigError(f"End {output} with .csv or .nc.")
    if mmm is not None and not -2 <= mmm <= 40:
        raise ConfigError("Give --mmm in degrees Celsius, from -2 to 40.")

    import xarray as xr

    from oceancast.cluster import on_dask
    from oceancast.heatwaves.heat_stress import heat_stress, tables
    from oceancast.readers import open_inputs, report_set_aside
    from oceancast.spreadsheet import to_csv

    show_progress()
    with result_file(output, inputs) as draft, on_dask(dask_address):
        files = open_inputs(inputs, options=reading)
        temperature = read_temperature(files, name, at)
        stress, peaks = heat_stress(temperature, mmm), []
        if output.suffix.lower() == ".nc":
            stress.to_netcdf(draft)
            with xr.open_dataset(draft, chunks="auto") as written:
                peaks.append(written[["hotspot", "dhw"]].max().to_dataarray().to_series())
        else:
            with draft.open("wb") as file:
                for table in tables(stress):
                    file.write(to_csv(table, header=not file.tell()))
                    peaks.append(table[["hotspot", "dhw"]].max())
        report_set_aside(files)
        if all(peak.isna().all() for peak in peaks):
            raise InputError(f"{name} holds no values, or too few for a maximum monthly mean.")
    if stress.attrs["comment"]:
        typer.echo(f"Note: {stress.attrs['comment']}", err=True)
    known = [float(dhw) for peak in peaks for dhw in peak[["dhw"]].dropna().to_numpy()]
    highest = f"up to {max(known):.1f}" if known else "no 84 unbroken days for"
    typer.echo(f"Wrote {stress.sizes['time']:,} days to {output}: {highest} degree heating weeks")
