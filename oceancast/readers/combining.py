"""One variable from many files, and what to do where they compete for a step."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Doubles, Flags
from oceancast.errors import InputError
from oceancast.readers import daily, layers, screening, space, units
from oceancast.readers.files import naming
from oceancast.readers.names import is_sea_temperature
from oceancast.readers.overlaps import Part, overlaid, stacked
from oceancast.readers.source_file import SourceFile
from oceancast.readers.tables.places import SAME_LEVEL_M
from oceancast.readers.times import LEAPLESS
from oceancast.steps import times_of

log = logging.getLogger(__name__)

LAZY_FROM_VALUES = 100_000_000


@dataclass(frozen=True, eq=False)
class Selection:
    """The variables to take from one file, {our name: the file's}, and the step of each stamp."""

    file: SourceFile
    names: dict[str, str]
    times: pd.DatetimeIndex

    @cached_property
    def rank(self) -> tuple[bool, pd.Timestamp, str]:
        """Where files overlap, final beats provisional, then a later end, then a later version."""
        return not self.file.is_provisional, self.file.stamps.max().normalize(), self.file.version


Merged = tuple[xr.DataArray, dict[int, Selection]]  # and the source of each stamp, by its number


def combine(
    selections: Sequence[Selection],
    name: str,
    common: xr.Dataset,
    times: pd.DatetimeIndex | None = None,
    *,
    lazy: bool = False,
    statistic: daily.Statistic = "mean",
) -> tuple[xr.DataArray, list[Selection]]:
    """Read one variable, each step from the best file that has it, and say which that was.

    Fields of a grid are never mixed. Tables may each hold other sites, so they fill one another.
    Sub-daily files are pooled, and reduced to days. Files of equal rank must agree.
    """
    selections = [selection for selection in selections if name in selection.names]
    _require_one_member(selections)
    reader = _Reader(selections, name, common)
    if reader.note and statistic == "mean":  # maxima are a second reading of the same
        log.info(reader.note)
    ranked = sorted(reader.selections, key=lambda s: (s.rank, s.file.path.name), reverse=True)
    pooled = sub_daily([selection.file for selection in ranked])
    is_leapless = any(selection.file.calendar in LEAPLESS for selection in ranked)
    around = times
    if times is not None and (pooled or is_leapless):  # these need the days on either side
        reach = range(-daily.NEARBY_DAYS // 2, daily.NEARBY_DAYS // 2 + 1)
        around = pd.DatetimeIndex(np.unique([times + pd.Timedelta(days=days) for days in reach]))
    found = []
    if whole_days := [s for s in ranked if s.file not in pooled]:
        found.append(reader.merge(whole_days, around, lazy))
    if pooled:
        readings = [replace(s, times=s.file.stamps) for s in ranked if s.file in pooled]
        days = reader.reduce(readings, around, lazy, statistic)
        found = [days] if statistic == "max" else [*found, days]
        found = found[::-1] if ranked[0].file in pooled else found
    whole, sources = found[0]
    for other, others in found[1:]:
        whole, sources = whole.combine_first(other).assign_attrs(whole.attrs), others | sources
    if is_leapless:
        whole = daily.with_leap_days(whole)
    if times is not None and around is not times:
        whole = whole.isel(time=times_of(whole).isin(times))
    screening.report(selection.file.tally for selection in selections)
    as_given = {selection.file: selection for selection in selections}
    return whole, [as_given[sources.get(key, ranked[0]).file] for key in _keys(times_of(whole))]


def _require_one_member(selections: Sequence[Selection]) -> None:
    """Refuse two members of an ensemble over the same days, since neither revises the other."""
    members = [(s, s.file.member) for s in selections if s.file.member]
    if len({member for _, member in members}) < 2:
        return
    for (one, first), (other, second) in combinations(members, 2):
        if first != second and one.times.isin(other.times).any():
            raise InputError(
                f"{one.file.path}: it holds ensemble member {first}, and {other.file.path} holds "
                f"member {second} of the same days. Give one member's files."
            )


def sub_daily(files: Sequence[SourceFile]) -> set[SourceFile]:
    """Return the files that hold several readings a day, alone or with others that end that day."""
    peers: dict[object, list[SourceFile]] = {}
    for file in files:
        last = file.stamps.to_numpy().max().astype("datetime64[D]")
        peers.setdefault((file.is_provisional, last, *file.names), []).append(file)
    found = set()
    for group in peers.values():
        if daily.is_sub_daily(np.concatenate([file.stamps for file in group])):
            found |= set(group)
    snapshots = {file for file in files if len(file.stamps) == 1 and not file.period}
    return found | snapshots if found & snapshots else found  # a day may have only one of them


def _keys(times: pd.Index) -> list[int]:
    return list(times.to_numpy().view("int64").tolist())


class _Reader:
    """Reads one variable from each file, at one depth and in one unit."""

    def __init__(self, selections: list[Selection], name: str, common: xr.Dataset) -> None:
        self.name, self.common, self.axes = name, common, space.axes_of(common)
        self.places = {s.file: space.locate(common, s.file.space) or {} for s in selections}
        self.units = selections[0].file.conversion(name, selections[0].names[name])[1]
        self.note = ""
        self.elsewhere = self._at_other_depths(selections)
        self.selections = [s for s in selections if not self.elsewhere[s.file].all()] or selections

    def _at_other_depths(self, selections: list[Selection]) -> dict[SourceFile, Flags]:
        """Mark the grid or sites where a file has only another level, lest it be spliced in."""
        first, theirs = selections[0].file, selections[0].names[self.name]
        depths, wanted = np.array([self._depths(s) for s in selections]), first.options.depth_m
        is_sea = is_sea_temperature(self.name, {}) or is_sea_temperature(theirs, {})
        if np.isnan(depths).all() and is_sea and (wanted or 0) > layers.NEAR_M:
            raise InputError(f"{first.path}: {theirs} has no depths. Leave out --depth.")
        distance = abs(depths - (wanted or 0))
        elsewhere = distance > np.fmin.reduce(distance) + SAME_LEVEL_M
        if wanted is not None:
            elsewhere |= layers.is_far(depths, wanted)
        if elsewhere.any() or any(len(s.file.levels(s.names[self.name])) > 1 for s in selections):
            read = np.unique(depths[~elsewhere & ~np.isnan(depths)].round(1))
            listed = ", ".join(f"{depth:g}" for depth in read[:10])
            self.note = f"Reading {theirs} at {listed} m, and at no other level"
        return {s.file: row for s, row in zip(selections, elsewhere, strict=True)}

    def _depths(self, selection: Selection) -> Doubles:
        depths = selection.file.depths(selection.names[self.name])
        at = self.places[selection.file].get("site")
        if at is None:
            return depths.reshape(1)
        return np.where(at >= 0, depths[at] if depths.ndim else depths, np.nan)

    def reduce(
        self,
        readings: list[Selection],
        days: pd.DatetimeIndex | None,
        lazy: bool,
        statistic: daily.Statistic,
    ) -> Merged:
        """Merge sub-daily files reading by reading, and reduce them to days."""
        first, cells = readings[0].file, math.prod(self.common.sizes.values())
        is_large = cells * sum(len(s.times) for s in readings) > LAZY_FROM_VALUES
        field, sources = self.merge(readings, days, lazy or is_large)
        with naming(first.path):  # a stray value must not enter a mean
            field = screening.without_impossible(
                field, self.name, readings[0].names[self.name], first.tally, converted=first.convert
            )
        reduced = daily.daily(field, statistic)
        by_day = dict(
            zip(_keys(pd.to_datetime(list(sources)).normalize()), sources.values(), strict=True)
        )
        return reduced if lazy else reduced.compute(), by_day

    def merge(self, ranked: list[Selection], days: pd.DatetimeIndex | None, lazy: bool) -> Merged:
        """Join the files on their own stamps. A field that a better file has is not read."""
        is_grid = "site" not in self.axes
        parts: list[Part] = []
        sources: dict[int, Selection] = {}
        taken: dict[int, object] = {}  # the rank of the field that each stamp has
        for selection in ranked:
            keys = _keys(selection.times)
            wanted = np.array([taken.get(key, selection.rank) == selection.rank for key in keys])
            if days is not None:
                wanted &= selection.times.normalize().isin(days)
            if not wanted.any() and (parts or selection is not ranked[-1]):
                continue
            part = self._read(selection, wanted, lazy and (is_grid or len(ranked) == 1))
            parts.append(part)
            keys = _keys(selection.times[wanted])
            if is_grid:
                sources |= {key: selection for key in keys if key not in taken}
            else:
                sources = dict.fromkeys(keys, selection) | sources
            if is_grid and len(ranked) > 1:  # an empty field hides no other file's
                filled = slice(None) if lazy else ~np.isnan(part.data).all(axis=(1, 2))
                taken |= dict.fromkeys(_keys(selection.times[wanted][filled]), selection.rank)
        if is_grid or len(parts) == 1:
            values, stamps = stacked(parts)
        else:
            values, stamps = overlaid(parts, self.common["site"].to_numpy())
        coords, dims = self.common.coords.assign(time=stamps), ("time", *self.axes)
        return xr.DataArray(values, coords, dims, self.name, parts[0].attrs), sources

    def _read(self, selection: Selection, wanted: Flags, lazy: bool) -> Part:
        file, theirs = selection.file, selection.names[self.name]
        field = file.field(self.name, theirs, np.flatnonzero(wanted), lazy=lazy)
        stated = field.attrs.get("units")
        if stated and self.units and (conversion := units.between(stated, self.units)):
            field = field.copy(deep=False, data=conversion.apply(field.data))
            field.attrs["units"] = self.units
        places = self.places[file]
        if "site" in places:
            places = {"site": np.where(self.elsewhere[file], -1, places["site"])}
        field = space.take(field, places)
        return Part(field.data, selection.times[wanted], field.attrs, file.path, selection.rank)
