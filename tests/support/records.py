"""A small clean record, as a cube and as a table, for tests that save it in other ways."""

import numpy as np
import pandas as pd
import xarray as xr

DAYS = pd.date_range("2004-02-10", periods=40, unit="ns")
SST = (15 + 2 * np.sin(np.arange(40) / 3)).round(2)
TABLE = pd.DataFrame({"date": DAYS, "sst": SST})
CUBE = xr.Dataset(
    {"sst": (("time", "lat", "lon"), SST[:, None, None] + np.arange(6).reshape(2, 3) / 10)},
    {"time": DAYS, "lat": [10.0, 10.25], "lon": [120.0, 120.25, 120.5]},
)
CUBE.sst.attrs["units"] = "degC"
BAD = np.isin(np.arange(40), [3, 4, 20])
BAD_DAYS = xr.DataArray(BAD, dims="time")


def assert_reads(field, expected, days=DAYS):
    np.testing.assert_array_equal(field["time"], days)
    np.testing.assert_allclose(
        np.squeeze(field.values), np.squeeze(np.asarray(expected)), atol=1e-3
    )
