import numpy as np
import pytest
import torch
from scipy.interpolate import BSpline

from oceancast.models.members.gru_ekan.kan import SplineLayer
from oceancast.models.members.gru_ekan.network import GRUEKAN, PUBLISHED
from oceancast.models.training.networks import seeded


@pytest.fixture
def adapted():
    with seeded(0):
        layer, sample = SplineLayer(3, 2), torch.rand(500, 3) ** 2
    before = layer(sample).detach()
    layer.adapt_grid(sample)
    return layer, sample, before


def test_the_bases_and_their_slopes_are_scipys(adapted):
    layer, sample, _ = adapted
    spline = BSpline(layer.knots[0].numpy(), np.eye(8), 3)
    x = sample.clone().requires_grad_()
    bases = layer.bases(x)[:, 0]
    np.testing.assert_allclose(bases.detach(), spline(sample[:, 0]), atol=1e-4)
    bases[:, 3].sum().backward()
    np.testing.assert_allclose(x.grad[:, 0], spline(sample[:, 0], nu=1)[:, 3], atol=1e-2)


def test_knots_follow_the_quantiles_and_the_curve_is_kept(adapted):
    layer, sample, before = adapted
    quantiles = sample.quantile(torch.linspace(0, 1, 6), dim=0).T
    np.testing.assert_allclose(layer.knots[:, 3:-3], quantiles, atol=0.02)
    np.testing.assert_allclose(layer(sample).detach(), before, atol=5e-3)
    assert 0.8 <= layer.scales.min() < layer.scales.max() <= 1.2


def test_every_day_and_variable_reaches_every_lead():
    with seeded(0):
        network, history = (
            GRUEKAN(7, 45, architecture=PUBLISHED),
            torch.randn(2, 90, 7, requires_grad=True),
        )
    forecast, penalty = network.forward_with_auxiliary(history)
    forecast[0, -1].backward()
    assert forecast.shape == (2, 45)
    assert penalty > 0
    assert history.grad[0].abs().min() > 0
    assert not history.grad[1].any()


def test_a_forecast_sums_the_same_splines_as_training(adapted):
    layer, sample, _ = adapted
    wide = 6 * sample - 3
    torch.testing.assert_close(layer.train()(wide), layer.eval()(wide))
