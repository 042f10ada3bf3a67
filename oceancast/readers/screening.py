"""Set aside the values that are no measurements, and count them."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Flags, Floats, Labelled
from oceancast.readers import names, units
from oceancast.variables import ALIASES, VARIABLES

log = logging.getLogger(__name__)

NINES = (99, 99.9, 99.99, 99.999, 999, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 99999, 999999)
PLACEHOLDERS = (
    *(sign * nines for nines in NINES for sign in (1, -1)),
    *(9999.999, -9, -9.9, -9.99, -9.999, -888.88, -8888, -327.67, -327.68),
    *(-32767, -32768, 32767, 65535, -2147483647, -1e10, 1e10, 1e15),
)
FILL = re.compile(r"(?i)_*(?:fill|missing|no_?data)[_ ]?value|nodata")
HUGE = 1e19  # NetCDF's default fill, 1e20 and the like
NEXT_TO = 0.05  # of the valid values' span: a value so close to them continues them
FREEZING = -2.5  # no sea water is colder, in degrees Celsius
CACHED_VALUES = 50_000
VARIED = 5  # so many distinct values are no placeholder

Rule = Callable[..., Flags | None]


@dataclass
class Tally:
    """Counts by variable, reason and block, so that a block that Dask reads twice counts once."""

    counts: dict[tuple[Hashable, str, object], int] = field(default_factory=dict)

    def set_aside(
        self,
        values: Any,
        name: Hashable,
        reason: str,
        rule: Rule,
        *others: Any,
        part: object = None,
    ) -> Any:
        """Blank what `rule(values, *others)` marks, in a NumPy or a Dask array."""

        def blank(block: Floats, *more: Flags, block_id: object = None) -> Floats:
            bad = rule(block, *more)
            if bad is None or not (count := int(np.count_nonzero(bad & ~np.isnan(block)))):
                return block
            self.counts.setdefault((name, reason, (part, block_id)), count)
            return np.where(bad, np.nan, block)

        if isinstance(values, np.ndarray):
            return blank(values, *map(np.asarray, others))
        import dask.array as da

        alike = (da.broadcast_to(x, values.shape).rechunk(values.chunks) for x in others)
        return da.map_blocks(blank, values, *alike, meta=values._meta)


def report(tallies: Iterable[Tally]) -> None:
    """Log what has been set aside since the last report."""
    totals: Counter[tuple[Hashable, str]] = Counter()
    for tally in tallies:
        for key, count in tally.counts.items():
            totals[key[:2]] += count
            tally.counts[key] = 0
    for (name, reason), count in (+totals).items():
        log.warning("Set aside %s value(s) of %s: %s", f"{count:,}", name, reason)


def screened(
    field: Labelled,
    stored: Labelled,
    name: Hashable,
    marked: Iterable[tuple[str, Labelled]],
    tally: Tally,
    part: object = None,
) -> Any:
    """Return a field's values as floats, less those that are `marked`, invalid or placeholders.

    `stored` is the whole variable, with its attributes and encoding.
    """
    values = field.data if field.dtype.kind == "f" else field.data.astype("float64")
    for reason, where in marked:
        bad = where.set_dims(field.sizes).data
        values = tally.set_aside(values, name, reason, lambda _, bad: bad, bad, part=part)
    if stated := _stated_fills(stored):
        reason = "marked as missing by the file"
        values = tally.set_aside(values, name, reason, partial(_equal, marks=stated), part=part)
    rule: Rule = partial(_placeholders, marks=(*PLACEHOLDERS, *_default_fill(stored)))
    values = tally.set_aside(values, name, "placeholders, such as -999", rule, part=part)
    low, high = _valid_range(stored)
    if np.isfinite([low, high]).any() and not names.is_anomaly(name, stored.attrs):
        rule = partial(_invalid, low=low, high=high)
        values = tally.set_aside(values, name, "outside the file's valid range", rule, part=part)
    return values


def _unpacked(field: Labelled, value: float) -> float:
    """Unpack in the field's own precision, as xarray does."""
    number = np.array([value], field.dtype if field.dtype.kind == "f" else float)
    number *= field.encoding.get("scale_factor", 1)
    number += field.encoding.get("add_offset", 0)
    return float(number[0])


def _default_fill(field: Labelled) -> list[float]:
    """Return what NetCDF leaves in integers that were never written. xarray does not mask it."""
    kind = np.dtype(field.encoding.get("dtype", float))
    if kind.kind not in "iu" or kind.itemsize == 1 or "_FillValue" in field.encoding:
        return []
    from netCDF4 import default_fillvals

    return [_unpacked(field, float(default_fillvals[kind.str[1:]]))]


def _stated_fills(field: Labelled) -> list[float]:
    """Return the fill values that xarray has not masked, as their attribute is misspelt."""
    given = [np.ravel(value) for key, value in field.attrs.items() if FILL.fullmatch(str(key))]
    numbers = (pd.to_numeric(x, errors="coerce") for values in given for x in values.tolist())
    return [_unpacked(field, number) for number in numbers if np.isfinite(number)]


def _equal(values: Floats, marks: Sequence[float]) -> Flags:
    return np.isin(values.astype(np.float32, copy=False), np.array(marks, np.float32))


