"""Find the hours that a logger spent in the air, before it went in and after it came out."""

from typing import NamedTuple

import pandas as pd

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
LONGEST_IN_AIR = 7 * DAY
FEWEST_READINGS = 6


class Sign(NamedTuple):
    """A swing that only air explains: larger than `degc`, and than `times` the water's largest."""

    span: pd.Timedelta  # in which the swing happens
    degc: float
    times: float
    reference: pd.Timedelta  # of the water next to the swing
    reach: pd.Timedelta  # how far from an end it counts


# Real water can jump too, so a sign that would cost days of readings has to be stronger.
SIGNS = (
    Sign(HOUR, 1.0, 2, reference=3 * DAY, reach=DAY),
    Sign(HOUR, 3.0, 2.5, reference=3 * DAY, reach=LONGEST_IN_AIR),
    Sign(DAY, 5.0, 4, reference=10 * DAY, reach=LONGEST_IN_AIR),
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
    length, interval, air = readings.index[-1], _interval(readings), -DAY
    readings = readings.loc[: length - min(LONGEST_IN_AIR, length / 4)]  # spare the other end
    for sign in SIGNS:
        reach, span = min(sign.reach, length / 2), max(sign.span, 1.5 * interval)
        following = readings.loc[: reach + 2 * span + sign.reference][::-1].rolling(span)
        swing = following.max() - following.min()
        largest = swing.rolling(sign.reference).max()[::-1]
        next_to_it = largest.reindex(swing.index + span, method="bfill").to_numpy()
        is_air = (swing > sign.degc) & (swing > sign.times * next_to_it) & (swing.index <= reach)
        air = max([air, *swing.index[is_air]])
    return air
