"""The site, position and depth of each row of a table."""

import numpy as np
import pandas as pd

from oceancast.errors import InputError
from oceancast.readers import names
from oceancast.readers.tables import cells
from oceancast.readers.tables.stamps import take
from oceancast.readers.units import to_metres

UNKNOWN = (999, 999.9, 999.99, 9999, 99999)  # as a position or a depth
SAME_STATION_DEGREES = 0.05  # a buoy swings on its chain, and is laid again a few km away
SAME_LEVEL_M = 1.0  # a sensor rides the tide, and is hung again a little higher or lower


def take_places(table: pd.DataFrame, time: pd.Series, file_site: str) -> pd.DataFrame:
    """Take the columns that say where out of the table.

    Return `time`, `site` unless the rows form a grid, and any `lat`, `lon`, `depth` and `level`.
    """
    keys = pd.DataFrame({"time": time})
    depths = (*filter(names.SENSOR_DEPTH.fullmatch, map(names.plain, table)), *names.DEPTHS)
    for axis, usual in (("lat", names.LATITUDES), ("lon", names.LONGITUDES), ("depth", depths)):
        column = take(table, usual)
        if column is not None and column.dtype.kind != "f":
            column = _without_letters(column)
        if column is not None and column.notna().any():
            column = column.mask(column.abs().isin(UNKNOWN))
            unit = table.attrs["units"].get(column.name, "")
            keys[axis] = column.abs() * to_metres(unit) if axis == "depth" else column
    if (site := take(table, names.SITES)) is not None:
        keys["site"] = site
    elif {"lat", "lon"} <= set(keys):
        keys = _by_position(keys, file_site)
    else:
        keys["site"] = file_site
    place = ["site"] if "site" in keys else ["lat", "lon"]
    blank = keys[["time", *place]].isna()
    if (lost := blank.any(axis=1) & table.select_dtypes("float").notna().any(axis=1)).any():
        line = int(lost.index[lost][0])
        raise InputError(f"line {line} has values but no {blank.loc[line].idxmax()}. Mend it.")
    keys = keys[~blank.any(axis=1)]
    if "site" not in keys:  # with one depth to a cell, it is the sea floor's
        has_levels = "depth" in keys and keys.groupby(place)["depth"].nunique().max() > 1
        return keys.assign(level=keys["depth"].fillna(0)) if has_levels else keys
    if "depth" in keys:
        keys["level"] = _levels(keys)
    for heading in [name for name in table if names.SENSOR.fullmatch(names.plain(name))]:
        sensor = table.pop(str(heading)).reindex(keys.index)
        if 2 * sensor.nunique() <= len(sensor):  # else it numbers the rows
            keys["site"] = _by_sensor(keys, sensor, file_site)
    return keys


def _without_letters(column: pd.Series) -> pd.Series:
    """Read 5 m, 43.1 S or 70.6°W as a number."""
    parts = column.str.extract(r"(?i)^([-+]?\d+\.?\d*)\s*°?\s*([mnsew]?)$")
    if (parts[0].isna() & ~cells.is_missing(column.fillna(""))).any():
        raise InputError(cells.describe_odd_cell(column))
    signs = np.where(parts[1].str.lower().isin(["s", "w"]), -1, 1)
    return (parts[0].astype(float) * signs).rename(column.name)


def _clusters(values: pd.Series, gap: float) -> pd.Series:
    """Number the runs of values that lie no further than `gap` from the next."""
    distinct = np.unique(values.dropna())
    edges = distinct[1:][np.diff(distinct) > gap]
    return pd.Series(np.searchsorted(edges, values.fillna(values.median()), "right"), values.index)


def _by_position(keys: pd.DataFrame, file_site: str) -> pd.DataFrame:
    """Name sites by position. Close positions that never report together are one station."""
    position = keys[["lat", "lon"]]
    near = [_clusters(column, SAME_STATION_DEGREES) for _, column in position.items()]
    groups = position.groupby(near)
    spread = (groups.transform("max") - groups.transform("min")).max(axis=1)
    distinct = (
        keys[["time", "lat", "lon"]].assign(row=near[0], column=near[1]).dropna().drop_duplicates()
    )
    at_once = distinct.duplicated(["time", "row", "column"]).reindex(keys.index, fill_value=False)
    is_station = ~at_once.groupby(near).transform("any") & (spread < 3 * SAME_STATION_DEGREES)
    position = position.mask(is_station, groups.transform("first"), axis=0)
    keys = keys.assign(lat=position["lat"], lon=position["lon"])
    count = len(position.drop_duplicates())
    if count == 1:
        return keys.assign(site=file_site)
    if position["lat"].nunique() * position["lon"].nunique() < 2 * count:
        return keys
    return keys.assign(site=position["lat"].astype(str) + " " + position["lon"].astype(str))


def _by_sensor(keys: pd.DataFrame, sensor: pd.Series, file_site: str) -> pd.Series:
    """Make a site of each sensor where several run side by side, and not one after another."""
    label = sensor.astype(str).str.removesuffix(".0").fillna("")
    days = [keys["time"].dt.normalize(), *(keys[n] for n in ("site", "level") if n in keys)]
    several = label.groupby(days).transform("nunique") > 1
    together = several.groupby(keys["site"]).transform("mean") > 0.25
    return keys["site"].mask(
        together, (keys["site"].replace(file_site, "") + " " + label).str.strip()
    )


def _levels(keys: pd.DataFrame) -> pd.Series:
    """Number each site's sensors from the top, so that none stands in for another."""
    levels = pd.Series(0, keys.index)
    for _, rows in keys.groupby("site"):
        depth = rows["depth"].fillna(rows["depth"].min()).fillna(0)
        cluster = _clusters(depth, SAME_LEVEL_M)
        rank = depth.groupby([cluster, rows["time"]]).rank(method="dense")
        sensors = rank.groupby(cluster).transform("max")
        are_fixed = (sensors > 1) & (depth.groupby(cluster).transform("nunique") <= 2 * sensors)
        levels[rows.index] = depth.groupby([cluster, depth.where(are_fixed, rank)]).ngroup()
    return levels
