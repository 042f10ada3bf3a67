"""Ten years of seasons and red noise, at sites."""

import numpy as np
import pandas as pd
import xarray as xr


def noisy(cells=1, seed=0):
    times, random = pd.date_range("1982-01-01", "1992-03-31"), np.random.default_rng(seed)
    noise = pd.DataFrame(random.normal(size=(len(times), cells))).ewm(span=20).mean().to_numpy()
    values = 15 + 3 * np.sin(2 * np.pi * times.day_of_year.to_numpy() / 365.25)[:, None] + 3 * noise
    return xr.DataArray(values, {"time": times, "site": np.arange(cells)}, ("time", "site"))
