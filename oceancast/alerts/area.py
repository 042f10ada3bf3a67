"""The region as one more site: it is in a heatwave while enough of its area is."""

from dataclasses import dataclass

import numpy as np

from oceancast.alerts.history import History
from oceancast.alerts.rules import HEATWAVE_TIMING
from oceancast.alerts.sites import Observations, Water
from oceancast.alerts.summary import Outlook, SiteSummary, with_chances
from oceancast.arrays import Floats
from oceancast.config.alerting import AREA, CATEGORIES, Heatwaves, Site
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves.rules import Days, confirmed, grade_days

FEWEST_CELLS = 4
LEAST_SEEN = 0.8  # of the area. With less, the day is unknown.
EASING = 0.75  # of `area_share`: the region stays hot down to this, so that it does not flap


@dataclass(frozen=True)
class AreaSums:
    """Sums weighted by area, which add up across blocks of cells."""

    days: Floats  # over (term, day): seen, temperature, normal, hot, active, category
    paths: Floats  # over (term, member, lead): hot, active, category
    forecast: Floats  # over (term, lead): area, expected

    @classmethod
    def of(
        cls, past: Observations, areas: Floats, paths: Days | None, expected: Floats | None
    ) -> "AreaSums":
        def total(*terms: np.ndarray) -> Floats:
            weights = areas.astype(np.float32)
            return np.stack([weights @ term.astype(np.float32, copy=False) for term in terms])

        normal, threshold = (c[:, : len(past.days)] for c in (past.normal, past.threshold))
        seen = np.isfinite(past.bridged) & np.isfinite(threshold)
        category = grade_days(past.bridged, normal, threshold).category
        water = seen, np.where(seen, past.bridged, 0), np.where(seen, normal, 0)
        days = total(*water, category > 0, confirmed(category), category)
        if paths is None or expected is None:
            return cls(days, np.empty((3, 0, 0)), np.empty((2, 0)))
        ahead = total(paths.category > 0, paths.in_event, paths.category)
        return cls(days, ahead, total(np.ones_like(expected), expected))

    def __add__(self, other: "AreaSums") -> "AreaSums":
        return AreaSums(
            self.days + other.days, self.paths + other.paths, self.forecast + other.forecast
        )


@np.errstate(invalid="ignore", divide="ignore")
def summarise_area(
    sums: AreaSums, past: Observations, water: Water, rules: Heatwaves
) -> SiteSummary:
    """`past` is any block of the region's cells, for its calendar and its baseline's identity."""
    seen, temperature, normal, hot, active, category = sums.days[:, None]
    known, share = (seen > 0) & (seen >= LEAST_SEEN * seen.max()), rules.area_share
    history = History.of(
        seen=known,
        known=known,
        level=_mean_category(category, hot) * (known & (hot / seen >= EASING * share)),
        active=known & (active / seen >= share),
        easing_days=HEATWAVE_TIMING.easing,
        measure=active / seen,
    )
    days, settings = list(past.calendar.date), fingerprint(past.curves.identity, share)
    outlooks = [Outlook(AREA, "area", HEATWAVE_TIMING, days, history[0], settings)]
    area, expected = sums.forecast
    if sums.paths.size:
        hot, active, category = sums.paths[:, :, None]
        levels = _mean_category(category, hot) * (active / area >= share)
        outlooks = with_chances(outlooks, levels, [len(CATEGORIES)], rules.watch_days)
    observed, unknown = np.where(known, temperature / seen, np.nan)[0], np.full(len(days), np.nan)
    usual = np.concatenate([(normal / seen)[0], unknown[len(observed) :]])
    mean, band = expected / area, unknown[: len(expected)]
    site = Site.model_construct(name=AREA)
    return SiteSummary(site, water, days, observed, usual, unknown, mean, band, band, outlooks)


def _mean_category(category: Floats, hot: Floats) -> np.ndarray:
    """The region's category is the mean over its hot cells."""
    return np.nan_to_num(np.round(category / hot), nan=1).astype(np.int8)
