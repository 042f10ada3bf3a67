"""The readers' rules for xarray data that keeps its own axes and units."""

import pandas as pd
import xarray as xr

from oceancast.errors import InputError
from oceancast.read_options import DEFAULT_OPTIONS
from oceancast.readers import daily, flags, screening, times
from oceancast.readers.opening import IN_MEMORY
from oceancast.readers.overlaps import Part, stacked
from oceancast.steps import times_of


def without_bad_values(data: xr.Dataset) -> xr.Dataset:
    """Blank what is flagged, invalid, a placeholder or impossible, and drop the flags.

    Dask arrays stay lazy, so what is set aside from them is not counted.
    """
    tally, held = screening.Tally(), data.data_vars
    names = [name for name in held if "time" in held[name].dims and held[name].dtype.kind in "fiu"]
    fields = {}
    for name in names:
        if any(flags.is_flag_of(name, other) for other in names):
            continue
        stored = data.variables[name]
        marked = flags.marked(
            data, name, data.variables.__getitem__, _sampler(data), DEFAULT_OPTIONS
        )
        values = screening.screened(stored, stored, name, marked, tally)
        field = data[name].copy(deep=False, data=values)
        fields[name] = screening.without_impossible(field, name, name, tally, converted=False)
    screening.report([tally])
    return data.drop_vars(set(names) - set(fields)).assign(fields)


def on_real_dates(data: xr.Dataset) -> xr.Dataset:
    """Turn a model's calendar, or a time that was left undecoded, into dates."""
    if "time" not in data.indexes or isinstance(data.indexes["time"], pd.DatetimeIndex):
        return data
    try:
        return data.assign_coords(time=times.decode_stamps(data.variables["time"]))
    except InputError as error:
        raise InputError(f"The `time` axis needs real dates: {error}") from None


def daily_temperature(field: xr.DataArray) -> xr.DataArray:
    """Return a sea temperature without its bad values, with one value for each day it covers."""
    if "time" not in field.indexes or not field.size:
        return field
    name = field.name or "temperature"
    is_leapless = times.calendar_of(field["time"].variable) in times.LEAPLESS
    field = without_bad_values(on_real_dates(field.to_dataset(name=name)))[name].rename(field.name)
    stamps = times_of(field).tz_localize(None).round("s")
    if not stamps.hasnans and stamps.normalize().has_duplicates:
        field = field.transpose("time", ...)
        values, stamps = stacked([Part(field.data, stamps, {}, IN_MEMORY, None)])
        field = field.isel(time=slice(len(stamps))).copy(data=values).assign_coords(time=stamps)
        field = daily.daily(field)
    return daily.with_leap_days(field) if is_leapless else field


def require_daily(field: xr.DataArray) -> xr.DataArray:
    """Refuse weekly or 8-day values that stand among blank days, as a spreadsheet may hold them."""
    if "time" not in field.indexes or field.chunks:
        return field
    places = [dim for dim in field.dims if dim != "time"]
    if field.isel(time=slice(2)).notnull().any(places).all():
        return field
    seen = times_of(field)[field.notnull().any(places).to_numpy()]
    if (days := times.spacing(seen) or 1) > 1:
        raise InputError(f"The input is {times.describe(days)}, and daily values are needed.")
    return field


def _sampler(data: xr.Dataset) -> flags.Cut:
    stride = 1 + max(variable.size for variable in data.variables.values()) // 1_000_000
    steps = {"time": slice(None, None, stride)}
    return lambda name: data.variables[name].isel(steps, missing_dims="ignore").compute()
