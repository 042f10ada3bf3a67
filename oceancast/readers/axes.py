"""Recognise a file's axes, whatever they are called, and read its time stamps."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.errors import InputError

TIMES = ("time", "date", "datetime", "date_time", "timestamp", "valid_time", "t", "day", "month")
LATITUDES = ("lat", "latitude", "nav_lat", "lats")
LONGITUDES = ("lon", "longitude", "nav_lon", "long", "lng", "lons")
VERTICALS = ("depth", "altitude", "elevation", "zlev", "lev", "level", "deptht", "z")
SITES = ("site", "station", "region", "location", "timeseries")

CLUES = {  # names, standard name, units
    "time": (TIMES, "time", " since "),
    "lat": (LATITUDES, "latitude", "north"),
    "lon": (LONGITUDES, "longitude", "east"),
    "depth": (VERTICALS, "depth", None),
    "site": (SITES, None, None),
}


def find_axis(dataset: xr.Dataset, axis: str) -> Hashable | None:
    """Return the name of the variable, or bare dimension, that plays this part."""
    names, standard_name, units = CLUES[axis]
    candidates = [*dataset.dims, *dataset.variables]
    for name in names:
        for candidate in candidates:
            found = dataset[candidate]
            is_field = found.ndim > (2 if axis in ("lat", "lon") else 1)
            if str(candidate).lower() == name and not is_field:
                return candidate
    for candidate in dataset.coords:
        attrs = dataset[candidate].attrs
        if standard_name and attrs.get("standard_name") == standard_name:
            return candidate
        if units and units in str(attrs.get("units", "")).lower():
            return candidate
    return None


def along_one_axis(coordinate: xr.DataArray) -> xr.DataArray:
    """Reduce a 2-D latitude or longitude that varies along one dimension alone."""
    if coordinate.ndim < 2:
        return coordinate
    for dimension in coordinate.dims:
        first = coordinate.isel({dimension: 0}, drop=True)
        if abs(coordinate - first).max() < 1e-4:
            return first
    raise InputError("the grid is curvilinear. Regrid it to regular latitudes and longitudes.")


def decode_stamps(time: xr.DataArray) -> pd.DatetimeIndex:
    values, units = np.atleast_1d(time.to_numpy()), str(time.attrs.get("units", ""))
    try:
        if units.startswith("months since"):
            first = pd.Period(units.split()[2], "M")
            values = pd.PeriodIndex([first + int(m) for m in values]).to_timestamp().to_numpy()
        elif " since " in units:
            coded = xr.Dataset({"stamp": ("step", values, time.attrs)})
            values = xr.decode_cf(coded)["stamp"].to_numpy()
        if values.dtype.kind in "iuf":
            values = pd.to_datetime(values.astype(int).astype(str), format="%Y%m%d").to_numpy()
        elif values.dtype.kind != "M":  # text, or the dates of a model's calendar
            values = (
                pd.to_datetime(values.astype(str), format="ISO8601", utc=True)
                .tz_localize(None)
                .to_numpy()
            )
        stamps = pd.DatetimeIndex(values).as_unit("ns")
    except (ValueError, OverflowError):
        raise InputError(
            f"{time.name} (units {units!r}) does not hold dates of the real calendar. Give it "
            'units such as "days since 1970-01-01".'
        ) from None
    if stamps.hasnans:
        raise InputError(f"{time.name} has missing values. Export the file again.")
    return stamps
