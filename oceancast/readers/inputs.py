"""Many files as one record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Indices
from oceancast.config.region import Box
from oceancast.errors import InputError
from oceancast.readers import space, units
from oceancast.readers.source_file import Input, SourceFile, open_inputs
from oceancast.readers.tables import plain
from oceancast.steps import Step, times_of
from oceancast.variables import VARIABLES

LAZY_FROM_VALUES = 100_000_000


@dataclass(frozen=True)
class Selection:
    """The variables to take from one file, {our name: the file's}, and the step of each stamp."""

    file: SourceFile
    names: dict[str, str]
    times: pd.DatetimeIndex

    @property
    def rank(self) -> tuple[bool, pd.Timestamp, str]:
        """Where files overlap, final beats provisional, and then the one that ends later wins."""
        return not self.file.is_provisional, self.times.max(), self.file.path.name


def read_inputs(
    inputs: Input,
    variables: Mapping[str, str] | None = None,
    *,
    bbox: Box | None = None,
    convert: bool = True,
) -> xr.Dataset:
    """Read NetCDF, Zarr, tables or xarray data as a record on the steps that they hold.

    `variables` is {our name: the name in the files}; without it, every field keeps its own name.
    With `convert`, values take the record's units, and a few that no sea has count as missing.
    Zarr and large cubes come back as Dask arrays.
    """
    files = open_inputs(inputs, bbox, convert=convert)
    step = step_of(files)
    wanted = variables or every_variable(files)
    selections = [Selection(p, names, floor(p, step)) for p in files if (names := match(p, wanted))]
    for ours, theirs in wanted.items():
        if not any(ours in selection.names for selection in selections):
            raise missing_variable(theirs, files)
    common = shared_space(selections)
    for selection in selections:
        if space.locate(common, selection.file.space) is None:
            raise InputError(other_grid(selection.file, common))
    cells = int(np.prod(list(common.sizes.values())))
    values = sum(len(selection.times) * len(selection.names) for selection in selections) * cells
    lazy = values > LAZY_FROM_VALUES or any(file.kind == "zarr" for file in files)
    fields = {name: combine(selections, name, common, lazy=lazy)[0] for name in wanted}
    for name in fields.keys() & VARIABLES.keys() if convert else ():
        fields[name] = units.without_impossible(fields[name], VARIABLES[name], wanted[name])
    return xr.Dataset(
        dict(zip(fields, xr.align(*fields.values(), join="outer", copy=False), strict=True))
    )


def every_variable(files: Sequence[SourceFile]) -> dict[str, str]:
    """Name each field as the first file that has it does, less any units in brackets."""
    names: dict[str, str] = {}
    for file in files:
        known = set(map(plain, names))
        for name in file.names:
            bare = name.split(" (")[0].split(" [")[0]
            if plain(name) not in known:
                names[name if bare in names else bare] = name
    if not names:
        raise missing_variable("a field over time", files)
    return names


def match(file: SourceFile, wanted: Mapping[str, str]) -> dict[str, str]:
    return {ours: found for ours, theirs in wanted.items() if (found := file.find(theirs))}


def missing_variable(name: str, files: Sequence[SourceFile]) -> InputError:
    where = files[0].path if len(files) == 1 else f"{files[0].path} and the other files"
    held = ", ".join(dict.fromkeys(name for file in files for name in file.names))
    remedy = f"Choose from: {held}." if held else "It needs numbers over time and place."
    return InputError(f"{where}: found no variable {name!r}. {remedy}")


def other_grid(file: SourceFile, common: xr.Dataset) -> str:
    return (
        f"{file.path}: it has {space.describe(file.space)}, unlike the "
        f"{space.describe(common)} of the rest. Use one product and one box."
    )


def shared_space(selections: Sequence[Selection]) -> xr.Dataset:
    return space.common_space(
        [o.file.space for o in selections], [len(o.times) for o in selections]
    )


def step_of(files: Sequence[SourceFile]) -> Step:
    if any(file.product and file.product.period == "MO" for file in files):
        return Step.MONTH
    return Step.of(pd.DatetimeIndex(np.concatenate([file.stamps for file in files])).normalize())


def floor(file: SourceFile, step: Step) -> pd.DatetimeIndex:
    """Return the step of each of a file's stamps."""
    if file.product and step is Step.MONTH and file.product.period != "MO":
        raise InputError(
            f"{file.path}: its period is {file.product.period}, where months (MO) are needed. "
            "Leave it out."
        )
    stamps = file.stamps.round("min")  # float time axes put midnight at 23:59:59.99
    distinct = step.floor(stamps.unique())
    if distinct.has_duplicates:
        raise InputError(
            f"{file.path}: it has several values in the {step} of "
            f"{distinct[distinct.duplicated()][0]:%Y-%m-%d}. Average it to one for each {step}."
        )
    return step.floor(stamps).as_unit("ns")


def combine(
    selections: Sequence[Selection],
    name: str,
    common: xr.Dataset,
    times: pd.DatetimeIndex | None = None,
    *,
    lazy: bool = False,
) -> tuple[xr.DataArray, list[Selection]]:
    """Read one variable, each step from the best file that has it, and say which that was.

    Fields of a grid are never mixed. Tables may each hold other sites, so they fill one another.
    """
    selections = sorted(
        (o for o in selections if name in o.names), key=lambda o: o.rank, reverse=True
    )
    is_grid = "site" not in common.dims
    parts: list[tuple[xr.DataArray, Selection]] = []
    taken: set[int] = set()
    for selection in selections:
        wanted = ~selection.times.duplicated(keep="last")
        wanted &= np.array([stamp not in taken for stamp in _keys(selection.times)])
        if times is not None:
            wanted &= selection.times.isin(times)
        if not wanted.any():
            continue
        part = _read(selection, name, np.flatnonzero(wanted), common, lazy)
        parts.append((part, selection))
        if is_grid and len(selections) > 1:  # an empty field hides no other file's
            filled = slice(None) if lazy else ~np.isnan(part.to_numpy()).all(axis=(1, 2))
            taken.update(_keys(selection.times[wanted][filled]))
    # Of a grid's fields for one step, all but the last read were empty.
    whole = _stacked([p for p, _ in parts]) if is_grid else _overlaid([p for p, _ in parts])
    chosen = {
        stamp: selection
        for part, selection in (parts if is_grid else parts[::-1])
        for stamp in _keys(times_of(part))
    }
    return whole, [chosen[stamp] for stamp in _keys(times_of(whole))]


def _keys(times: pd.Index) -> list[int]:
    return list(times.to_numpy().view("int64").tolist())


def _stacked(parts: list[xr.DataArray]) -> xr.DataArray:
    whole = parts[0]
    if len(parts) > 1:
        whole = xr.concat(parts, "time", join="override", coords="minimal", compat="override")
    times = times_of(whole)
    if times.is_monotonic_increasing and times.is_unique:
        return whole
    last = np.flatnonzero(~times.duplicated(keep="last"))
    return whole.isel(time=last[times[last].argsort()])


def _overlaid(parts: list[xr.DataArray]) -> xr.DataArray:
    return reduce(xr.DataArray.combine_first, parts).sortby("time").assign_attrs(parts[0].attrs)


def _read(
    selection: Selection, name: str, steps: Indices, common: xr.Dataset, lazy: bool
) -> xr.DataArray:
    record = selection.file.read({name: selection.names[name]}, steps, lazy=lazy)
    places = space.locate(common, selection.file.space) or {}
    return space.onto(record, common, places)[name].assign_coords(time=selection.times[steps])
