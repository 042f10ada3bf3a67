"""Find the hours that a logger spent in the air, before it went in and after it came out."""

from typing import NamedTuple

import pandas as pd

DAY = pd.Timedelta(days=1)
LONGEST_IN_AIR = 7 * DAY
REFERENCE = 21 * DAY  # of the water next to an end, to which that end is compared
FEWEST_READINGS = 6


class Sign(NamedTuple):
    """A swing that only air explains: larger than `degc`, and than `times` the water's own."""

    span: pd.Timedelta  # in which the swing happens
    degc: float
    times: float
    reach: pd.Timedelta  # how far from an end it counts
    beyond_degc: float = 0  # how far it must go outside the water's range


# Real water can jump too, so a sign that would cost days of readings has to be far stronger.
SIGNS = (
    Sign(pd.Timedelta(hours=2), 1.0, 2, DAY),
    Sign(pd.Timedelta(hours=1), 3.0, 2.5, LONGEST_IN_AIR, beyond_degc=1.5),
    Sign(DAY, 5.0, 4, LONGEST_IN_AIR, beyond_degc=1.5),
)


def in_water(readings: pd.Series) -> pd.Series:
    """Cut the air from both ends of one deployment's readings, which are in order of time."""
    if len(readings) < FEWEST_READINGS or _interval(readings) >= DAY:
        return readings
    since_start = readings.index - readings.index[0]
    before_end = readings.index[-1] - readings.index
    first = _air(readings.set_axis(since_start))
    last = _air(readings.set_axis(before_end)[::-1])
    wet: pd.Series = readings[(since_start > first) & (before_end > last)]
    return wet


def _interval(readings: pd.Series) -> pd.Timedelta:
    interval: pd.Timedelta = readings.index.to_series().diff().median()
    return interval


def _air(readings: pd.Series) -> pd.Timedelta:
    """Return how far the air reaches from one end, given readings by their distance from it."""
    length = readings.index[-1]
    readings, air = readings.loc[: LONGEST_IN_AIR + REFERENCE], -DAY
    for sign in SIGNS:
        reach, span = min(sign.reach, length / 3), max(sign.span, 1.5 * _interval(readings))
        following = readings[::-1].rolling(span)
        high, low = following.max()[::-1], following.min()[::-1]
        swing, is_water = high - low, (readings.index > reach) & (readings.index < length - reach)
        is_air = swing > max(sign.degc, sign.times * swing[is_water].quantile(0.98))
        if sign.beyond_degc:
            water = readings[is_water]
            is_air &= (high > water.max() + sign.beyond_degc) | (
                low < water.min() - sign.beyond_degc
            )
        air = max([air, *readings.index[is_air & (readings.index <= reach)][-1:]])
    return air
