"""Join what was read from several files, and refuse values that contradict one another."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oceancast.arrays import Flags, Floats
from oceancast.errors import InputError
from oceancast.readers.names import site_named_by

DATED = re.compile(  # with a real month, so that a serial number is not one
    r"[-_. ]?(?<!\d)(?:19|20)\d\d(?:[-_/]?(?:0[1-9]|1[0-2])(?:[-_/T]?\d\d){0,4})?(?!\d)"
)


@dataclass(frozen=True)
class Part:
    data: Any  # a NumPy or Dask array over (time, place)
    stamps: pd.DatetimeIndex
    attrs: dict[Hashable, object]
    path: Path
    rank: object


def stacked(parts: list[Part]) -> tuple[Any, pd.DatetimeIndex]:
    """Put fields in order of time. Those for one stamp may fill one another, but not differ."""
    values = parts[0].data if len(parts) == 1 else np.concatenate([part.data for part in parts])
    stamps = pd.DatetimeIndex(np.concatenate([part.stamps for part in parts]))
    if stamps.is_monotonic_increasing and stamps.is_unique:
        return values, stamps
    paths = [part.path for part in parts for _ in range(len(part.stamps))]
    distinct, first, step = np.unique(stamps, return_index=True, return_inverse=True)
    copy = pd.Series(step).groupby(step).cumcount().to_numpy()
    kept = values[first]
    for number in range(1, copy.max() + 1):
        rows = np.flatnonzero(copy == number)
        held, again = kept[step[rows]], values[rows]
        clash = np.asarray(_differ(held, again).any(axis=tuple(range(1, held.ndim))))
        if clash.any():
            row = rows[clash.argmax()]
            raise _contradiction(paths[row], paths[first[step[row]]], stamps[row])
        kept[step[rows]] = np.where(np.isnan(held), again, held)
    return kept, pd.DatetimeIndex(distinct)


def overlaid(parts: list[Part], sites: np.ndarray) -> tuple[Floats, pd.DatetimeIndex]:
    """Fill the first part's gaps from the second, and so on."""
    stamps = pd.DatetimeIndex(np.unique(np.concatenate([part.stamps for part in parts])))
    values = np.full((len(stamps), len(sites)), np.nan, np.result_type(*(p.data for p in parts)))
    owners = np.full(values.shape, -1, np.int32)
    ranks = pd.factorize(pd.Series([part.rank for part in parts]))[0]
    for number, part in enumerate(parts):
        data, own_stamps = stacked([part])
        columns = np.flatnonzero(~np.isnan(data).all(axis=0))
        rows = stamps.get_indexer(own_stamps)
        at, data = np.ix_(rows, columns), data[:, columns]
        held, owner = values[at], owners[at]
        if (clash := _differ(held, data) & (ranks[owner] == ranks[number])).any():
            row, column = np.argwhere(clash)[0]
            rival = parts[owner[row, column]]
            _require_one_sensor(part, rival, sites[columns], None)
            raise _contradiction(part.path, rival.path, own_stamps[row])
        if len(columns) == 1 and (earlier := owners[rows[0] : rows[-1] + 1, columns[0]].max()) >= 0:
            _require_one_sensor(part, parts[earlier], sites[columns], abs(held - data)[:, 0] < 1e-4)
        is_new = (owner < 0) & ~np.isnan(data)
        values[at], owners[at] = np.where(is_new, data, held), np.where(is_new, number, owner)
    return values, stamps


def _require_one_sensor(part: Part, rival: Part, sites: np.ndarray, agrees: Flags | None) -> None:
    """Refuse north/sst.csv and south/sst.csv, which only their names would make one site."""
    undated = {DATED.sub("", str(path.with_suffix(""))) for path in (part.path, rival.path)}
    if len(undated) == 1 or list(sites) != [site_named_by(part.path)]:
        return
    stamps = part.stamps.unique().sort_values()
    shared = (stamps >= rival.stamps.min()) & (stamps <= rival.stamps.max())
    is_long = 2 * shared.sum() > min(len(stamps), len(rival.stamps))
    if agrees is None or (is_long and agrees[shared].mean() < 0.5):
        raise InputError(
            f"{part.path}: it differs from {rival.path} over the same days, and their names make "
            f"them one site, {str(sites[0])!r}. Rename one if they are two, or else leave one out."
        )


def _differ(one: Floats, other: Floats) -> Flags:
    """Compare, allowing for a copy that was packed or rounded to two decimals."""
    slack: Floats = np.minimum(0.006, 1e-3 * abs(one)) + 1e-6 * abs(one)
    return abs(one - other) > slack


def _contradiction(path: Path, rival: Path, stamp: pd.Timestamp) -> InputError:
    when = f"{stamp:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if path == rival:
        return InputError(f"{path}: it has {when} twice, with different values. Remove one.")
    return InputError(
        f"{path}: it and {rival} give different values for {when}, and neither is newer. Leave "
        "one out."
    )
