"""A sea whose response to the weather is known: each m/s of wind cools it, and that fades."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import lfilter

from oceancast.demo.weather import simulate_runs
from oceancast.models.recipes import DAILY
from oceancast.weather import Weather

COOLING, FADING = 0.1, 0.9  # degC for each m/s on the day, and the share left a day later
DAYS = pd.date_range("2015-01-01", "2020-12-31", unit="ns")
TRAINED = "2019-12-31"


def windy_sea(places=None, *, threshold=False):
    """Return the sea and its weather. With `threshold`, wind only cools water that is warm."""
    places = places or {"site": ["North", "South"]}
    shape, random = (len(DAYS), *map(len, places.values())), np.random.default_rng(0)
    spread = shape if "site" in places else (len(DAYS), 1, 1)
    wind = np.broadcast_to(lfilter([1.7], [1, -0.5], random.standard_normal(spread), 0), shape)
    own = lfilter([0.05], [1, -FADING], random.standard_normal(shape), 0)
    gain = COOLING
    if threshold:
        own = lfilter([0.05], [1, -0.995], random.standard_normal(shape), 0)
        gain = COOLING * (1 + np.tanh(4 * np.roll(own, 1, 0)))
    sst = 15 + own - lfilter([1], [1, -0.5 if threshold else -FADING], gain * wind, 0)
    dims, coords = ("time", *places), {"time": DAYS, **places}
    past = xr.Dataset({"wind_speed": (dims, 9 + wind), "t2m": (dims, sst - 1)}, coords)
    runs = simulate_runs(past, DAYS[DAYS.year >= 2018])
    return xr.Dataset({"sst": (dims, sst)}, coords), Weather(past, runs)


def recipe(*names):
    kept = ("climatology", *names)
    return replace(DAILY, members=tuple(m for m in DAILY.members if m.name in kept))
