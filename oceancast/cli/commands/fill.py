from pathlib import Path
from typing import Annotated

import typer

from oceancast.cli.output import result_file
from oceancast.cli.reading import with_read_options
from oceancast.cli.terminal import DaskAddress, InputPaths, progress_bar, show_progress
from oceancast.read_options import ReadOptions


@with_read_options
def command(
    inputs: InputPaths,
    names: Annotated[
        list[str], typer.Option("--var", metavar="NAME", help="Repeat it to fill several jointly.")
    ],
    output: Annotated[Path, typer.Option(help="The NetCDF file to write.")],
    classic: Annotated[bool, typer.Option("--classic", help="DINEOF as first published.")] = False,
    max_modes: Annotated[int, typer.Option(help="Cross-validation chooses up to this.")] = 30,
    time_filter: Annotated[float, typer.Option(help="DINEOF's alpha; 0 turns it off.")] = 0.01,
    log: Annotated[
        bool | None, typer.Option(help="Work in log10. [default: if a concentration]")
    ] = None,
    seed: int = 0,
    dask_address: DaskAddress = None,
    *,
    reading: ReadOptions,
) -> None:
    """Fill gaps with DINEOF. Writes NAME, NAME_filled and NAME_error."""
    from tqdm.dask import TqdmCallback

    from oceancast.cluster import on_dask
    from oceancast.gapfill import Settings
    from oceancast.gapfill.staging import by_images
    from oceancast.gapfill.whole import fill_record
    from oceancast.readers import on_input_axes, open_inputs, read_inputs, report_set_aside

    show_progress()
    settings = Settings(classic, max_modes, time_filter, log, seed)
    progress = TqdmCallback(tqdm_class=progress_bar, desc="Filling", unit=" tasks")
    with result_file(output, inputs) as draft, on_dask(dask_address), progress:
        files = open_inputs(inputs, convert=False, options=reading)
        record = read_inputs(files, {name: name for name in names}, maxima=True)
        filled = fill_record(by_images(record[list(dict.fromkeys(names))], draft.parent), settings)
        on_input_axes(filled.assign(record.drop_vars(names)), files).to_netcdf(draft)
        report_set_aside(files)
    typer.echo(f"Wrote {output}")
