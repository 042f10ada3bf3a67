"""Carry the sea's heatwave baseline over to a logger whose own record is too short for one."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.ndimage import gaussian_filter1d

from oceancast.arrays import Doubles, Floats, Indices
from oceancast.models.site.offset import COUPLING, SEASONAL, USUAL_COUPLING, WAVES
from oceancast.steps import day_numbers, harmonics

FEWEST_DAYS = 30
LEAP_YEAR = pd.date_range("2000-01-01", "2000-12-31")
DAYS = len(LEAP_YEAR)
DAYS_A_SAMPLE = 25  # coastal anomalies last, so this many days count as one
SEASON_WIDTH_DAYS = 20
PRIOR_YEARS = 0.5  # that the whole year's variance counts for in each season
TREND_YEARS = 10  # a shorter record of the sea shows no trend


def carry_baseline(
    days: pd.DatetimeIndex,
    logger: Floats,
    sea: Floats,
    mean: Floats,
    threshold: Floats,
    percentile: float = 90,
) -> tuple[Doubles, Doubles]:
    """Return one site's mean and threshold by day of the year, given those of its sea cell.

    The mean is the sea's, plus the site's seasonal offset. That is taken net of the sea's anomaly
    and of its warming, so a logger that began in a hot year does not take that year for normal.
    The threshold allows for the share of the sea's anomalies that reaches the site, for the site's
    own, and for how little may be known of the offset.
    """
    doy, seen = day_numbers(days), np.isfinite(logger)
    if seen.sum() < FEWEST_DAYS or np.isnan(threshold).any():
        return np.full(DAYS, np.nan), np.full(DAYS, np.nan)
    warming = _trend(sea - mean[doy])
    passing = np.nan_to_num(sea - mean[doy] - warming)[seen]
    departures, doy = (logger - mean[doy] - warming)[seen], doy[seen]

    seasons = np.column_stack([harmonics(LEAP_YEAR, len(WAVES)), mean - mean.mean()])
    terms = np.column_stack([seasons[doy], passing])
    precision = terms.T @ terms / DAYS_A_SAMPLE + np.diag(np.array([*SEASONAL, COUPLING]) ** -2.0)
    covariance = np.linalg.inv(precision)
    slopes = covariance @ terms.T @ (departures - USUAL_COUPLING * passing) / DAYS_A_SAMPLE
    offset = seasons @ slopes[:-1]
    doubt = (seasons @ covariance[:-1, :-1] * seasons).sum(axis=1)

    local = departures - terms @ slopes - USUAL_COUPLING * passing
    coupled = (USUAL_COUPLING + slopes[-1]) * (threshold - mean)
    variance = _seasonal_variance(local, doy) + doubt * np.mean(local**2)
    own = stats.norm.ppf(percentile / 100) * np.sqrt(variance)
    return mean + offset, mean + offset + np.hypot(coupled, own)


def _trend(anomaly: Floats) -> Doubles:
    day, seen = np.arange(len(anomaly)), np.isfinite(anomaly)
    if seen.sum() < TREND_YEARS * DAYS:
        return np.zeros(len(day))
    return np.asarray(np.polyval(np.polyfit(day[seen], anomaly[seen], 1), day), float)


def _seasonal_variance(anomaly: Doubles, doy: Indices) -> Doubles:
    """Pool the squared anomalies near each day of the year. Unseen seasons get their mean."""
    squares, counts = np.bincount(doy, anomaly**2, DAYS), np.bincount(doy, minlength=DAYS)
    near = [gaussian_filter1d(x * 1.0, SEASON_WIDTH_DAYS, mode="wrap") for x in (squares, counts)]
    return np.asarray((near[0] + PRIOR_YEARS * np.mean(anomaly**2)) / (near[1] + PRIOR_YEARS))
