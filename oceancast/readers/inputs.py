"""Many files as one record."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.errors import InputError
from oceancast.positions import Box
from oceancast.read_options import DEFAULT_OPTIONS, ReadOptions
from oceancast.readers import screening, space, times
from oceancast.readers.combining import LAZY_FROM_VALUES, Selection, combine, sub_daily
from oceancast.readers.names import plain
from oceancast.readers.source_file import Input, SourceFile, open_inputs
from oceancast.steps import Step

log = logging.getLogger(__name__)


def read_inputs(
    inputs: Input,
    variables: Mapping[str, str] | None = None,
    *,
    target: str | None = None,
    bbox: Box | None = None,
    convert: bool = True,
    options: ReadOptions = DEFAULT_OPTIONS,
    maxima: bool = False,
) -> xr.Dataset:
    """Read NetCDF, Zarr, tables, workbooks, or xarray or pandas data as a record.

    `variables` is {our name: the name in the files}; without it, every field keeps its own name,
    and those that cannot be read are left out, unless one is the `target`.
    With `convert`, values take the record's units. Sub-daily readings become daily means, and
    with `maxima` also NAME_max. Zarr and large cubes come back as Dask arrays.
    """
    files = open_inputs(inputs, bbox, convert=convert, options=options)
    for name in filter(None, [target, *(variables or {}).values()]):
        if not [file for file in files if file.find(name)]:
            raise missing_variable(name, files)
    wanted = variables or every_variable(files)
    matches = {file: names for file in files if (names := match(file, wanted))}
    step = step_of(list(matches))
    selections = [Selection(file, names, _floor(file, step)) for file, names in matches.items()]
    common = shared_space(selections)
    for file in matches:
        if space.locate(common, file.space) is None:
            raise InputError(other_grid(file, common))
    cells = int(np.prod(list(common.sizes.values())))
    values = sum(len(selection.times) * len(selection.names) for selection in selections) * cells
    lazy = values > LAZY_FROM_VALUES or any(file.kind == "zarr" for file in files)
    fields = {}
    for ours, theirs in wanted.items():
        field, _ = combine(selections, ours, common, lazy=lazy)
        fields[ours] = screening.without_impossible(
            field, ours, theirs, files[0].tally, converted=files[0].convert
        )
        if maxima and sub_daily([s.file for s in selections if ours in s.names]):
            highest, _ = combine(selections, ours, common, lazy=lazy, statistic="max")
            fields[f"{ours}_max"] = highest.assign_attrs(cell_methods="time: maximum")
    report_set_aside(files)
    return xr.Dataset(
        dict(zip(fields, xr.align(*fields.values(), join="outer", copy=False), strict=True))
    )


def report_set_aside(files: Sequence[SourceFile]) -> None:
    """Log how many values were set aside. A lazy record knows only once it has been computed."""
    screening.report(file.tally for file in files)


def every_variable(files: Sequence[SourceFile]) -> dict[str, str]:
    """Name each field as the first file that has it does, less any units in brackets."""
    names: dict[str, str] = {}
    faults = []
    for file in files:
        known = set(map(plain, names))
        for name in (name for name in file.names if plain(name) not in known):
            try:
                file.find(name)
            except InputError as fault:
                faults.append(str(fault))
                continue
            bare = name.split(" (")[0].split(" [")[0]
            names[name if bare in names else bare] = name
    if not names:
        faults += [f"{f.path}: {why}" for f in files for why in f.faults.values()]
        raise InputError(faults[-1]) if faults else missing_variable("a field over time", files)
    for skipped in dict.fromkeys(faults):
        log.info("Left out: %s", skipped)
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
    """Return the step that the files' stamps fit on, and refuse a mix of periods."""
    periods = {file.period: file for file in files if file.period}
    if len(periods) > 1:
        shortest, longest = min(periods), max(periods)
        raise InputError(
            f"{periods[longest].path}: it is {times.describe(longest)}, and "
            f"{periods[shortest].path} is {times.describe(shortest)}. Use files of one period."
        )
    if times.MONTH_DAYS in periods:
        return Step.MONTH
    return Step.nearest(pd.DatetimeIndex(np.concatenate([f.stamps for f in files])).normalize())


def floor(file: SourceFile, step: Step) -> pd.DatetimeIndex:
    """Return the step of each of a file's stamps, and refuse a file of another period."""
    needed = 1 if step is Step.DAY else times.MONTH_DAYS
    if file.period not in (None, needed):
        raise InputError(
            f"{file.path}: it is {times.describe(file.period or 0)}, where "
            f"{times.describe(needed)} values are needed. Leave it out."
        )
    return _floor(file, step)


def _floor(file: SourceFile, step: Step) -> pd.DatetimeIndex:
    if step is Step.MONTH and (months := step.floor(file.stamps.unique())).has_duplicates:
        raise InputError(
            f"{file.path}: it has several values in {months[months.duplicated()][0]:%Y-%m}. "
            "Average it to one for each month."
        )
    return step.floor(file.stamps).as_unit("ns")
