"""Put a result back on the axes, and in the units, of the files that it came from."""

from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.readers import space, units
from oceancast.readers.axes import find_axis
from oceancast.readers.files import find_files
from oceancast.readers.inputs import floor, step_of
from oceancast.readers.piece import Piece
from oceancast.steps import times_of

LEVELS = ("", "_p10", "_p90")


def in_given_units(result: xr.Dataset, paths: Iterable[Path | str]) -> xr.Dataset:
    """Restore the files' coordinates, and the units of each NAME with its _p10, _p90 and so on."""
    holders = _holders(result, paths)
    result = _in_units(result, holders)
    on_file_grid = holders[0].kind != "table" and "site" not in result.dims
    return _on_grid(result, holders[0]) if on_file_grid else result


def as_given(result: xr.Dataset, paths: Iterable[Path | str]) -> xr.Dataset:
    """Restore the stamps, longitudes, axis names and axis order of input that was not converted."""
    holders = _holders(result, paths)
    result, piece = _on_stamps(result, holders), holders[0]
    if piece.kind == "table":
        return result
    if "site" not in result.dims:
        result = _on_grid(result, piece)
    elif "site" in piece.axes and len(holders) == 1:
        result = result.isel(site=np.argsort(piece.places["site"]))
    return _in_order(result, piece)


def _holders(result: xr.Dataset, paths: Iterable[Path | str]) -> list[Piece]:
    pieces = [Piece(path) for path in find_files(paths)]
    return [p for p in pieces if any(p.find(str(name)) for name in result.data_vars)] or pieces


def _in_units(result: xr.Dataset, pieces: Sequence[Piece]) -> xr.Dataset:
    result = result.copy()
    for name in map(str, list(result.data_vars)):
        piece = next((piece for piece in pieces if piece.find(name)), None)
        if piece is None:
            continue
        theirs = piece.find(name) or name
        conversion, _ = piece.conversion(name, theirs)
        label = piece.given[theirs].attrs.get("units") or (
            "K" if conversion == units.KELVIN else ""
        )
        for key in filter(result.__contains__, (name + suffix for suffix in LEVELS)):
            attrs = result[key].attrs | ({"units": label} if label else {})
            result[key] = conversion.undo(result[key]).assign_attrs(attrs)
    return result


def _on_stamps(result: xr.Dataset, pieces: Sequence[Piece]) -> xr.Dataset:
    step = step_of(pieces)
    stamps = pd.concat([pd.Series(piece.stamps, floor(piece, step)) for piece in pieces])
    stamps = stamps[~stamps.index.duplicated() & stamps.index.isin(times_of(result))]
    stamps = stamps if len(pieces) == 1 else stamps.sort_index()
    if not stamps.index.equals(times_of(result)):
        result = result.sel(time=stamps.index.to_numpy())
    return result.assign_coords(time=("time", stamps.to_numpy(), result["time"].attrs))


def _on_grid(result: xr.Dataset, piece: Piece) -> xr.Dataset:
    for axis, found in (space.locate(space.space_of(result), piece.space) or {}).items():
        given = piece.given[find_axis(piece.given, axis)]
        if given.ndim == 1 and (found >= 0).all():
            places = piece.places[axis][found]
            if (np.diff(places) < 0).any():
                result = result.isel({axis: np.argsort(places)})
            attrs = {k: v for k, v in given.attrs.items() if isinstance(v, str) and k != "bounds"}
            result = result.assign_coords({axis: (axis, given.to_numpy()[np.sort(places)], attrs)})
    return result


def _in_order(result: xr.Dataset, piece: Piece) -> xr.Dataset:
    name = next((found for n in result.data_vars if (found := piece.find(str(n)))), piece.names[0])
    given = piece.given[name]
    names: dict[Hashable, Hashable] = {a: d for a, d in piece.axes.items() if a != d}
    result = result.rename(names)
    if "site" in result.dims and "site" not in piece.axes and result.sizes["site"] == 1:
        result = result.squeeze("site")
    for dim, size in given.sizes.items():
        if size == 1 and dim not in result.dims:
            result = result.expand_dims({dim: given[dim].to_numpy()})
            result[dim].attrs = {k: v for k, v in given[dim].attrs.items() if isinstance(v, str)}
    return result.transpose(..., *(dim for dim in given.dims if dim in result.dims))
