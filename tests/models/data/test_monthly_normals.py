import numpy as np
import pandas as pd
import xarray as xr

from oceancast.models.data.layout import Layout
from oceancast.models.data.monthly_normals import normals_without


def test_a_normal_knows_nothing_of_the_year_that_it_leaves_out():
    times, layout = (
        pd.date_range("2015", periods=60, freq="MS"),
        Layout(xr.DataArray(np.ones((4, 5), bool))),
    )
    values = np.tile(np.arange(12, dtype="f4")[:, None], (5, 20))
    values[:12] += 10
    without, with_it = normals_without([np.arange(12), np.arange(12, 24)], values, times, layout)
    np.testing.assert_allclose([without.mean(), with_it.mean()], [5.5, 8], atol=0.05)
