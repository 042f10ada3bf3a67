"""The region as one more site: it is in a heatwave while enough of its area is."""

import numpy as np

from oceancast.alerts.rules.heatwave import Heatwave, observed_categories
from oceancast.alerts.rules.history import History
from oceancast.alerts.rules.summary import Outlook, SiteSummary, with_forecast
from oceancast.alerts.rules.water import Observations, Water
from oceancast.arrays import Floats
from oceancast.config.alerting import AREA, Heatwaves, Site
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves.rules import Days, Levels, confirmed
from oceancast.variables import CATEGORIES

FEWEST_CELLS = 4
LEAST_SEEN = 0.8  # of the area. With less, the day is unknown.
EASING = 0.75  # of `area_share`: the region stays hot down to this, so that it does not flap


def observed_sums(past: Observations, areas: Floats) -> Floats:
    """Sum by area, over (term, day): seen, temperature, normal, hot, active, and category.

    Like `forecast_sums`, they add up across blocks of cells.
    """
    category, has_threshold = observed_categories(past)
    seen, normal = np.isfinite(past.bridged) & has_threshold, past.baseline.normal
    water = np.where(seen, past.bridged, 0), np.where(seen, normal[:, : len(past.days)], 0)
    return _totals(areas, seen, *water, category > 0, confirmed(category), category)


def forecast_sums(days: Days, areas: Floats) -> Floats:
    """Sum by area, over (term, member, lead): hot, active, and category."""
    return _totals(areas, days.category > 0, days.in_event, days.category)


def area_levels(sums: Floats, share: float) -> Levels:
    """Grade `forecast_sums`, of areas that add up to 1, over (member, 1, lead)."""
    hot, active, category = sums[:, :, None]
    level: Levels = _mean_category(category, hot) * (active >= share)
    return level


@np.errstate(invalid="ignore", divide="ignore")
def summarise_area(
    observed: Floats,
    ahead: Floats | None,
    expected: Floats,
    block: Observations,
    water: Water,
    rules: Heatwaves,
) -> SiteSummary:
    """Summarise the region from its sums and its mean forecast. Any block gives the calendar."""
    seen, temperature, normal, hot, active, category = observed[:, None]
    known, share = (seen > 0) & (seen >= LEAST_SEEN * seen.max()), rules.area_share
    history = History.of(
        seen=known,
        known=known,
        level=_mean_category(category, hot) * (known & (hot / seen >= EASING * share)),
        active=known & (active / seen >= share),
        easing_days=Heatwave.timing.easing,
        measure=active / seen,
    )
    days, settings = list(block.calendar.date), fingerprint(block.baseline.identity, share)
    outlooks = [Outlook(AREA, "area", Heatwave.timing, days, history[0], settings, len(CATEGORIES))]
    if ahead is not None:
        outlooks = with_forecast(outlooks, area_levels(ahead, share), {}, rules.watch_days)
    mean, unknown = np.where(known, temperature / seen, np.nan)[0], np.full(len(days), np.nan)
    usual, band = np.append(normal / seen, unknown[len(mean) :]), unknown[: len(expected)]
    site = Site.model_construct(name=AREA)
    return SiteSummary(site, water, days, mean, usual, unknown, expected, band, band, outlooks)


def _totals(areas: Floats, *terms: np.ndarray) -> Floats:
    weights = areas.astype(np.float32)
    return np.stack([weights @ term.astype(np.float32, copy=False) for term in terms])


@np.errstate(invalid="ignore")
def _mean_category(category: Floats, hot: Floats) -> Levels:
    """The region's category is the mean over its hot cells."""
    level: Levels = np.nan_to_num(np.round(category / hot), nan=1).astype(np.int8)
    return level
