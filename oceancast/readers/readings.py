"""A logger's files as readings at their own times and depths, and those as days."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.errors import InputError
from oceancast.read_options import DEFAULT_OPTIONS, ReadOptions
from oceancast.readers import daily, names, screening
from oceancast.readers.files import find_files, naming
from oceancast.readers.inputs import missing_variable
from oceancast.readers.source_file import SourceFile

DEPTH_IN_NAME = re.compile(r"(?i)(\d+(?:\.\d+)?)[ _]?m\b")


def read_readings(
    patterns: Iterable[Path | str],
    *,
    variable: str | None = None,
    timezone: str | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> pd.DataFrame:
    """Return `file`, `site`, `depth`, `time` and `temperature` in °C, a row for each reading.

    Every depth is kept, and it is NaN where a file states none. Stamps that have a time zone are
    moved to `timezone`, and others are taken to be in it.
    """
    options = replace(options, timezone=timezone or options.timezone, depth_m=None)
    tables = []
    for path in find_files(patterns):
        file = SourceFile(path, options=options)
        for name in _temperatures(file, variable):
            tables += [table.assign(file=str(path)) for table in _by_level(file, name)]
        screening.report([file.tally])
    order = ["file", "site", "depth", "time"]
    readings = pd.concat(tables)[[*order, "temperature"]]
    return readings.drop_duplicates().sort_values(order, ignore_index=True)


def daily_statistics(readings: pd.DataFrame, by: Sequence[str] = ("site", "depth")) -> pd.DataFrame:
    """Return `by`, `time`, `mean`, `max` and `count` for each day that has enough readings."""
    tables = [readings[:0][[*by, "time"]].assign(mean=0.0, max=0.0, count=0)]
    readings = readings.sort_values("time", ignore_index=True)
    for _, series in readings.groupby(list(by) or np.zeros(len(readings)), dropna=False):
        values, stamps = series["temperature"].to_numpy(float), series["time"].to_numpy()
        days, counts = np.unique(series["time"].dt.normalize(), return_counts=True)
        table = pd.DataFrame({key: series[key].iloc[0] for key in by} | {"time": days})
        table["mean"], table["max"] = (daily.reduce(values, stamps, s) for s in ("mean", "max"))
        tables.append(table.assign(count=counts).dropna(subset="mean"))
    return pd.concat(tables, ignore_index=True)


def _temperatures(file: SourceFile, wanted: str | None) -> list[str]:
    """Find the water's temperature: one variable, or one for each depth of a string."""
    held = [*file.names, *file.faults]
    attrs = {name: variable.attrs for name, variable in file.dataset.variables.items()}
    found = (
        [wanted]
        if wanted
        else [name for name in held if names.is_sea_temperature(name, attrs.get(name, {}))]
        or [name for name in held if names.TEMPERATURE.fullmatch(names.plain(name))]
    )
    if len(found) > 1 and not all(map(DEPTH_IN_NAME.search, found)):
        raise InputError(f"{file.path}: the water may be {' or '.join(found)}. Name one.")
    if not (spelled := [name for name in map(file.find, found) if name]):
        raise missing_variable(wanted or "temperature", [file])
    return spelled


def _by_level(file: SourceFile, name: str) -> Iterator[pd.DataFrame]:
    if "site" not in file.space.dims and sum(file.space.sizes.values()) > 2:
        raise InputError(f"{file.path}: this is a grid, and a logger has one place.")
    sites = file.space.get("site", xr.DataArray([names.site_named_by(file.path)])).to_numpy()
    stamps, options, in_name = file.stamps, file.options, DEPTH_IN_NAME.search(name)
    for level in file.levels(name).tolist() or [None]:
        file.options = replace(options, depth_m=level)
        field = xr.DataArray(file.field("thetao", name, np.arange(len(stamps))))
        depths = np.broadcast_to(file.depths(name), len(sites))
        if level is not None:  # other sites have other levels
            field = field.copy(data=np.where(depths == level, field.data, np.nan))
        elif in_name:
            depths = np.full(len(sites), float(in_name[1]))
        with naming(file.path):
            field = screening.without_impossible(field, "thetao", name, file.tally, converted=True)
        values = field.to_numpy().reshape(len(stamps), -1)
        rows, columns = np.nonzero(~np.isnan(values))
        table = {"site": sites[columns], "depth": depths[columns], "time": stamps.to_numpy()[rows]}
        yield pd.DataFrame(table).assign(temperature=values[rows, columns].astype(float))
    file.options = options
