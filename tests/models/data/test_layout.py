import numpy as np
import pytest
import xarray as xr
from scipy.ndimage import gaussian_filter

from oceancast.models.data.layout import Layout


@pytest.mark.parametrize("width", [1, 2.5, 10])
def test_a_wide_sea_is_blurred_as_scipy_blurs_it(width):
    random = np.random.default_rng(0)
    sea = random.random((90, 300)) > 0.2
    fields = random.standard_normal((2, *sea.shape), np.float32) * sea
    blurred = Layout(xr.DataArray(sea, dims=("lat", "lon"))).blur(fields[:, sea], width)
    expected = gaussian_filter(fields, width, mode="constant", axes=(1, 2))
    np.testing.assert_allclose(blurred, expected[:, sea], atol=1e-5)
