"""A table with a time column, as a dataset over time, any levels, and sites or a grid."""

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.errors import InputError
from oceancast.read_options import ReadOptions
from oceancast.readers import flags
from oceancast.readers.names import SITES, named, plain, units_in
from oceancast.readers.tables import cells
from oceancast.readers.tables.places import take_places
from oceancast.readers.tables.stamps import take, take_time

MOST_VALUES = 200_000_000
MOST_REPEATED = 0.15  # of a day's readings, as when clocks go back or stamps are cut to minutes
PARAMETERS = ("variable", "parameter", "description", "measurement", "variable_name")
VALUES = ("value", "data", "result", "reading")
COUNTERS = ("", "record", "index")


def table_cube(table: pd.DataFrame, file_site: str, options: ReadOptions) -> xr.Dataset:
    """Spread a table's rows. `attrs["faults"]` and `["keys"]` say why other columns are absent."""
    stated = table.attrs.get("units", {})
    table = _selected(table, options)
    table.attrs["units"] = {n: stated.get(n, "").strip("()[] -") or units_in(str(n)) for n in table}
    headings = list(map(str, table))
    keys = take_places(table, take_time(table, options), file_site)
    units, table = table.attrs.pop("units"), table.loc[keys.index]
    taken = {n: f"{n} is read as a time or a place. Rename it." for n in headings if n not in table}
    table = _widened(table, units)
    faults: dict[str, str] = {}
    attrs = {name: {"units": units.get(name, "")} for name in table}
    for name in map(str, list(table)):
        if table[name].dtype.kind == "f" and not name.startswith("Unnamed: "):
            if plain(name) in COUNTERS:
                del table[name]
            continue
        column = table.pop(name)
        if column.dtype.kind in "fM":
            continue
        if flags.is_quality_name(name):
            table[name], attrs[name] = flags.from_words(column)
        elif not cells.is_number(column.dropna()).all():
            faults[name] = cells.describe_odd_cell(column)
    dataset = _spread(table, keys, faults)
    for key in dataset.keys() & attrs.keys():
        dataset.variables[key].attrs = attrs[key]
    return dataset.assign_attrs(faults=faults, keys=taken)


def _selected(table: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    for name, wanted in options.select.items():
        if heading := named(table, [plain(name)]):
            labels = table[heading].astype(str).str.removesuffix(".0")
            table = table[labels == str(wanted).removesuffix(".0")]
            if table.empty:
                held = ", ".join(labels.dropna().unique()[:20])
                raise InputError(f"no row has {wanted} under {heading!r}. Choose from: {held}.")
            if plain(heading) not in SITES and table[heading].dtype.kind != "f":
                table = table.drop(columns=heading)
    return table


def _widened(table: pd.DataFrame, units: dict[str, str]) -> pd.DataFrame:
    """Give each quantity a column, where rows name theirs, as a Vemco receiver's do."""
    heading = named(table, VALUES)
    if heading is None:
        return table
    parameter, unit = take(table, PARAMETERS), take(table, ("units", "unit"))
    if parameter is None or parameter.dtype.kind == "f":
        parameter = pd.Series(heading, table.index)
    values = table[heading] if parameter.nunique() == 1 else table.pop(heading)
    for name, column in values.dropna().groupby(parameter):
        stated = [] if unit is None else unit[column.index].dropna().unique()
        is_text = column.dtype.kind != "f"
        numbers = column[~cells.is_missing(column)] if is_text else column
        if is_text and cells.is_number(numbers).all():
            numbers = cells.parse_numbers(numbers, cells.decimal_mark([numbers], ","))
        table[name] = numbers
        for key in (str(name), heading):
            units[key] = " and ".join(map(str, stated)) or units_in(str(name)) or units[heading]
    return table


def _spread(table: pd.DataFrame, keys: pd.DataFrame, faults: dict[str, str]) -> xr.Dataset:
    place = ["site"] if "site" in keys else ["lat", "lon"]
    axes = ["time", *(["level"] if "level" in keys else []), *place]
    if keys.duplicated(axes).any():
        table, keys = _without_repeats(table, keys, axes, faults)
    codes, labels = zip(*(pd.factorize(keys[axis], sort=True) for axis in axes), strict=True)
    shape = tuple(map(len, labels))
    if np.prod(shape, dtype=float) * table.shape[1] > MOST_VALUES:
        raise InputError("its times and places make too many pairs. Give each site its own file.")
    fields = {}
    for name, column in table.items():
        values, held = np.full(shape, np.nan), column.notna().to_numpy()
        values[tuple(code[held] for code in codes)] = column[held]
        fields[name] = (axes, values)
    coords: dict[str, object] = {a: np.asarray(x) for a, x in zip(axes, labels, strict=True)}
    if "site" in keys and {"lat", "lon"} <= set(keys):
        position = keys.groupby("site")[["lat", "lon"]].first()
        coords |= {str(name): ("site", column.to_numpy()) for name, column in position.items()}
    if "site" in keys and "level" in keys:
        depth = keys.groupby(["level", "site"])["depth"].median().unstack()
        coords["depth"] = (("level", "site"), depth.to_numpy())
    elif "level" in keys:
        coords["depth"] = ("level", coords["level"])
    return xr.Dataset(fields, coords)


def _without_repeats(
    table: pd.DataFrame, keys: pd.DataFrame, axes: list[str], faults: dict[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Keep a few repeated stamps among many as readings of their own, and refuse other clashes."""
    stamp = keys.groupby(axes).ngroup()
    day = keys.assign(time=keys["time"].dt.normalize()).groupby(axes).ngroup()
    clash = table.groupby(stamp).transform("first").ne(table) & table.notna()
    share = clash.groupby(day).transform("sum") / table.groupby(day).transform("count")
    for name in map(str, table.columns[(share > MOST_REPEATED).any()]):
        line = table.index[clash[name] & (share[name] > MOST_REPEATED)][0]
        first = (stamp.eq(stamp[line]) & table[name].notna()).idxmax()
        faults[name] = (
            f"lines {first} and {line} give different values for {keys['time'][line]:%Y-%m-%d}. "
            "Remove one, add a site column, or keep one series with --select COLUMN=VALUE."
        )
    kept = [name for name in table if name not in faults]
    repeats = clash[kept].any(axis=1)
    later = pd.to_timedelta(repeats.groupby(stamp).cumsum().where(repeats, 0), unit="ms")
    return table[kept], keys.assign(time=keys["time"] + later)
