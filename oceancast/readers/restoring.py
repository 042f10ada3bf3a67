"""Put a result back on the axes, and in the units, of the files that it came from."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.readers import space, units
from oceancast.readers.axes import find_axis
from oceancast.readers.combining import sub_daily
from oceancast.readers.inputs import step_of
from oceancast.readers.source_file import Input, SourceFile, open_inputs
from oceancast.steps import times_of

LEVELS = ("", "_p10", "_p90", "_trajectory")


def in_input_units(result: xr.Dataset, inputs: Input) -> xr.Dataset:
    """Restore the files' coordinates, and the units of each NAME with its _p10, _p90 and so on."""
    holders = _holders(result, inputs)
    result = _in_units(result, holders)
    on_file_grid = holders[0].kind != "table" and "site" not in result.dims
    return _on_grid(result, holders[0]) if on_file_grid else result


def on_input_axes(result: xr.Dataset, inputs: Input) -> xr.Dataset:
    """Restore the stamps, longitudes, axis names and axis order of input that was not converted."""
    holders = _holders(result, inputs)
    result, file = _on_stamps(result, holders), holders[0]
    if file.kind == "table":
        return result
    if "site" not in result.dims:
        result = _on_grid(result, file)
    elif "site" in file.axes and len(holders) == 1:
        result = result.isel(site=np.argsort(file.places["site"]))
    return _in_order(result, file)


def _holders(result: xr.Dataset, inputs: Input) -> list[SourceFile]:
    files = open_inputs(inputs)
    return [p for p in files if any(p.find(str(name)) for name in result.data_vars)] or files


def _in_units(result: xr.Dataset, files: Sequence[SourceFile]) -> xr.Dataset:
    result = result.copy()
    for name in map(str, list(result.data_vars)):
        file = next((file for file in files if file.find(name)), None)
        if file is None:
            continue
        theirs = file.find(name) or name
        conversion, _ = file.conversion(name, theirs)
        label = file.dataset[theirs].attrs.get("units") or (
            "K" if conversion == units.KELVIN else ""
        )
        for key in filter(result.__contains__, (name + suffix for suffix in LEVELS)):
            attrs = result[key].attrs | ({"units": label} if label else {})
            result[key] = conversion.undo(result[key]).assign_attrs(attrs)
    return result


def _on_stamps(result: xr.Dataset, files: Sequence[SourceFile]) -> xr.Dataset:
    if sub_daily(files):
        return result
    step = step_of(files)
    stamps = pd.concat([pd.Series(file.stamps, step.floor(file.stamps)) for file in files])
    stamps = stamps[~stamps.index.duplicated() & stamps.index.isin(times_of(result))]
    stamps = stamps if len(files) == 1 else stamps.sort_index()
    if not stamps.index.equals(times_of(result)):
        result = result.sel(time=stamps.index.to_numpy())
    return result.assign_coords(time=("time", stamps.to_numpy(), result["time"].attrs))


def _on_grid(result: xr.Dataset, file: SourceFile) -> xr.Dataset:
    for axis, found in (space.locate(space.space_of(result), file.space) or {}).items():
        given = file.dataset[find_axis(file.dataset, axis)]
        if given.ndim == 1 and (found >= 0).all():
            places = file.places[axis][found]
            if (np.diff(places) < 0).any():
                result = result.isel({axis: np.argsort(places)})
            attrs = {k: v for k, v in given.attrs.items() if isinstance(v, str) and k != "bounds"}
            result = result.assign_coords({axis: (axis, given.to_numpy()[np.sort(places)], attrs)})
    return result


def _in_order(result: xr.Dataset, file: SourceFile) -> xr.Dataset:
    name = next((found for n in result.data_vars if (found := file.find(str(n)))), file.names[0])
    given = file.dataset[name]
    names: dict[Hashable, Hashable] = {a: d for a, d in file.axes.items() if a != d}
    result = result.rename(names)
    if "site" in result.dims and "site" not in file.axes and result.sizes["site"] == 1:
        result = result.squeeze("site")
    for dim, size in given.sizes.items():
        if size == 1 and dim not in result.dims:
            result = result.expand_dims({dim: given[dim].to_numpy()})
            result[dim].attrs = {k: v for k, v in given[dim].attrs.items() if isinstance(v, str)}
    return result.transpose(..., *(dim for dim in given.dims if dim in result.dims))
