"""One site's days as letters. The mean is 10 and the threshold 11, so `s` is Strong."""

import numpy as np
import pandas as pd

from oceancast.alerts.journal.journal import changing_journal
from oceancast.alerts.judging import Judgement
from oceancast.alerts.rules.summary import summarise
from oceancast.alerts.rules.water import Baseline, Observations, SiteGroup, Trajectories, Water
from oceancast.config.alerting import Site
from oceancast.variables import PHYSICS

DEGREES = {"f": -1.5, "c": -0.5, ".": 10.5, "m": 11.5, "s": 12.5, "x": 14.5, "?": np.nan}
CALM = "." * 20
WATER = Water("sea temperature from a test", 7.0)


def degrees(days):
    return np.array([DEGREES[day] for day in days], np.float32)


def trajectories(paths):
    low, median, high = np.quantile(paths, [0.1, 0.5, 0.9], axis=0).astype(np.float32)
    return Trajectories(paths, median, low, high)


def group(days, *futures, normal=10.0, water=WATER, name="Bay", **rules):
    """From 1 January 2020. Each future is one trajectory, which ends calm."""
    usual = np.full((1, len(days) + 45), normal, np.float32)
    baseline = Baseline(usual, usual + 1, usual[:, 0] + 0.5, str(normal))
    calendar = pd.date_range("2020-01-01", periods=len(days))
    paths = np.array([degrees(future.ljust(45, "."))[None] for future in futures])
    ahead = trajectories(paths) if futures else None
    past = Observations(calendar, degrees(days)[None], baseline)
    return SiteGroup([Site(name=name, **rules)], [water], past, ahead)


def summary(days, *futures, **options):
    (site,) = summarise(group(days, *futures, **options), 10)
    return site


def judge_sites(region, summaries, records=None, chain=PHYSICS):
    """Judge fresh summaries, and return the new events."""
    with changing_journal(region) as journal:
        before, today = journal.sequence, max((s.issued for s in summaries), default=None)
        Judgement(region, chain, journal, records or {}).of(summaries, today)
    return [event for event in journal.events.values() if event.sequence > before]
