import re
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from oceancast.cli.output import result_file, result_file_if_asked
from oceancast.cli.terminal import InputPaths, VariableName, day_option, show_progress
from oceancast.errors import ConfigError


class ModelName(StrEnum):
    BLEND = "blend"
    CLIMATOLOGY = "climatology"
    PERSISTENCE = "persistence"
    DAMPED = "damped"
    LINEAR = "linear"
    GRU_EKAN = "gru-ekan"
    KD4SP = "kd4sp"
    OKG_CONVGRU = "okg-convgru"


def command(
    inputs: InputPaths,
    name: VariableName,
    train_until: Annotated[datetime, day_option("Nothing after this date is learned from.")],
    leads: Annotated[str, typer.Option(metavar="1,3,7", help="In time steps.")],
    output: Annotated[Path, typer.Option(help="The NetCDF file to write.")],
    model: ModelName = ModelName.BLEND,
    skill: Annotated[Path | None, typer.Option(help="Also write all scores, as NetCDF.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Train briefly, to try things.")] = False,
) -> None:
    """Train as the service would, freeze the model, and forecast from every later step."""
    if not re.fullmatch(r"\s*[1-9]\d*([\s,;]+[1-9]\d*)*[\s,]*", leads):
        raise ConfigError("Write --leads as whole numbers from 1 up, such as 1,3,7.")
    steps = sorted(set(map(int, re.findall(r"\d+", leads))))

    import xarray as xr

    from oceancast.forecasting.hindcast import Hindcast
    from oceancast.models.training.rounds import FULL, QUICK
    from oceancast.readers import in_input_units, read_inputs

    show_progress()
    with result_file(output, inputs) as draft, result_file_if_asked(skill, inputs) as skill_draft:
        hindcast = Hindcast(
            read_inputs(inputs), name, train_until, steps, model, QUICK if quick else FULL
        )
        in_input_units(hindcast.forecasts(), inputs).to_netcdf(draft)
        scores = hindcast.skill(maps=skill is not None)
        if skill_draft:
            (xr.Dataset() if scores is None else scores).to_netcdf(skill_draft)
    if scores is None:
        typer.echo(f"Wrote {output}. The input ends too soon to score it.")
        return
    table = scores["rmse"].to_series().unstack(sort=False)
    table.loc["(10-90% coverage)"] = scores["coverage"][0].to_numpy()
    typer.echo(f"RMSE by lead, after {train_until:%Y-%m-%d}{hindcast.scale}")
    typer.echo(table.rename_axis(index=None, columns=None).to_string(float_format="%.4f"))
    typer.echo(f"Wrote {output}")
