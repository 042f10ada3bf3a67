"""The options by which `hindcast` and `forecast` are given weather."""

from pathlib import Path
from typing import Annotated

import typer

WeatherPaths = Annotated[
    list[Path] | None,
    typer.Option(metavar="PAST", help="Daily t2m, u10, v10, wind_speed, tcc or shortwave."),
]
WeatherForecastPaths = Annotated[
    list[Path] | None,
    typer.Option(metavar="RUNS", help="Ensemble runs, over init_time, lead, member and place."),
]
