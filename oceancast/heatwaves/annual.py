"""Events summed up by year, under the names of heatwaveR's `block_average`, and their trends."""

import calendar

import numpy as np
import pandas as pd

from oceancast.arrays import Doubles, Indices
from oceancast.heatwaves.metrics import INTENSITIES, RATES

AVERAGED = ("duration", *INTENSITIES, *RATES)
WHOLE_YEAR = 0.9  # a year with a smaller share of its days judged stays out of the trends
FEWEST_YEARS = 3


def annual_metrics(
    events: pd.DataFrame, cells: Indices, judged_days: Indices, first_year: int
) -> dict[str, Doubles]:
    """Return each metric over (cell, year), from events that lie at `cells`.

    An event belongs to the year in which it starts, but `total_days` counts each day in its own
    year. A year in which no day could be judged has no metrics, not even a count of zero.
    """
    shape = judged_days.T.shape
    starts, ends = (events[f"date_{at}"].to_numpy().astype("M8[D]") for at in ("start", "end"))
    slots = cells * shape[1] + events["date_start"].dt.year.to_numpy() - first_year

    def total(values: object) -> Doubles:
        sums = np.bincount(slots, np.asarray(values, float), judged_days.size)
        return sums.reshape(shape).astype(float)

    def extreme(values: pd.Series) -> Doubles:
        """The value farthest from zero, so that cold spells get their coldest."""
        farthest, order = np.full(judged_days.size, np.nan), values.abs().argsort().to_numpy()
        farthest[slots[order]] = values.to_numpy()[order]
        return farthest.reshape(shape)

    days = np.zeros(shape)
    for offset in range(shape[1]):
        first, last = (np.datetime64(f"{first_year + offset:04}-{at}") for at in ("01-01", "12-31"))
        inside = (np.minimum(ends, last) - np.maximum(starts, first)).astype(float) + 1
        days[:, offset] = np.bincount(cells, inside.clip(min=0), shape[0])
    count = total(np.ones(len(events)))
    metrics = {
        "count": count,
        "total_days": days,
        "total_icum": total(events["intensity_cumulative"]),
        "duration_max": extreme(events["duration"]),
        "intensity_max_max": extreme(events["intensity_max"]),
        **{name: total(events[name]) / np.where(count, count, np.nan) for name in AVERAGED},
    }
    return {name: np.where(judged_days.T, values, np.nan) for name, values in metrics.items()}


def linear_trends(
    metrics: dict[str, Doubles], judged_days: Indices, first_year: int
) -> dict[str, Doubles]:
    """Fit a line to each metric's whole years. Return its statistics over (cell, metric).

    The interval and p-value are ordinary least squares', which takes years as independent.
    """
    years = np.arange(first_year, first_year + len(judged_days))
    whole = WHOLE_YEAR * np.array([365 + calendar.isleap(int(y)) for y in years]) <= judged_days.T
    values = np.stack(list(metrics.values()), axis=1)
    from scipy.special import stdtr, stdtrit

    used = whole[:, None] & ~np.isnan(values)
    size = used.sum(axis=2)
    count = np.where(size >= FEWEST_YEARS, size, np.nan)

    def centred(series: Doubles) -> Doubles:
        mean = np.where(used, series, 0).sum(axis=2) / count
        return np.where(used, series - mean[..., None], 0)

    decades, departures = centred(years / 10), centred(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = np.square(decades).sum(axis=2)
        slope = (decades * departures).sum(axis=2) / spread
        misfit = np.square(departures - slope[..., None] * decades).sum(axis=2)
        error = np.sqrt(misfit / (count - 2) / spread)
        p_value = 2 * stdtr(count - 2, -abs(slope) / error)
    margin = stdtrit(np.arange(len(years) + 1) - 2, 0.975)[size] * error
    return {
        "years": size,
        "trend_per_decade": slope,
        "lower_95": slope - margin,
        "upper_95": slope + margin,
        "p_value": p_value,
    }
