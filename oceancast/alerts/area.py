"""The region as one subject: it is in a heatwave while enough of its area is."""

import numpy as np

from oceancast.alerts.outlook import AREA_EASING, Graded, Past, Prospect, prospect
from oceancast.arrays import Floats

FEWEST_CELLS = 4
LEAST_SEEN = 0.8  # of the area. With less, the day is unknown.


def area_sums(days: Graded, mean: Floats, area: Floats) -> Floats:
    """Reduce (..., cell, day) to sums over (sum, ..., day), which add up across blocks of cells."""
    seen = np.isfinite(days.temperature)
    terms = (
        seen,
        days.category > 0,
        days.in_event,
        days.category,
        np.where(seen, days.temperature, 0),
        np.where(seen, mean, 0),
    )
    weights = area.astype(np.float32)
    return np.stack([weights @ term.astype(np.float32, copy=False) for term in terms])


def area_past(sums: Floats, share: float) -> tuple[Past, Floats]:
    """Also return the share of the area that is in a heatwave, by day."""
    known = sums[0] >= LEAST_SEEN * sums[0].max()
    hot, active, category, temperature, mean = _means(sums)
    temperature = np.where(known, temperature, np.nan)
    past = Past(
        temperature,
        temperature - mean,
        known & (hot >= AREA_EASING * share),
        known & (active >= share),
        category.astype(np.int8),
        known,
    )
    return past, active


def area_prospect(sums: Floats, share: float, reach: int) -> Prospect:
    _, active, category, temperature, _ = _means(sums)
    return prospect(active >= share, temperature, category.astype(np.int8), reach)


def _means(sums: Floats) -> list[Floats]:
    """The region's category is the mean over its hot cells."""
    seen, hot, active, category, temperature, mean = sums
    with np.errstate(invalid="ignore", divide="ignore"):
        level = np.nan_to_num(np.round(category / hot))
        return [hot / seen, active / seen, level, temperature / seen, mean / seen]
