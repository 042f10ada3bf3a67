"""Simulated loggers beside a simulated sea, whose best forecast is known."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from oceancast.models.site.record import SiteRecord


def red_noise(shape, kept, seed):
    """Noise of unit variance, of which each day keeps a share of the day before's."""
    white = np.random.default_rng(seed).standard_normal(shape)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], white, axis=0)


def summer(days):
    return np.cos(2 * np.pi * (days.day_of_year.to_numpy() - 40) / 365.25)[:, None]


def coast(years=4, sites=2, kept=0.8, coupling=0.5):
    """The sites are 3 degC colder than the sea, and 5 in summer, with an anomaly of their own."""
    days = pd.date_range(end="2020-12-31", periods=round(365.25 * years))
    anomaly = 0.7 * red_noise((len(days), sites), 0.98, seed=1)
    sea = 18 + 3 * summer(days) + anomaly
    logger = 15 + summer(days) + coupling * anomaly + red_noise(sea.shape, kept, seed=2)
    return SiteRecord(days, logger, sea)


def weekly(record):
    """Add a rhythm, as of a power station's outfall, which only a network can follow."""
    record.logger[:] += 2 * np.sin(np.arange(len(record.days)) * 2 * np.pi / 7)[:, None]
    return record
