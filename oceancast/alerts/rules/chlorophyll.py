"""A month of chlorophyll far above its normal, from observed values alone."""

import numpy as np
import pandas as pd

from oceancast.alerts.rules.history import History
from oceancast.alerts.rules.rule import Rule, Timing
from oceancast.alerts.rules.water import LONGEST_FORECAST, Baseline, Observations, Water
from oceancast.arrays import Flags, Floats
from oceancast.config.alerting import Site
from oceancast.fingerprint import fingerprint
from oceancast.steps import Step

LEAST_FACTOR = 2.0  # of the normal, however steady a site is
RARITY = 0.95  # of a site's earlier departures from its normals
FEWEST_YEARS = 3  # in which a calendar month was seen, for it to have a normal


class Chlorophyll(Rule):
    name = "chlorophyll"
    timing = Timing(easing=1, clear=1, sure=1)
    step = Step.MONTH

    @classmethod
    def levels(cls, site: Site) -> int:
        return int(site.chlorophyll)

    def history(self) -> History:
        past = self.observations
        threshold = past.baseline.threshold[:, : len(past.days)]
        seen, high = np.isfinite(past.values + threshold), past.values >= threshold
        return History.of(
            seen=seen,
            known=seen,
            level=high.astype(np.int8),
            active=high,
            easing_days=self.timing.easing,
            measure=past.values / past.baseline.normal[:, : len(past.days)],
        )

    def settings(self, site: Site, water: Water) -> str:
        return fingerprint(site.lat, site.lon, self.observations.baseline.identity)

    def can_judge(self) -> Flags:
        past = self.observations
        last_year = past.baseline.threshold[:, : len(past.days)][:, -12:]
        known: Flags = np.isfinite(last_year).any(axis=1)
        return known


def monthly_observations(months: pd.DatetimeIndex, values: Floats, identity: str) -> Observations:
    """Give each month a normal and a threshold from earlier months only, so none is ever revised.

    The normal is the median of that calendar month. The threshold is a multiple of it.
    """
    logged = pd.DataFrame(np.log10(np.where(values > 0, values, np.nan)).T)
    logged = logged.reindex(range(len(months) + LONGEST_FORECAST))
    so_far = logged.groupby(logged.index % 12).expanding(FEWEST_YEARS).median()
    normal = so_far.droplevel(0).sort_index().shift(12)
    rare = (logged - normal).expanding(12).quantile(RARITY).shift()
    threshold = normal + np.fmax(rare, np.log10(LEAST_FACTOR))
    usual, high = (10 ** table.to_numpy(np.float32).T for table in (normal, threshold))
    baseline = Baseline(usual, high, np.full(len(values), np.nan, np.float32), identity)
    return Observations(months, values, baseline, Step.MONTH)