def _placeholders(values: Floats, marks: Sequence[float]) -> Flags | None:
    """Mark the usual stand-ins for "no value" where they stand apart: 999.9 hPa is a pressure.

    Apart is half of the real values' span, but from 5% to 20% of the number, and at least 2.5.
    """
    low, high = _extremes(values)
    marks = [x for x in marks if low - 1e-6 * abs(x) <= x <= high + 1e-6 * abs(x)]
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32, copy=False) if marks else values
    found = {mark: at for mark in marks if (at := rounded == np.float32(mark)).any()}
    if not found and not max(-low, high) >= HUGE:
        return None
    bad: Flags = abs(values) >= HUGE
    real = values[~np.any([bad, *found.values()], axis=0)]
    least, most = _extremes(real)
    for mark, at in found.items():
        apart = max(2.5, np.nan_to_num(np.clip((most - least) / 2, abs(mark) / 20, abs(mark) / 5)))
        if np.fmin.reduce(abs(real - mark), initial=np.inf) > apart:
            bad |= at
    return bad


def _valid_range(field: Labelled) -> tuple[float, float]:
    """Return CF's valid range, which is in packed units if it is of the packed type."""
    attrs = field.attrs
    stated = attrs.get("valid_range", (attrs.get("valid_min"), attrs.get("valid_max")))
    ends = [-np.inf, np.inf]
    slack = abs(field.encoding.get("scale_factor", 0)) / 2
    if isinstance(stated, str):
        stated = [float(number) for number in re.findall(r"-?\d+\.?\d*", stated)]
    for n, end in enumerate(np.atleast_1d(np.array(stated, object))[:2]):
        if isinstance(end, int | np.integer):
            ends[n] = _unpacked(field, int(end))
        elif isinstance(end, float | np.floating):
            ends[n] = float(end)
    low, high = sorted(ends)
    return low - slack - 1e-6 * abs(low), high + slack + 1e-6 * abs(high)


def _invalid(values: Floats, low: float, high: float) -> Flags | None:
    """Mark values outside the valid range, unless the range itself is wrong.

    It is if it cuts through the data, as NASA's for POC and some of GLORYS's do, or if it is left
    over from other units and excludes a whole varied field.
    """
    least, most = _extremes(values)
    if not (least < low or most > high):
        return None
    below, above = values < low, values > high
    inside = values[(values >= low) & (values <= high)]
    if not len(inside):
        return None if _is_varied(values[below | above]) else below | above
    near = NEXT_TO * np.ptp(inside)
    below &= inside.min() - values[below].max(initial=-np.inf) > near
    above &= values[above].min(initial=np.inf) - inside.max() > near
    return below | above


def _extremes(values: Floats) -> tuple[float, float]:
    """Take both from one part at a time, while the processor's cache holds it."""
    least = most = np.nan
    parts = np.array_split(values, 1 + values.size // CACHED_VALUES) if values.ndim else [values]
    for part in parts:
        least = np.fmin.reduce(part, None, initial=least)
        most = np.fmax.reduce(part, None, initial=most)
    return float(least), float(most)


def _is_varied(values: Floats) -> bool:
    return len(np.unique(values[:: 1 + len(values) // 10_000])) >= VARIED


def without_impossible(
    field: xr.DataArray, ours: Hashable, theirs: Hashable, tally: Tally, *, converted: bool
) -> xr.DataArray:
    """Set aside stray values that no sea has.

    A field that is `converted` to one of the record's variables is refused if most of it is such.
    Any other is judged in its own units, and only if its name says what it is.
    """
    is_known, conversion = converted and ours in VARIABLES, units.SAME
    is_sea = is_known or names.is_sea_temperature(theirs, field.attrs)
    is_temperature = is_sea or names.TEMPERATURE.fullmatch(names.plain(theirs))
    quantity = str(ours) if ours in VARIABLES or not is_temperature else "sst"
    quantity = "chlor_a" if names.plain(ours) in ALIASES["chlor_a"] else quantity
    if quantity not in VARIABLES:
        return field
    if not is_known:
        try:
            sample = partial(units.sample, field)
            conversion, _ = units.conversion_for(quantity, theirs, field.attrs, sample)
        except units.UnitsError:
            return field
    variable = VARIABLES[quantity]
    low, high = variable.limits
    is_water = variable.units == units.CELSIUS and low > -10
    if is_water and names.is_anomaly(theirs, field.attrs):
        low = -high

    def strays(given: Floats) -> Flags | None:
        (least, most), floor, ceiling = _extremes(given), *map(conversion.undo, (low, high))
        if not (least < floor or most > ceiling):
            return None
        stray = (given < floor) | (given > ceiling)
        if not is_sea and _is_varied(given[stray]):  # it may be the air's, or a logarithm
            return None
        values = conversion.apply(given)
        if is_water and abs(np.nanmedian(values)) < 2 and _is_varied(values[values < FREEZING]):
            return abs(values) > high  # they are anomalies
        is_most = 2 * stray.sum() > np.isfinite(values).sum()
        if is_most and is_known:
            raise units.UnitsError(
                f"Most of {theirs} lies outside {low:g} to {high:g} {variable.symbol}, as in "
                f"{values[stray][0]:g}. Mend its scale, or state its units with --units."
            )
        return None if is_most else stray

    reason = f"outside {low:g} to {high:g} {variable.symbol}"
    return field.copy(deep=False, data=tally.set_aside(field.data, theirs, reason, strays))
