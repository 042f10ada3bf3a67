import numpy as np
import pytest

from oceancast.models.site.baseline import LEAP_YEAR, carry_baseline
from support.coasts import coast, summer

DECILE = 1.2816
SUMMER = summer(LEAP_YEAR)[:, 0]
SEA_MEAN, SITE_MEAN = 18 + 3 * SUMMER, 15 + SUMMER
SEA_CURVES = SEA_MEAN, SEA_MEAN + 0.7 * DECILE


def carried(record, days, warming=0):
    logger = record.logger[:, 0] + warming
    logger[:-days] = np.nan
    return carry_baseline(record.days, logger, record.sea[:, 0] + warming, *SEA_CURVES)


def test_three_years_of_logging_find_the_sites_own_curves():
    mean, threshold = carried(coast(years=12, sites=1), 1096)
    assert mean == pytest.approx(SITE_MEAN, abs=0.5)
    assert np.mean(threshold - SITE_MEAN) == pytest.approx(DECILE * np.hypot(1, 0.35), abs=0.2)


def test_years_that_are_warmer_than_the_baseline_are_not_taken_for_normal():
    record = coast(years=20, sites=1, coupling=0)
    warmed = carried(record, 730, warming=np.linspace(-1, 2, len(record.days)))
    assert warmed[0] == pytest.approx(carried(record, 730)[0], abs=0.05)


def test_the_threshold_stands_further_off_in_a_season_that_was_never_logged():
    mean, threshold = carried(coast(sites=1), 60)  # November and December
    assert (threshold - mean)[150] > 1.5 * (threshold - mean)[335]


def test_a_few_weeks_give_no_threshold():
    assert np.isnan(carried(coast(sites=1), 29)).all()
