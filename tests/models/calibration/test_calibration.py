"""The calibration follows a sea that changes after training."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

from oceancast.models.data.inputs import Inputs
from oceancast.models.fitting import train
from oceancast.models.hindcasting import hindcast
from oceancast.models.recipes import BASELINES, DAILY

DAYS = pd.date_range("2000", "2011-12-31")
NOISE = lfilter([0.2], [1, -0.9], np.random.default_rng(0).normal(size=(len(DAYS), 4)), axis=0)
SEA = 15 + xr.DataArray(NOISE, {"time": DAYS, "site": list("abcd")})
LATER = SEA.time.dt.year > 2007


@pytest.fixture(scope="module")
def model():
    record = SEA.sel(time=slice("2007")).to_dataset(name="thetao")
    return train(Inputs(record), "thetao", recipe=replace(DAILY, members=BASELINES))


def last_years(model, sea, **options):
    """Return the 30-day forecasts from 2010 on, and what was then observed."""
    made = hindcast(model, Inputs(sea.to_dataset(name="thetao")), [30], **options).forecasts
    made = made.squeeze().rename(forecast_reference_time="time").sel(time=slice("2010", "2011-11"))
    return made, sea.shift(time=-30).sel(time=made.time)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_the_band_follows_a_sea_that_grows_calmer_or_wilder(model, factor):
    made, actual = last_years(model, SEA.where(~LATER, 15 + factor * (SEA - 15)))
    assert 0.75 < ((made.p10 <= actual) & (actual <= made.p90)).mean() < 0.85


def test_the_bias_follows_a_site_that_warms_and_leaves_the_others_alone(model):
    sea = SEA + 1.0 * (LATER & (SEA.site == "a"))
    frozen, learned = (
        (actual - made.value).mean("time")
        for made, actual in (
            last_years(model, sea, starts=DAYS[DAYS.year > 2009]),
            last_years(model, sea),
        )
    )
    assert learned[0] < 0.6 * frozen[0]
    np.testing.assert_allclose(learned[1:], frozen[1:], atol=0.1)
