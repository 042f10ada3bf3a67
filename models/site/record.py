"""What the site model is given. Every array lies over (day, site) unless it says otherwise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from oceancast.arrays import Doubles, Flags, Floats, Indices
from oceancast.models.site.weather import SiteWeather
from oceancast.steps import harmonics
from oceancast.variables import PHYSICS

HORIZON = PHYSICS.horizon
KNOTS = np.array([1, 2, 3, 5, 7, 10, 14, 21, 30, HORIZON])  # the leads at which things are learned
SEA_HARMONICS = 4
SEA_MEMORY_DAYS = 40  # in which the sea's anomaly fades by a factor of e


@dataclass(frozen=True, eq=False)
class SiteRecord:
    """Consecutive days of each site's logger and of its sea cell, NaN where missing."""

    days: pd.DatetimeIndex
    logger: Floats
    sea: Floats
    weather: SiteWeather | None = None
    normal_days: int | None = None  # how many first days the sea's normal may see; by default all

    @cached_property
    def calendar(self) -> pd.DatetimeIndex:
        """The record's days, and then those of a forecast from its last."""
        return pd.date_range(self.days[0], periods=len(self.days) + HORIZON)

    @cached_property
    def sea_cycle(self) -> Doubles:
        """The harmonics of the sea's yearly cycle, over (term, site). The first is its mean."""
        sea = self.sea[: self.normal_days].astype(float)
        basis, seen = harmonics(self.days[: len(sea)], SEA_HARMONICS), np.isfinite(sea)
        roughness = np.diag([1e-6, *np.tile(np.arange(1, SEA_HARMONICS + 1) ** 4 / 4, 2)])
        grams = np.stack([basis[own].T @ basis[own] for own in seen.T]) + roughness
        return np.linalg.solve(grams, (np.nan_to_num(sea).T @ basis)[..., None])[..., 0].T

    @cached_property
    def sea_normal(self) -> Doubles:
        """The sea's yearly cycle over the `calendar`."""
        return harmonics(self.calendar, SEA_HARMONICS) @ self.sea_cycle

    @cached_property
    def sea_anomaly(self) -> Doubles:
        """The sea's departure from its normal. Through a gap, the last one fades."""
        anomaly, age = self.sea - self.sea_normal[: len(self.days)], ages(self.sea)
        last = np.take_along_axis(anomaly, np.arange(len(anomaly))[:, None] - age, axis=0)
        return np.asarray(np.nan_to_num(last) * np.exp(-age / SEA_MEMORY_DAYS))

    @cached_property
    def age(self) -> Indices:
        """The days since the logger's last reading."""
        return ages(self.logger)

    @property
    def has_run(self) -> Flags:
        """Whether a forecast from each day can read the coming weather."""
        return self.weather.has_run if self.weather else np.zeros(len(self.days), bool)

    def outcomes(self, starts: Indices, leads: Indices) -> Floats:
        """Return what the loggers then read, over (start, lead, site)."""
        ahead = starts[:, None] + leads
        read = self.logger[ahead.clip(max=len(self.days) - 1)]
        return np.where((ahead < len(self.days))[..., None], read, np.nan)


def ages(values: Floats) -> Indices:
    """Count the days since each site's last value, or since the first day if it has had none."""
    day = np.arange(len(values))[:, None]
    return np.asarray(day - np.maximum.accumulate(np.where(np.isfinite(values), day, 0), axis=0))


def running_mean(values: Floats, days: float) -> Doubles:
    """Average each day's past, with weights that fall by a factor of e in `days`."""
    from scipy.signal import lfilter  # slow to import, and a region may have no logger

    kept = np.exp(-1 / days)
    return np.asarray(lfilter([1 - kept], [1, -kept], values, axis=0))


def between_knots(leads: Indices) -> Doubles:
    """Return the weights over (lead..., knot) that interpolate from the knots to some leads."""
    return np.stack([np.interp(leads, KNOTS, knot) for knot in np.eye(len(KNOTS))], axis=-1)
