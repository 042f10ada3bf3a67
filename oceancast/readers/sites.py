"""A table with a time column, as a dataset over (time, site) or (time, lat, lon)."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.errors import InputError
from oceancast.readers import cells
from oceancast.readers.axes import LATITUDES, LONGITUDES, TIMES, VERTICALS
from oceancast.readers.tables import SITE_COLUMNS, plain, read_numbered

SPREADSHEET_EPOCH = "1899-12-30"
MOST_VALUES = 200_000_000


def site_named_by(path: Path) -> str:
    """Leave dates out, so that reef_2023.csv and reef_2024.csv are one site."""
    return re.sub(r"(?<=.)(?:[-_. ](?:19|20)\d\d(?:[-_]?\d\d){0,2})+$", "", path.stem)


def open_table(path: Path) -> xr.Dataset:
    """Columns that cannot be used are left out, with the reason in `attrs["faults"]`."""
    table = read_numbered(path)
    units = table.attrs.pop("units", {})
    keys = _keys(table, path)
    faults = {}
    for name in list(table):
        if str(name).startswith("Unnamed: ") or table[name].dtype.kind == "M":
            del table[name]
        elif table[name].dtype.kind != "f":
            column = table.pop(str(name))
            if cells.is_number(column.dropna()).mean() > 0.5:
                faults[name] = cells.describe_odd_cell(column)
    dataset = _spread(table, keys)
    for name in table:
        in_brackets = re.search(r"[(\[](.*)[)\]]$", str(name))
        dataset[name].attrs["units"] = units.get(name) or (in_brackets[1] if in_brackets else "")
    return dataset.assign_attrs(faults=faults)


def _take(table: pd.DataFrame, names: tuple[str, ...]) -> pd.Series | None:
    headings = {plain(heading): str(heading) for heading in table}
    return next((table.pop(headings[name]) for name in names if name in headings), None)


def _keys(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Take the columns that say when and where out of the table."""
    keys = pd.DataFrame({"time": _take_time(table)})
    for axis, names in (("lat", LATITUDES), ("lon", LONGITUDES), ("depth", VERTICALS)):
        if (column := _take(table, names)) is not None:
            if column.dtype.kind != "f":
                raise InputError(cells.describe_odd_cell(column))
            keys[axis] = column
    site = _take(table, SITE_COLUMNS)
    if site is not None:
        keys["site"] = site
    elif not {"lat", "lon"} <= set(keys) or len(keys[["lat", "lon"]].drop_duplicates()) == 1:
        keys["site"] = site_named_by(path)
    elif not _is_grid(keys):
        keys["site"] = keys["lat"].astype(str) + " " + keys["lon"].astype(str)
    place = ["site"] if "site" in keys else ["lat", "lon"]
    blank = keys[["time", *place]].isna()
    if (lost := blank.any(axis=1) & table.notna().any(axis=1)).any():
        line = int(lost.index[lost][0])
        raise InputError(f"line {line} has values but no {blank.loc[line].idxmax()}. Fill it in.")
    keys = keys[~blank.any(axis=1)]
    if "depth" in keys:
        depth = keys.pop("depth").abs()
        keys = keys[
            ~(depth > depth.groupby([keys[key] for key in ["time", *place]]).transform("min"))
        ]
    return keys


def _is_grid(keys: pd.DataFrame) -> bool:
    rows, columns = keys["lat"].nunique(), keys["lon"].nunique()
    return rows * columns < 2 * len(keys[["lat", "lon"]].drop_duplicates())


def _take_time(table: pd.DataFrame) -> pd.Series:
    dated = [name for name in table if table[name].dtype.kind == "M"]
    named = [name for name in dated if plain(name) in TIMES]
    if named or len(dated) == 1:
        return table.pop(str((named or dated)[0]))
    if dated:
        raise InputError(f"{' and '.join(map(str, dated))} all hold dates. Name one of them time.")
    if {"year", "month"} <= {plain(name) for name in table}:
        parts = {part: _take(table, (part,)) for part in ("year", "month", "day")}
        known = pd.DataFrame({part: 1 if v is None else v for part, v in parts.items()})
        return pd.to_datetime(known, errors="coerce")
    column = _take(table, TIMES)
    if column is None:
        raise InputError(
            f"no column holds dates (it has {', '.join(table.columns)}). Add a time column."
        )
    column = column.dropna()
    if column.dtype.kind != "f":
        return cells.parse_dates(column).reindex(table.index)
    if column.between(15_000, 80_000).all():  # 1941 to 2119, as a spreadsheet counts days
        return pd.to_datetime(column, unit="D", origin=SPREADSHEET_EPOCH).reindex(table.index)
    if column.between(2e8, 5e9).all():
        return pd.to_datetime(column, unit="s").reindex(table.index)
    digits = column.map("{:.15g}".format).str.replace(r"^(\d{4})(\d\d)$", r"\1-\2", regex=True)
    return cells.parse_dates(digits).reindex(table.index)


def _spread(table: pd.DataFrame, keys: pd.DataFrame) -> xr.Dataset:
    axes = ["time", "site"] if "site" in keys else ["time", "lat", "lon"]
    table = table.loc[keys.index]
    groups = [keys[axis] for axis in axes]
    if keys.duplicated(axes).any():
        clash = table.groupby(groups).transform("first").ne(table) & table.notna()
        if clash.any(axis=None):
            line = int(clash.index[clash.any(axis=1)][0])
            first = keys[axes].eq(keys[axes].loc[line]).all(axis=1).idxmax()
            raise InputError(
                f"lines {first} and {line} give different values for {keys['time'][line]:%Y-%m-%d}."
                " Remove one, or add a site column if they are different places."
            )
    if np.prod([float(group.nunique()) for group in groups]) * table.shape[1] > MOST_VALUES:
        raise InputError("its times and places make too many pairs. Give each site one position.")
    dataset = xr.Dataset.from_dataframe(table.groupby(groups).first())
    if "site" in keys and {"lat", "lon"} <= set(keys):
        position = keys.groupby("site")[["lat", "lon"]].first()
        dataset = dataset.assign_coords({n: ("site", c.to_numpy()) for n, c in position.items()})
    return dataset
