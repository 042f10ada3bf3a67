"""Past weather and runs, as the commands and the Python interface are given them."""

import logging
from collections.abc import Iterable
from pathlib import Path

import xarray as xr

from oceancast.errors import InputError
from oceancast.readers.inputs import missing_variable, read_inputs
from oceancast.readers.runs import read_runs
from oceancast.readers.source_file import Input, open_inputs
from oceancast.steps import Step, times_of
from oceancast.variables import FORECAST_WEATHER, PAST_WEATHER
from oceancast.weather import Weather

log = logging.getLogger(__name__)

Runs = xr.Dataset | Path | str | Iterable[Path | str]


def read_weather(past: Input | None, runs: Runs | None) -> Weather | None:
    """Read whichever of the weather's variables are there. Given neither input, return None."""
    if past is None and runs is None:
        return None
    runs = [runs] if isinstance(runs, Path | str) else runs
    return Weather(
        None if past is None else _read_past(past),
        None if runs is None else read_runs(runs, FORECAST_WEATHER),
    )


def _read_past(given: Input) -> xr.Dataset:
    files = open_inputs(given)
    names = [name for name in PAST_WEATHER if any(file.find(name) for file in files)]
    if not names:
        raise missing_variable(" or ".join(PAST_WEATHER), files)
    read = {file.find(name) for file in files for name in names}
    if unread := sorted({name for file in files for name in file.names} - read):
        known = ", ".join(PAST_WEATHER)
        log.info("Not read as weather: %s. The names that are: %s.", ", ".join(unread), known)
    past = read_inputs(files, {name: name for name in names})
    if Step.of(times_of(past)) is not Step.DAY:
        raise InputError(f"{files[0].path}: it is monthly, and weather must be daily or finer.")
    return past.load()
