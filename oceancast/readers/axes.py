"""Recognise a file's axes, by their usual names or their CF attributes."""

import re
from collections.abc import Hashable, Iterator

import xarray as xr

from oceancast.arrays import Labelled
from oceancast.errors import InputError
from oceancast.readers import names

NAMES = {
    "time": (*names.TIMES, "month"),
    "lat": names.LATITUDES,
    "lon": names.LONGITUDES,
    "depth": (*names.DEPTHS, "deptht", "deph", "olevel", "s_rho", "s_w", "siglay"),
    "site": (*names.SITES, "timeseries"),
}
CF_KEYS = {
    "time": ("time",),
    "lat": ("latitude",),
    "lon": ("longitude",),
    "depth": ("vertical", "Z"),
    "site": ("timeseries_id",),
}
IN_UNITS = {"time": " since ", "lat": r"north|^degrees? y$", "lon": r"east|^degrees? x$"}


def find_axis(dataset: xr.Dataset, axis: str, along: Hashable = None) -> Hashable | None:
    """Return the name of the variable, or bare dimension, that plays this part."""
    scalar = None
    for name in _candidates(dataset, axis):
        dims = dataset.variables[name].dims if name in dataset.variables else (name,)
        if axis == "time" and not dims:  # a forecast's one start must not hide its valid times
            scalar = scalar or name
        elif len(dims) <= (1 if axis in ("time", "site") else 2) and along in (None, *dims):
            return name
    return scalar


def _candidates(dataset: xr.Dataset, axis: str) -> Iterator[Hashable]:
    """Yield names that leave no doubt, then what CF's attributes say, and then other names."""
    held = {str(name).lower(): name for name in (*dataset.variables, *dataset.dims)}
    plainest = {"time": 1, "lat": 2, "lon": 2}.get(axis, len(NAMES[axis]))
    yield from (held[name] for name in NAMES[axis][:plainest] if name in held)
    if "faults" in dataset.attrs:  # a table's axes have our names
        return
    import cf_xarray  # noqa: F401

    marked = dataset if axis == "depth" else dataset.set_coords(list(dataset.data_vars))
    found = marked.cf.cf_roles if axis == "site" else marked.cf.coordinates | marked.cf.axes
    by_attributes = [name for key in CF_KEYS[axis] for name in found.get(key, ())]
    for name, coordinate in dataset.coords.variables.items():
        stated = f"{coordinate.attrs.get('units')} {coordinate.attrs.get('axis')}"
        is_rotated = str(coordinate.attrs.get("standard_name")).startswith("grid_")
        if axis in IN_UNITS and re.search(IN_UNITS[axis], stated.lower()) and not is_rotated:
            by_attributes.append(name)
    yield from sorted(by_attributes, key=lambda name: -_uses(dataset, name))
    yield from (held[name] for name in NAMES[axis][plainest:] if name in held)


def _uses(dataset: xr.Dataset, name: Hashable) -> int:
    """Rank a model's staggered grids: the temperature's first, and then the most used."""
    dims = set(dataset.variables[name].dims)
    return sum(
        100 if str(other).lower() in ("temp", "sst", "tos", "thetao") else 1
        for other, field in dataset.data_vars.variables.items()
        if dims and dims <= set(field.dims)
    )


def along_one_axis(coordinate: Labelled) -> Labelled:
    """Reduce a 2-D latitude or longitude that varies along one dimension alone."""
    if coordinate.ndim < 2:
        return coordinate
    for dimension in coordinate.dims:
        first = coordinate.isel({dimension: 0})
        if abs(coordinate - first).max() < 1e-4:
            return first
    raise InputError("the grid is curvilinear. Regrid it to regular latitudes and longitudes.")
