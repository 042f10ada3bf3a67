"""Water at or past a set temperature. Level n is the nth limit, from the mildest."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from oceancast.alerts.rules.history import History
from oceancast.alerts.rules.rule import Rule
from oceancast.alerts.rules.water import Observations, Water
from oceancast.arrays import Floats
from oceancast.config.alerting import RuleName, Site
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves.rules import Levels


class Limit(Rule):
    name: ClassVar[RuleName] = "limit"
    passes: ClassVar[np.ufunc] = np.greater_equal

    def __init__(self, sites: Sequence[Site], observations: Observations) -> None:
        super().__init__(sites, observations)
        self.steps = np.full((max(map(self.levels, sites)), len(sites), 1), np.nan, np.float32)
        for row, own in enumerate(map(self.limits, sites)):
            self.steps[: len(own), row, 0] = own

    @classmethod
    def limits(cls, site: Site) -> tuple[float, ...]:
        return site.limit_degc

    @classmethod
    def levels(cls, site: Site) -> int:
        return len(cls.limits(site))

    def history(self) -> History:
        past = self.observations
        level = self.forecast(past.values, 0)
        return History.of(
            seen=np.isfinite(past.values),
            known=np.isfinite(past.bridged),
            level=level,
            active=level > 0,
            easing_days=self.timing.easing,
        )

    def forecast(self, paths: Floats, end: int) -> Levels:
        level = np.zeros_like(paths, np.int8)
        for limit in self.steps:
            level += self.passes(paths, limit).view(np.int8)
        return level

    def settings(self, site: Site, water: Water) -> str:
        return fingerprint(site.lat, site.lon, *self.limits(site), *filter(None, [water.identity]))


class ColdLimit(Limit):
    name = "cold"
    passes = np.less_equal

    @classmethod
    def limits(cls, site: Site) -> tuple[float, ...]:
        return site.cold_limit_degc[::-1]
