"""One site's days as letters. The mean is 10 and the threshold 11, so `s` is Strong."""

import numpy as np
import pandas as pd

from oceancast.alerts.sites import Curves, Observations, SiteGroup, Trajectories, Water
from oceancast.alerts.summary import summarise
from oceancast.config.alerting import Site

CURVES = Curves(np.full((1, 366), 10.0), np.full((1, 366), 11.0))
DEGREES = {"c": -0.5, ".": 10.5, "m": 11.5, "s": 12.5, "x": 14.5, "?": np.nan}
CALM = "." * 20
WATER = Water("sea temperature from a test", 7.0)


def degrees(days):
    return np.array([DEGREES[day] for day in days], np.float32)


def group(days, *futures, curves=CURVES, name="Bay", **rules):
    """From 1 January 2020. Each future is one trajectory, which ends calm."""
    past = Observations(pd.date_range("2020-01-01", periods=len(days)), degrees(days)[None], curves)
    paths = np.array([degrees(future.ljust(45, "."))[None] for future in futures])
    ahead = Trajectories.of(paths) if futures else None
    return SiteGroup([Site(name=name, **rules)], [WATER], past, ahead)


def summary(days, *futures, **options):
    (site,) = summarise(group(days, *futures, **options), 10)
    return site
