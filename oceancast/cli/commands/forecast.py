from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oceancast.cli.output import require_distinct, result_file
from oceancast.cli.reading import with_read_options
from oceancast.cli.terminal import AtPlace, InputPaths, LoggerTable, VariableName, show_progress
from oceancast.cli.weather import WeatherForecastPaths, WeatherPaths
from oceancast.errors import ConfigError
from oceancast.read_options import ReadOptions

if TYPE_CHECKING:
    import xarray as xr


SHOWN_LEADS = (1, 2, 3, 5, 7, 10, 14, 30)


@with_read_options
def command(
    inputs: InputPaths,
    name: VariableName,
    output: Annotated[Path, typer.Option(help="The NetCDF file to write.")],
    at: AtPlace = None,
    model_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use this model, or if it is absent, train and save it."),
    ] = None,
    trajectories: Annotated[int, typer.Option(min=0, help="Also write so many members.")] = 0,
    weather: WeatherPaths = None,
    weather_forecasts: WeatherForecastPaths = None,
    loggers: LoggerTable = None,
    quick: Annotated[bool, typer.Option("--quick", help="Train briefly, to try things.")] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Forecast from the input's last step, with no config, store or service."""
    read = [*inputs, *(weather or []), *(weather_forecasts or []), *filter(None, [loggers])]
    require_distinct(output, model_file)
    with result_file(output, read) as draft:
        from oceancast import forecasting
        from oceancast.readers import open_inputs
        from oceancast.readers.names import plain

        show_progress()
        files = open_inputs(inputs, options=reading)
        shared: dict[str, Any] = {
            "at": at,
            "weather": weather,
            "weather_forecasts": weather_forecasts,
        }
        if model_file is None:
            model = forecasting.fit(files, name, quick=quick, **shared)
        elif model_file.exists():
            model = forecasting.load(model_file)
            if plain(model.name) != plain(name):
                raise ConfigError(
                    f"{model_file} forecasts {model.name}, not {name}. Name another --model-file."
                )
        else:
            with result_file(model_file, read) as model_draft:
                model = forecasting.fit(files, name, quick=quick, **shared)
                model.save(model_draft)
            typer.echo(f"Saved the model as {model_file}", err=True)
        forecast = model.forecast(files, trajectories=trajectories, loggers=loggers, **shared)
        forecast.to_netcdf(draft)
    _show(forecast, model.name)
    if forecast.attrs.get("weather_status") == "forecast":
        typer.echo(forecast.attrs["weather"])
    issued = forecast["forecast_reference_time"].dt.strftime("%Y-%m-%d").item()
    typer.echo(f"Wrote {output}: the forecast from {issued}")


def _show(forecast: xr.Dataset, name: str) -> None:
    """Print some leads of the sea if there is only one place, and of a logger if only one."""
    names = [f"{water}{end}" for water in (name, "logger") for end in ("", "_p10", "_p90")]
    single = [x for x in names if x in forecast and forecast[x].size == forecast.sizes["time"]]
    if single:
        rows = forecast[single].squeeze().to_dataframe().query("lead in @SHOWN_LEADS")
        typer.echo(rows[["lead", *single]].to_string(float_format="%#.4g", index_names=False))
