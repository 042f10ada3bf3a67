"""Grids and sites: cut to a box, put in order, and matched between files.

A *space* is a dataset of coordinates alone: `lat` and `lon`, or `site`.
"""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Flags, Floats, Indices, Labelled
from oceancast.errors import InputError
from oceancast.positions import Box, width_of, wrapped

SAME_PLACE_DEGREES = 2e-4  # float32 coordinates of one grid differ by up to 3e-5 between files
LATTICE = 240  # cell centres of the 1/4, 1/12, 1/20 and 1/24 degree grids are multiples of 1/240
MOST_ABSENT = 0.1  # of the steps. A row or column that more of them lack is left out.

log = logging.getLogger(__name__)


def space_of(record: xr.Dataset) -> xr.Dataset:
    return xr.Dataset(coords={n: c for n, c in record.coords.items() if "time" not in c.dims})


def axes_of(space: xr.Dataset) -> tuple[str, ...]:
    return ("site",) if "site" in space.dims else ("lat", "lon")


def describe(space: xr.Dataset) -> str:
    if "site" in space.dims:
        return f"{space.sizes['site']} site(s)"
    lat, lon = space["lat"].to_numpy(), space["lon"].to_numpy()
    return (
        f"{lat.size} x {lon.size} cells over "
        f"[{lon.min():.4g}, {lat.min():.4g}, {lon.max():.4g}, {lat.max():.4g}]"
    )


def within_latitudes(lat: Floats, box: Box | None) -> Flags:
    south, north = (box[1], box[3]) if box else (-90, 90)
    return (lat >= south - SAME_PLACE_DEGREES) & (lat <= north + SAME_PLACE_DEGREES)


def eastward(lon: Floats, box: Box | None) -> Floats:
    """Renumber longitudes to rise from the western edge, with NaN for those outside the box."""
    if box:
        west, width = box[0], width_of(box)
    else:
        around = np.sort(lon.astype(float) % 360)
        gaps = np.diff(around, append=around[0] + 360)
        is_global = len(lon) > 2 and gaps.max() < 1.5 * np.median(gaps)
        west, width = -180 if is_global else around[(gaps.argmax() + 1) % len(lon)], 360
    edge = wrapped(west) - SAME_PLACE_DEGREES
    turned = lon - (360 * np.floor((lon.astype(float) - edge) / 360)).astype(lon.dtype)
    return np.where(turned <= edge + width + 2 * SAME_PLACE_DEGREES, turned, np.nan)


def ascending(values: Floats) -> Indices:
    """Return the places of the distinct finite values, from the least up."""
    distinct, places = np.unique(values, return_index=True)
    return np.asarray(places[np.isfinite(distinct)])


def locate(wanted: xr.Dataset, found: xr.Dataset) -> dict[str, Indices] | None:
    """Give the place in `found` of each row, column or site of `wanted`; -1 where it has none.

    Return None for another grid: one of another spacing, or with under half of the cells.
    """
    if axes_of(wanted) != axes_of(found):
        return None
    if "site" in wanted.dims:
        return {"site": found.indexes["site"].get_indexer(wanted.indexes["site"])}
    places = {}
    for axis in ("lat", "lon"):
        ours, theirs = wanted[axis].to_numpy(), found[axis].to_numpy().astype(float)
        if axis == "lon":
            west = theirs[0] - SAME_PLACE_DEGREES
            ours = west + (ours.astype(float) - west) % 360
        right = np.searchsorted(theirs, ours - SAME_PLACE_DEGREES).clip(max=len(theirs) - 1)
        places[axis] = np.where(abs(theirs[right] - ours) <= SAME_PLACE_DEGREES, right, -1)
        strides = np.diff(places[axis][places[axis] >= 0])
        if len(strides) and np.median(strides) > 1:
            return None
    shared = np.prod([(axis >= 0).mean() for axis in places.values()])
    return places if shared > 0.5 else None


def common_space(spaces: Sequence[xr.Dataset], steps: Sequence[int]) -> xr.Dataset:
    """Return every site of any file, or the grid that has the most steps."""
    weights: Counter[str] = Counter()
    distinct: dict[str, xr.Dataset] = {}
    for space, count in zip(spaces, steps, strict=True):
        key = str([space[axis].to_numpy().tolist() for axis in axes_of(space)])
        weights[key] += count
        distinct.setdefault(key, space)
    usual = distinct[weights.most_common(1)[0][0]]
    if "site" in usual.dims:
        return all_sites([space for space in distinct.values() if "site" in space.dims])
    kin = {key: places for key, space in distinct.items() if (places := locate(usual, space))}
    shared = {
        axis: sum(weights[key] * (places[axis] < 0) for key, places in kin.items())
        <= MOST_ABSENT * weights.total()
        for axis in ("lat", "lon")
    }
    if not all(map(np.any, shared.values())):
        raise InputError("The files have no cell in common. Download the same box for each.")
    common = usual.isel(shared)
    if any(common.sizes[a] < distinct[key].sizes[a] for key in kin for a in shared):
        log.warning("Some files lack rows or columns, so all are cut to %s", describe(common))
    return common


def all_sites(spaces: Sequence[xr.Dataset]) -> xr.Dataset:
    tables = [pd.DataFrame({n: c.to_numpy() for n, c in s.coords.items()}) for s in spaces]
    table = pd.concat(tables).groupby("site").first()
    positions = {name: ("site", column.to_numpy()) for name, column in table.items()}
    return xr.Dataset(coords={"site": table.index.to_numpy(dtype=str), **positions})


def onto(record: xr.Dataset, space: xr.Dataset, places: dict[str, Indices]) -> xr.Dataset:
    """Put a record on another file's coordinates, given `places` from `locate`."""
    bare = record.drop_vars(list(space_of(record).coords))
    return take(bare, places).assign_coords(space.coords)


def take[Values: (xr.Dataset, Labelled)](values: Values, places: dict[str, Indices]) -> Values:
    """Take these places along each axis, with a gap for -1."""
    for axis, found in places.items():
        if not np.array_equal(found, np.arange(values.sizes[axis])):
            values = values.isel({axis: found.clip(min=0)})
        if (found < 0).any():
            values = values.where(xr.Variable(axis, found >= 0))
    return values


def snapped(space: xr.Dataset) -> xr.Dataset:
    """Take the float32 noise out of a regular grid, so that any file of it gives the same one."""
    for axis in {"lat", "lon"} & set(space.dims):
        given = space[axis].to_numpy().astype(float)
        exact = np.round(given * LATTICE) / LATTICE
        is_regular = abs(exact - given).max() < SAME_PLACE_DEGREES / 2
        space = space.assign_coords({axis: exact if is_regular else given})
    return space
