"""Format 1, as far as it differs from today's.

Its ledger's columns had no names, it kept no times of arrival, and Copernicus's forecasts lay in
an array `provider`, over (time, lead, place...) from lead 1. Its fields are read where they lie,
so the snapshots that old products cite stay readable.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
import zarr

RELEASED_COLUMNS = {
    "physics": ["thetao", "bottomT", "mlotst", "so", "uo", "vo", "zos"],
    "colour": ["chlor_a", "sst", "pic", "poc", "par", "nflh"],
}
PROVIDER = "provider"
DAYS_AT_ONCE = 32


def take_forecasts(group: zarr.Group, days: pd.DatetimeIndex) -> Iterator[xr.Dataset]:
    """Yield the forecasts of format 1 in today's shape, and then delete their array."""
    if PROVIDER not in group:
        return
    old = zarr.open_array(group.store_path / PROVIDER, zarr_format=3)
    first = (days[0] - pd.Timestamp("1850-01-01")).days
    for start in range(0, len(days), DAYS_AT_ONCE):
        init_times = days[start : start + DAYS_AT_ONCE]
        values = np.asarray(old[first + start : first + start + len(init_times)])
        runs = xr.DataArray(
            values[:, :, None],
            {"init_time": init_times.to_numpy(), "lead": np.arange(old.shape[1]) + 1},
            ("init_time", "lead", "member", "lat", "lon"),
        ).dropna("init_time", how="all")
        if runs.size:
            yield runs.to_dataset(name="thetao")
    del group[PROVIDER]
