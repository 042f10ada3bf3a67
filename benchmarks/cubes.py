"""Synthetic cubes, and real ones with values withheld, for the gap-filling benchmark."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter, zoom


def synthetic(months: int = 262, rows: int = 320, columns: int = 568, seed: int = 0) -> xr.Dataset:
    """Chlorophyll with a coast, seasons, eight modes, eddies, noise and 40% cloud."""
    random = np.random.default_rng(seed)

    def smooth(cells: int) -> np.ndarray:
        coarse = gaussian_filter(
            random.standard_normal((rows // cells + 2, columns // cells + 2)), 1
        )
        return (zoom(coarse, cells, order=1)[:rows, :columns] / coarse.std()).astype("f4")

    land, mean, season = smooth(40) > 0.7, 0.4 * smooth(30), 0.15 + 0.05 * smooth(30)
    modes = np.stack([0.15 / (1 + n) ** 0.5 * smooth(20) for n in range(8)])
    given, withheld = np.empty((2, months, rows, columns), "f4")
    for month in range(months):
        field = mean + season * np.sin(month * np.pi / 6) + 0.1 * smooth(4)
        field += np.tensordot(random.standard_normal(8), modes, 1)
        field = 10 ** (field + 0.05 * random.standard_normal(field.shape, dtype="f4"))
        cloud = smooth(10) > 0.25 + 0.4 * random.standard_normal()
        given[month] = np.where(land | cloud, np.nan, field)
        withheld[month] = np.where(land | ~cloud, np.nan, field)
    axes = ("time", "lat", "lon")
    return xr.Dataset(
        {"chlor_a": (axes, given), "withheld": (axes, withheld)},
        {
            "time": pd.date_range("2002-07-01", periods=months, freq="MS"),
            "lat": np.arange(rows) / 24,
            "lon": np.arange(columns) / 24,
        },
    )


def under_clouds(field: xr.DataArray, clouds: xr.DataArray, seed: int = 7) -> xr.Dataset:
    """Withhold, from every third image, what a real cloud mask stretched over it would hide."""
    random, gaps = np.random.default_rng(seed), clouds.isnull().to_numpy()
    sea = ~gaps.all(axis=0)
    gaps = gaps[(gaps[:, sea].mean(axis=1) > 0.1) & (gaps[:, sea].mean(axis=1) < 0.8)] & sea
    rows, columns = (np.arange(n) * m // n for n, m in zip(field.shape[1:], sea.shape, strict=True))
    hidden = np.zeros(field.shape, bool)
    hidden[1::3] = random.choice(gaps, len(hidden[1::3]))[:, rows][:, :, columns]
    hidden &= (field.notnull().to_numpy() & ~hidden).any(axis=0)
    return xr.Dataset({field.name: field.where(~hidden), "withheld": field.where(hidden)})
