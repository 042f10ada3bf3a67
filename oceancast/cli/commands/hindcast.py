import re
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oceancast.cli.output import require_distinct, result_file, result_file_if_asked
from oceancast.cli.reading import with_read_options
from oceancast.cli.terminal import InputPaths, LoggerTable, VariableName, day_option, show_progress
from oceancast.cli.weather import WeatherForecastPaths, WeatherPaths
from oceancast.errors import ConfigError
from oceancast.read_options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd


class ModelName(StrEnum):
    BLEND = "blend"
    CLIMATOLOGY = "climatology"
    PERSISTENCE = "persistence"
    DAMPED = "damped"
    LINEAR = "linear"
    GRU_EKAN = "gru-ekan"
    KD4SP = "kd4sp"
    OKG_CONVGRU = "okg-convgru"


@with_read_options
def command(
    inputs: InputPaths,
    name: VariableName,
    train_until: Annotated[datetime, day_option("Nothing after this date is learned from.")],
    leads: Annotated[str, typer.Option(metavar="1,3,7", help="In time steps.")],
    output: Annotated[Path, typer.Option(help="The NetCDF file to write.")],
    model: ModelName = ModelName.BLEND,
    weather: WeatherPaths = None,
    weather_forecasts: WeatherForecastPaths = None,
    loggers: LoggerTable = None,
    skill: Annotated[Path | None, typer.Option(help="Also write all scores, as NetCDF.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Train briefly, to try things.")] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Train as the service would, freeze the model, and forecast from every later step."""
    if not re.fullmatch(r"\s*[1-9]\d*([\s,;]+[1-9]\d*)*[\s,]*", leads):
        raise ConfigError("Write --leads as whole numbers from 1 up, such as 1,3,7.")
    steps = sorted(set(map(int, re.findall(r"\d+", leads))))
    require_distinct(output, skill)

    import xarray as xr

    from oceancast.forecasting.hindcast import Hindcast
    from oceancast.forecasting.target import find_variable
    from oceancast.models.training.rounds import FULL, QUICK
    from oceancast.readers import in_input_units, open_inputs, read_inputs, report_set_aside
    from oceancast.readers.weather import read_weather

    show_progress()
    read = [*inputs, *(weather or []), *(weather_forecasts or []), *filter(None, [loggers])]
    with result_file(output, read) as draft, result_file_if_asked(skill, read) as skill_draft:
        files = open_inputs(inputs, options=reading)
        record, at_sites = read_inputs(files, target=name), None
        forcing, effort = read_weather(weather, weather_forecasts), QUICK if quick else FULL
        sea = record[find_variable(record, name)]
        sites = None
        if loggers:  # their model imports much of SciPy
            from oceancast.forecasting.loggers import Loggers, read_loggers

            sites = Loggers(read_loggers(loggers), sea, forcing)
        hindcast = Hindcast(record, name, train_until, steps, model, effort, forcing)
        forecasts = in_input_units(hindcast.forecasts(), files)
        report_set_aside(files)
        if sites:
            logged = sites.hindcast(train_until, steps, model)
            forecasts, at_sites = forecasts.merge(logged, join="outer"), sites.skill(logged)
        forecasts.to_netcdf(draft)
        scores = hindcast.skill(maps=skill is not None)
        if skill_draft:
            (xr.Dataset() if scores is None else scores).to_netcdf(skill_draft)
    if scores is not None:
        table = scores["rmse"].to_series().unstack(sort=False)
        table.loc["(10-90% coverage)"] = scores["coverage"][0].to_numpy()
        _show(f"RMSE by lead, after {train_until:%Y-%m-%d}{hindcast.scoring}", table)
    if at_sites is not None:
        _show("RMSE against the loggers, in °C, averaged over sites", at_sites)
    if hindcast.weather_note:
        typer.echo(hindcast.weather_note)
    ending = ". The input ends too soon to score it." if scores is None else ""
    typer.echo(f"Wrote {output}{ending}")


def _show(title: str, table: pd.DataFrame) -> None:
    typer.echo(title)
    typer.echo(table.rename_axis(index=None, columns=None).to_string(float_format="%.4f"))
