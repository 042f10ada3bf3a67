import numpy as np
import pytest
import scores as oracle
import xarray as xr
from scipy.signal import lfilter

from oceancast.verification import scores

RANDOM = np.random.default_rng(0)
OBSERVED = xr.DataArray(RANDOM.normal(size=(60, 4)), dims=("time", "cell"))
FORECAST = OBSERVED + RANDOM.normal(0.2, 0.5, size=(60, 4))
ENSEMBLE = FORECAST + xr.DataArray(RANDOM.normal(size=(9, 60, 4)), dims=("member", "time", "cell"))
ENSEMBLE = ENSEMBLE.transpose("member", ...)
OBSERVED = OBSERVED.where(RANDOM.random((60, 4)) > 0.2)
CHANCE = (ENSEMBLE > 0).mean("member")
HAPPENED = (OBSERVED > 0).where(OBSERVED.notnull())


@pytest.mark.parametrize(("axis", "dims"), [(None, ["time", "cell"]), (0, ["time"])])
@pytest.mark.parametrize(
    ("ours", "theirs", "arguments", "our_options", "their_options"),
    [
        (scores.rmse, oracle.continuous.rmse, (FORECAST, OBSERVED), {}, {}),
        (scores.mse, oracle.continuous.mse, (FORECAST, OBSERVED), {}, {}),
        (scores.mae, oracle.continuous.mae, (FORECAST, OBSERVED), {}, {}),
        (scores.bias, oracle.continuous.additive_bias, (FORECAST, OBSERVED), {}, {}),
        (scores.brier, oracle.probability.brier_score, (CHANCE, HAPPENED), {}, {}),
        *(
            (
                scores.crps,
                oracle.probability.crps_for_ensemble,
                (ENSEMBLE, OBSERVED),
                {"fair": method == "fair"},
                {"ensemble_member_dim": "member", "method": method},
            )
            for method in ("ecdf", "fair")
        ),
    ],
)
def test_agrees_with_the_scores_package(
    ours, theirs, arguments, our_options, their_options, axis, dims
):
    result = ours(*(argument.values for argument in arguments), axis=axis, **our_options)
    expected = theirs(*arguments, reduce_dims=dims, **their_options)
    np.testing.assert_allclose(result, expected, rtol=1e-10)


def test_coverage_includes_both_ends_and_skips_gaps():
    assert scores.coverage(0, 1, [0, 1, 0.5, 2, np.nan]) == 0.75


def test_a_missing_forecast_is_not_forgiven():
    forecast, observed = np.array([1, np.nan]), np.array([1.0, 2.0])
    assert np.isnan(scores.rmse(forecast, observed))
    assert np.isnan(scores.coverage(forecast, 3, observed))
    assert np.isnan(scores.crps([forecast, observed], observed))


@pytest.mark.filterwarnings("error")
def test_the_score_of_nothing_is_nan():
    assert np.isnan(scores.rmse([1.0], [np.nan]))


@pytest.mark.filterwarnings("error")
def test_paired_difference_keeps_the_axes_not_pooled():
    ours = np.ones((40, 3, 5)) * np.array([4, 9, np.nan])[:, None]
    interval = scores.paired_difference(ours, 1, block=5, axis=2, root=True)
    for values in interval:
        np.testing.assert_allclose(values, [1, 2, np.nan])


def test_blocks_keep_the_interval_honest_when_errors_persist():
    losses = lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=(1000, 300)), axis=0)

    def share_holding_zero(block):
        _, low, high = scores.paired_difference(losses, 0, block, axis=(), resamples=400)
        return ((low < 0) & (high > 0)).mean()

    assert 0.88 < share_holding_zero(50) < 0.98
    assert share_holding_zero(1) < 0.6


def test_one_block_gives_no_interval():
    estimate, low, high = scores.paired_difference([1, 2, 3], [0, 0, 0], block=2)
    assert estimate == 2
    assert np.isnan([low, high]).all()
