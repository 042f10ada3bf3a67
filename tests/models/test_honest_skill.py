"""What a forecaster says about itself must not come from what it was fitted on."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast import gapfill
from oceancast.demo.sea import Sea
from oceancast.expectations import outputs
from oceancast.expectations.validation import validate
from oceancast.model_store.model import Model
from oceancast.models.data.inputs import Inputs
from oceancast.models.fitting import train
from oceancast.models.hindcasting import hindcast
from oceancast.models.recipes import DAILY
from oceancast.variables import PHYSICS

SEA = Sea((0, 0, 0.5, 0.5), date(2015, 1, 1), date(2016, 2, 11)).physics()[["thetao"]]


@dataclass(frozen=True)
class Biased:
    """Knows the future, and is off by a constant."""

    name: str
    bias: float
    years_needed: float = 0

    def fit(self, data, round_):
        return {}

    def predict(self, state, data, starts, cells):
        return np.nan_to_num(data.targets(starts, np.arange(1, 46), cells)) + self.bias / data.scale


def test_biases_that_cancel_over_a_few_weeks_are_not_published_as_skill():
    recipe = replace(DAILY, members=(Biased("warm", 1.3), Biased("cold", -1.5)))
    rmse = train(Inputs(SEA), "thetao", recipe=recipe).skill.rmse.sel(model="blend")
    assert float(rmse.min()) == pytest.approx(1.3, abs=0.01)


@pytest.mark.parametrize("days", [30, 200, 407])
def test_a_short_records_band_never_narrows_with_lead(days):
    record = SEA.isel(time=slice(days))
    forecast = train(Inputs(record), "thetao").forecast(Inputs(record))
    assert float((forecast.p90 - forecast.p10).diff("time").min()) > -1e-4


@pytest.mark.parametrize("days", [4, 120])
def test_the_validation_rounds_gap_filler_has_not_seen_the_held_out_days(days):
    record = SEA.isel(time=slice(days))
    record = record.where(np.random.default_rng(0).random(record.thetao.shape) > 0.3)
    validated = []
    model = Model.train(Inputs(record), "thetao", DAILY, on_validation=validated.append)
    known = record.sel(time=slice(validated[0].forecaster.trained_until))
    assert validated[0].filler.maps.equals(gapfill.fit(known).maps)
    assert model.filler.maps.equals(gapfill.fit(record).maps)


@pytest.mark.parametrize(("normal", "passes"), [(-3.5, True), (-20, False), (60, False)])
def test_the_range_check_sees_a_forecast_that_is_far_outside(normal, passes):
    model = train(Inputs(SEA), "thetao", recipe=replace(DAILY, members=DAILY.members[:1]))
    model.climatology.weights[0] = np.eye(9)[:, :1] * normal
    product = model.forecast(Inputs(SEA)).rename(value="sst", p10="sst_p10", p90="sst_p90")
    table = outputs.summarise(product, "sst", int(model.sea.sum()))
    assert validate(table, "forecast", outputs.output_suite(PHYSICS)).passed is passes


@pytest.mark.parametrize("days", [120, 407])
def test_a_short_record_does_not_pull_a_wandering_sea_back_to_its_own_mean(days):
    """Nothing beats persistence on a random walk, and its past seems to revert to its mean."""
    walks = 15 + np.random.default_rng(0).normal(0, 0.1, (days + 100, 40)).cumsum(axis=0)
    axes = {
        "time": pd.date_range("2020-01-01", periods=len(walks)),
        "site": list(map(str, range(40))),
    }
    record = xr.DataArray(walks.astype("f4"), axes).to_dataset(name="thetao")
    model = train(Inputs(record.isel(time=slice(days))), "thetao")
    card = hindcast(model, Inputs(record), [7], starts=axes["time"][days:]).scorecard
    rmse = card.scores(model.climatology.scale).rmse.squeeze()
    assert rmse.sel(model="blend") < 1.15 * rmse.sel(model="persistence")
