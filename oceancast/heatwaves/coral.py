"""Coral heat stress, as NOAA Coral Reef Watch defines it (Skirving et al. 2020).

doi:10.3390/rs12233856. A HotSpot is the temperature less the maximum monthly mean (MMM). Degree
heating weeks (DHW) sum the last 84 days' HotSpots of 1 degC or more, over 7. Days lie on the last
axis, and a missing day adds nothing.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from oceancast.arrays import Floats
from oceancast.heatwaves.calendar import Years, covered_years
from oceancast.heatwaves.rules import Levels, bridge_gaps

WINDOW_DAYS = 84
HELD_DAYS = 7  # the alert level is the highest of this many days
LEVELS = ("No Stress", "Bleaching Watch", "Bleaching Warning", "Alert Level 1", "Alert Level 2")
BRIDGED_DAYS = 7
DECIMALS = 4  # so that 29.59 less 28.59 is a HotSpot of 1, in float32 too

MMM_YEARS = (1985, 2012)
MMM_CENTRE = 1988.2857  # of 1985-1990 and 1993, the years of Coral Reef Watch's first climatology
TREND_YEARS = 15  # with fewer of MMM_YEARS, a trend cannot be trusted back to that centre
MONTH_DAYS = 15  # a month observed less often has no mean


class Stress(NamedTuple):
    hotspot: Floats
    dhw: Floats
    alert_level: Levels  # an index into LEVELS


def grade_stress(temperature: Floats, mmm: Floats, before: Stress | None = None) -> Stress:
    """Grade temperatures over (..., place, day) against an MMM over (place,).

    `before` is the stress of the days that lead up to them, which many trajectories can share.
    """
    hotspot = (temperature - mmm[:, None]).round(DECIMALS)
    days, dhw = hotspot.shape[-1], _degree_heating_weeks(hotspot)
    if before:
        dhw += _degree_heating_weeks(_padded(before.hotspot[:, -WINDOW_DAYS:], days))[:, -days:]
    dhw = dhw.round(DECIMALS)
    level = _held(_daily_level(hotspot, dhw))
    if before:
        last_week = _daily_level(before.hotspot[:, -HELD_DAYS:], before.dhw[:, -HELD_DAYS:])
        np.maximum(level, _held(_padded(last_week, days))[:, -days:], out=level)
    return Stress(hotspot, dhw, level)


def measured_stress(temperature: Floats, mmm: Floats) -> list[Floats]:
    """Return the fields of `Stress` for whole records over (place, day), NaN where not known.

    Gaps of up to a week are bridged. A longer one, like the record's start, leaves DHW unknown
    for 84 days, since the sum would understate it.
    """
    hotspot, dhw, level = grade_stress(bridge_gaps(temperature, BRIDGED_DAYS, ends=False), mmm)
    days = np.arange(1, hotspot.shape[-1] + 1)
    unbroken = days - np.maximum.accumulate(np.where(np.isnan(hotspot), days, 0), axis=-1)
    needed = np.where(level > 1, WINDOW_DAYS + HELD_DAYS - 1, 1)  # the lowest two need no DHW
    known = np.isfinite(temperature), unbroken >= WINDOW_DAYS, unbroken >= needed
    fields = zip(known, (hotspot, dhw, level), strict=True)
    return [np.where(is_known, values, np.nan).astype(np.float32) for is_known, values in fields]


def mmm_years(start: pd.Timestamp, end: pd.Timestamp) -> Years:
    """Return the years that give a record's MMM: 1985-2012, or failing enough, its first 28."""
    first, last = covered_years((start.year, end.year), start, end)
    shared = max(first, MMM_YEARS[0]), min(last, MMM_YEARS[1])
    return shared if _has_trend(shared) else (first, min(last, first + 27))


def mmm_note(years: Years) -> str | None:
    """Say so if these years cannot give Coral Reef Watch's own kind of MMM."""
    if _has_trend(years):
        return None
    return (
        f"The maximum monthly mean is that of {years[0]}-{years[1]}. Coral Reef Watch centres it "
        "on 1988, so in a warming sea this understates heat stress."
    )


def maximum_monthly_mean(temperature: Floats, days: pd.DatetimeIndex, years: Years) -> Floats:
    """Return the warmest of the twelve monthly means, each taken along its trend to 1988.2857."""
    inside = (years[0] <= days.year) & (days.year <= years[1])
    by_month = pd.DataFrame(temperature[:, inside].T).groupby(
        [days.month[inside], days.year[inside]]
    )
    means = by_month.mean().where(by_month.count() >= MONTH_DAYS).astype(float)
    normals = means.groupby(level=0).mean()
    if _has_trend(years):
        year = (0 * means).add(means.index.get_level_values(1).to_numpy() - MMM_CENTRE, axis=0)
        middle = year.groupby(level=0).mean()
        apart = year.sub(middle, level=0)
        slope = (apart * means).groupby(level=0).sum() / (apart**2).groupby(level=0).sum()
        normals -= (slope * middle).where(means.groupby(level=0).count() >= TREND_YEARS, 0)
    return normals.max().where(normals.count() == 12).to_numpy(np.float32)


def _has_trend(years: Years) -> bool:
    return years[1] <= MMM_YEARS[1] and years[1] - years[0] + 1 >= TREND_YEARS


def _degree_heating_weeks(hotspot: Floats) -> Floats:
    """A long record is summed in float64, which keeps its differences exact enough."""
    dtype = np.float64 if hotspot.shape[-1] > WINDOW_DAYS else np.float32
    sums: Floats = np.where(hotspot >= 1, hotspot, 0).cumsum(axis=-1, dtype=dtype)
    sums[..., WINDOW_DAYS:] -= sums[..., :-WINDOW_DAYS].copy()
    return sums / 7


def _daily_level(hotspot: Floats, dhw: Floats) -> Levels:
    above_watch = (hotspot >= 1) * (1 + (dhw >= 4).view(np.int8) + (dhw >= 8))
    level: Levels = above_watch + (hotspot > 0)
    return level


def _held(daily: Levels) -> Levels:
    level = daily.copy()
    for back in range(1, HELD_DAYS):
        np.maximum(level[..., back:], daily[..., :-back], out=level[..., back:])
    return level


def _padded(values: np.ndarray, days: int) -> np.ndarray:
    return np.pad(values, ((0, 0), (0, days)))
