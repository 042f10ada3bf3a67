"""Join the files of a site's deployments into one daily series."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from oceancast.config.alerting import Site
from oceancast.errors import InputError
from oceancast.names import name_key
from oceancast.readers.readings import daily_statistics
from oceancast.sources.loggers.air import in_water

LEAST_DEPTH_TOLERANCE_M, DEPTH_TOLERANCE = 1.0, 0.1
MOST_DISAGREEMENT_DEGC = 1.0  # between files, on average over the hours of a day that they share


class Joined(NamedTuple):
    means: pd.Series  # by day
    disputed: pd.DataFrame  # the `time` of each day that is left out, and each `file` that has it


def own_readings(readings: pd.DataFrame, site: Site, others: Sequence[Site]) -> pd.DataFrame:
    """Keep the readings of one site at one depth: its own, or else the shallowest."""
    names = {
        file: _own_name(list(rows.unique()), site, others)
        for file, rows in readings.groupby("file")["site"]
    }
    own = readings[readings["site"] == readings["file"].map(names)]
    if own.empty:
        held = ", ".join(readings["site"].unique())
        raise InputError(f"none of its readings are of {site.name}. It has {held}.")
    depths = own["depth"]
    wanted = depths.min() if site.depth_m is None else site.depth_m
    apart = (depths - wanted).abs()
    nearest = depths.where(apart == apart.groupby(own["file"]).transform("min"))
    is_nearest = depths == nearest.groupby(own["file"]).transform("min")
    is_near = apart <= max(LEAST_DEPTH_TOLERANCE_M, DEPTH_TOLERANCE * wanted)
    at_depth = own[depths.isna() | (is_nearest & is_near)]
    if at_depth.empty:
        held = ", ".join(f"{depth:g}" for depth in sorted(depths.unique()))
        raise InputError(f"it has no readings near {wanted:g} m. Set depth_m to one of: {held}.")
    return at_depth


def _own_name(names: list[str], site: Site, others: Sequence[Site]) -> str | None:
    """Choose among a file's sites. A file of just one is taken, unless that is another's."""
    if own := [name for name in names if _is_called(site, name)]:
        return max(own, key=len)
    is_foreign = len(names) > 1 or any(_is_called(other, names[0]) for other in others)
    return None if is_foreign else names[0]


def _is_called(site: Site, name: str) -> bool:
    """A site's name may go on with its depth, as "North pens 5 m" does."""
    depth = r"([\s,(_-]+(at )?[\d.]+ ?m\)?)?"
    return bool(re.fullmatch(re.escape(name_key(name)) + depth, name_key(site.name)))


def join(readings: pd.DataFrame) -> Joined:
    """Cut each file's hours in the air, and average the files hour by hour where they overlap."""
    files = readings.groupby(["file", "time"])["temperature"].mean()
    wet = pd.concat({file: in_water(own.droplevel("file")) for file, own in files.groupby("file")})
    table = wet.rename_axis(["file", "time"]).reset_index()
    hours = table.groupby([table["time"].dt.floor("h"), "file"])["temperature"].mean()
    by_hour = hours.groupby("time").agg(["mean", "min", "max", "size"])
    apart = (by_hour["max"] - by_hour["min"])[by_hour["size"] > 1].resample("D").mean()
    disputed = table.assign(time=table["time"].dt.floor("D"))[["time", "file"]].drop_duplicates()
    disputed = disputed[disputed["time"].isin(apart.index[apart > MOST_DISAGREEMENT_DEGC])]
    days = daily_statistics(by_hour["mean"].rename("temperature").reset_index(), by=())
    return Joined(days.set_index("time")["mean"].drop(disputed["time"], errors="ignore"), disputed)
