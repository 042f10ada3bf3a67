"""The options that settle what an input leaves open, for every command that reads one."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oceancast.errors import ConfigError
from oceancast.read_options import ReadOptions

if TYPE_CHECKING:
    import xarray as xr

    from oceancast.readers.source_file import SourceFile


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def _read_options(
    depth: Annotated[
        float | None, _option("METRES", "Read the nearest level. [default: the top]")
    ] = None,
    select: Annotated[
        list[str] | None, _option("NAME=VALUE", "One member, sensor or sheet, as in member=1.")
    ] = None,
    units: Annotated[
        list[str] | None, _option("NAME=UNITS", "In place of the file's, as in sst=degF.")
    ] = None,
    date_format: Annotated[str | None, _option("FORMAT", "A table's, as in %d/%m/%y.")] = None,
    timezone: Annotated[
        str | None, _option("ZONE", "Average readings over its days. [default: the file's]")
    ] = None,
    bad_flags: Annotated[
        str | None, _option("3,4|none", "The quality flags that set a value aside.")
    ] = None,
) -> ReadOptions:

    if bad_flags is not None and not re.fullmatch(r"none|-?\d+(?:[, ]+-?\d+)*", bad_flags):
        raise ConfigError("Write --bad-flags as numbers, such as 3,4, or as none.")
    try:
        return ReadOptions(
            depth_m=depth,
            select={**_pairs(select, "--select")},
            units=_pairs(units, "--units"),
            date_format=date_format,
            timezone=timezone,
            bad_flags=None
            if bad_flags is None
            else tuple(map(int, re.findall(r"-?\d+", bad_flags))),
        )
    except ValueError as error:
        raise ConfigError(f"--{error}.") from None


def _pairs(given: list[str] | None, option: str) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in given or ()]
    if not all(name and value for name, _, value in pairs):
        raise ConfigError(f"Write {option} as NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `reading` parameter to Typer as the options that it is made of."""
    shared = inspect.signature(_read_options).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]

    @wraps(command)
    def run(**given: Any) -> None:
        reading = _read_options(**{name: given.pop(name) for name in shared})
        command(**given, reading=reading)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def read_temperature(files: list[SourceFile], name: str, at: str | None) -> xr.DataArray:
    """Read daily sea temperature: all of it, or that of the place that `--at` names."""
    from oceancast.readers import read_inputs
    from oceancast.readers.arrays import require_daily

    temperature = require_daily(read_inputs(files, {"thetao": name})["thetao"])
    if not at:
        return temperature
    from oceancast.sites import find_place

    return temperature.isel(find_place(temperature, at).window)
