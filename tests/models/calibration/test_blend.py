import numpy as np

from oceancast.models.calibration.blend import error_products, fit_blend


def weights_for(own_error):
    """Two members share an error of size 1, and each has one of its own."""
    random = np.random.default_rng(0)
    errors = random.normal(size=(600, 1, 500)) + own_error * random.normal(size=(2, 600, 1, 500))
    return fit_blend(error_products(errors, np.arange(600)[:, None] // 20), np.array([1.0, 0]))[0]


def test_a_member_that_adds_next_to_nothing_gets_no_weight():
    assert weights_for(0.04).tolist() == [1, 0]


def test_a_member_with_errors_of_its_own_shares_the_blend():
    np.testing.assert_allclose(weights_for(0.3), [0.5, 0.5], atol=0.03)
