"""Reduce each field to the few numbers that the input suite judges.

Great Expectations needs 15 s and 2 GB for one global field, and a few milliseconds for its summary.
A field is compared only with what came before it, so later data never changes a verdict.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Doubles, Flags, Floats
from oceancast.steps import Step, times_of
from oceancast.variables import VARIABLES

# Each measure passes from 0 up to this limit.
LIMITS = {
    "unreadable": 0.0,
    "empty": 0.0,
    "out_of_range": 0.001,
    "shortfall": 1.0,
    "repeated": 0.0,
    "uniform": 0.0,
    "flipped": 1.0,
    "jump": 1.0,
}
UNUSABLE = ("unreadable", "empty", "out_of_range")  # the faults that nobody can accept
CONTEXT_STEPS = 14  # of accepted fields before each new one
FROZEN_STEPS = CONTEXT_STEPS - 1
# The most that a region's median can move in one step: in the variable's units, or in log10.
JUMPS = {"thetao": 3.5, "bottomT": 3.5, "so": 4.0, "zos": 2.0, "sst": 10.0, "chlor_a": 1.8}
STORM_COOLING = 1.5  # times the jump, which a storm may take off a region's temperature in a day
SHIFTED_DAY = 1 / 30  # what a day refused for a jump adds to the gap since the last good one
FEW_PLACES = 20  # fewer can swing thrice as far, and can repeat by chance
LATTICE = 16
TEMPERATURES = ("thetao", "sst", "bottomT")
ICE_DEGC = 0.5  # under ice water really does stay the same, and brackish water rests near zero
MIRROR_GAIN = 4.0


@dataclass(frozen=True)
class History:
    """What the archive knows of one variable."""

    fields: xr.DataArray  # the accepted steps shortly before each new one
    coverage: pd.Series  # of every accepted step
    shifted: pd.DatetimeIndex  # the days that were refused for a jump, and are not offered again


def measure(
    new: xr.DataArray, history: History | None, step: Step, is_target: bool, accepted: Flags
) -> pd.DataFrame:
    """Return the measures of each step of one variable, named for it, over (time, place...).

    The `accepted` steps pass if they are usable, and later ones are compared with them.
    """
    name, times = str(new.name), times_of(new)
    rows = new.to_numpy().reshape(len(new), -1)
    seen, stray = np.isfinite(rows).sum(axis=1), VARIABLES[name].excludes(rows)
    table = pd.DataFrame(0.0, times, list(LIMITS))
    table["empty"] = (seen == 0).astype(float)
    table["out_of_range"] = share = stray.sum(axis=1) / seen.clip(min=1)
    if "site" in new.dims:  # one site's broken sensor must not cost the other sites their day
        table.loc[share < 0.5, "out_of_range"] = 0.0
    if stray.any():
        new = new.where(~stray.reshape(new.shape))
    if "lat" in new.dims:
        coverage = pd.Series(seen / rows.shape[1], times)
        table["shortfall"] = _shortfall(coverage, history.coverage if history else None, step)
    if is_target:
        warmest, coolest = np.fmax.reduce(rows, axis=1), np.fmin.reduce(rows, axis=1)
        is_ice = (name in TEMPERATURES) & (warmest <= ICE_DEGC)
        uniform = (seen >= FEW_PLACES) & (warmest == coolest) & ~is_ice
        table["uniform"] = uniform.astype(float)
    waived = [column for column in LIMITS if column not in UNUSABLE]
    table.loc[accepted, waived] = 0.0
    sound = (table <= pd.Series(LIMITS)).all(axis=1).to_numpy()
    table.loc[sound, ["repeated", "flipped", "jump"]] = _against_last_good(
        new if sound.all() else new[sound],
        history or History(new[:0], pd.Series(), times[:0]),
        step,
        is_target,
        accepted[sound],
    )
    table.loc[accepted, waived] = 0.0
    return table


def _shortfall(coverage: pd.Series, earlier: pd.Series | None, step: Step) -> pd.Series:
    """Return the least coverage that is believable, over the coverage found.

    A product that is always whole may lose a third from one day to the next. A loss that the next
    day confirms is ice or a new land mask. Under clouds, a fiftieth of what is usual for the
    calendar month will do.
    """
    known = coverage if earlier is None else coverage.combine_first(earlier)
    known = known[known > 0]
    before = known.shift().rolling(2 * step.per_year, min_periods=5)
    is_whole = (before.quantile(0.25) >= 0.99 * before.quantile(0.9)) & (step is Step.DAY)
    months = pd.DatetimeIndex(known.index).month
    usual = known.groupby(months).transform(lambda month: month.shift().expanding(3).median())
    least = (2 / 3 * before.median().clip(upper=known.shift())).where(is_whole, 0.02 * usual)
    return (least / known).reindex(coverage.index).fillna(0.0)


def _against_last_good(
    new: xr.DataArray, history: History, step: Step, is_target: bool, accepted: Flags
) -> Doubles:
    """Return `repeated`, `flipped` and `jump` for each new step."""
    if not len(new):
        return np.empty((0, 3))
    name, earlier = str(new.name), history.fields
    times = times_of(earlier).append(times_of(new))
    order = times.argsort()
    times = pd.DatetimeIndex(times[order])
    steps = step.ordinals(times) - (1 - SHIFTED_DAY) * history.shifted.searchsorted(times)
    samples = np.concatenate([_lattice(earlier), _lattice(new)])[order]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all-NaN slices
        if VARIABLES[name].log:
            samples = np.log10(np.where(samples > 0, samples, np.nan))
        # The very first field has nothing before it, so it is held against its next neighbours.
        before = np.concatenate([np.nanmedian(samples[:5], axis=0)[None], samples[:-1]])
        sea = np.logical_or.accumulate(np.isfinite(before))
        sea[: step.per_year // 12 + 3] |= step is Step.MONTH  # too few images to know the coast
        found = _compare(name, samples, before, sea, np.diff(steps, prepend=steps[0] - 1))
        found[0, 0] = 0
        is_daily_target = is_target and step is Step.DAY
        good, unchanged, shift = -1, 0, 0.0
        for index, is_open in enumerate(np.append(np.zeros(len(earlier), bool), ~accepted)[order]):
            daily = found[index, 2]
            if good != index - 1:
                gap = steps[index] - steps[max(good, 0)]
                reference = before[good + 1][None]
                found[index] = _compare(name, samples[[index]], reference, sea[[good + 1]], gap)
            unchanged = unchanged + 1 if found[index, 0] else 0
            if found[index, 0] == 1:  # too few values to tell from one repeat
                found[index, 0] = is_target and step is Step.MONTH and unchanged >= FROZEN_STEPS
            jump = found[index, 2]
            if is_daily_target:
                # A shifted field stays refused until it shifts back, however long that takes.
                if not shift:
                    shift = jump
                elif abs(daily) > 0.5:
                    shift += daily
                is_grid = "lat" in new.dims and np.isfinite(samples[index]).sum() >= FEW_PLACES
                jump = max(shift, -shift / STORM_COOLING) if is_grid else 0.0
                shift = shift if is_open and jump > 1 else 0.0
            found[index, 2] = abs(jump)
            if not is_open or not (found[index, 0] or max(found[index, 1:]) > 1):
                good = index
    return found[order.argsort()][len(earlier) :]


def _lattice(fields: xr.DataArray) -> Floats:
    """Sample (time, y, x) so that a mirrored field's sample is the mirrored sample."""
    if "lat" not in fields.dims:
        return fields.to_numpy()[:, None, :]
    halves = [
        np.unique(np.linspace(0, (n - 1) // 2, LATTICE // 2, dtype=int)) for n in fields.shape[1:]
    ]
    y, x = (
        np.union1d(half, n - 1 - half) for half, n in zip(halves, fields.shape[1:], strict=True)
    )
    return fields.to_numpy()[:, y[:, None], x]


def _compare(name: str, now: Floats, before: Floats, sea: Flags, gap: Doubles) -> Doubles:
    """Return `repeated`, `flipped` and `jump` for each field, against the one before it.

    `repeated` is 1 for a field that equals the one before, and 2 if chance cannot explain it.
    `jump` has the sign of the change.
    """
    change = (now - before).reshape(len(now), -1)
    shared = np.isfinite(change).sum(axis=1)
    same = (shared > 0) & (np.nanmax(abs(change), axis=1) == 0)
    if name in TEMPERATURES:
        same &= np.nanmax(now, axis=(1, 2)) > ICE_DEGC
    distinct = (np.diff(np.sort(now.reshape(len(now), -1)), axis=1) > 0).sum(axis=1) + 1
    allowed = JUMPS.get(name, np.inf) * np.sqrt(np.maximum(gap, 1))
    middle = np.take_along_axis(np.sort(change), shared[:, None] // 2, axis=1)[:, 0]
    jump = middle / np.where(shared < FEW_PLACES, 3 * allowed, allowed)
    flipped = _flipped(now, before, sea, name in JUMPS) if min(now.shape[1:]) > 3 else 0 * shared
    repeated = same * (1 + ((distinct >= FEW_PLACES) & (shared >= FEW_PLACES)))
    return np.nan_to_num(np.stack([repeated, flipped, jump], axis=1))


def _flipped(now: Floats, before: Floats, sea: Flags, lasting: bool) -> Floats:
    """Tell how much better a mirror image would fit the coast, or the last field's pattern."""

    def on_land(field: Floats) -> Floats:
        seen = np.isfinite(field)
        share: Floats = (seen & ~sea).sum(axis=(1, 2)) / (seen.sum(axis=(1, 2)) + FEW_PLACES)
        return share

    def misfit(field: Floats) -> Floats:
        change = field - before
        enough = np.isfinite(change).sum(axis=(1, 2)) >= 2 * FEW_PLACES
        return np.where(enough, np.nanstd(change, axis=(1, 2)), np.nan)

    stranded, apart, gains = on_land(now), misfit(now), []
    for mirrored in (now[:, ::-1], now[:, :, ::-1], now[:, ::-1, ::-1]):
        gains.append(stranded / (on_land(mirrored) + 0.015))
        gains.append(lasting * apart / (misfit(mirrored) + 0.02))
    gain: Floats = np.fmax.reduce(gains) / MIRROR_GAIN
    return gain
