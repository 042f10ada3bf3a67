import subprocess
import sys
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.demo.sea import Sea
from oceancast.errors import InputError, StoreError
from oceancast.forecasting.hindcast import Hindcast
from oceancast.models import RECIPE_VERSIONS, saving
from oceancast.models.data.inputs import Inputs
from oceancast.models.fitting import train
from oceancast.models.hindcasting import hindcast, recalibrated
from oceancast.models.recipes import DAILY
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.rounds import Effort

SEA = Sea((0, 0, 0.5, 0.5), date(2015, 1, 1), date(2021, 12, 31)).physics()[["thetao", "mlotst"]]
PAST, WHOLE = Inputs(SEA.sel(time=slice("2019"))), Inputs(SEA)
BRIEF = Effort(share=0.005)
BASELINES = replace(DAILY, members=DAILY.members[:4])


@pytest.fixture(scope="module")
def checkpoints():
    return []


@pytest.fixture(scope="module")
def model(checkpoints):
    return train(PAST, "thetao", effort=BRIEF, on_checkpoint=checkpoints.append)


@dataclass(frozen=True)
class Counting:
    """Forecasts a record that rises by one a day exactly, if leads are aligned."""

    name: str = "counting"
    years_needed: float = 0

    def fit(self, data, round_):
        return {"horizon": np.array(round_.horizon)}

    def predict(self, state, data, starts, cells):
        leads = np.arange(state["horizon"] + 1.0).astype(int)
        normal = data.normal(starts, leads, cells)
        latest = normal[:, 0] + data.scale * data.values[0][starts][:, cells]
        return ((latest[:, None] + leads[:, None] - normal) / data.scale)[:, 1:]


def test_leads_are_aligned():
    times = pd.date_range("2020-01-01", periods=500)
    count = xr.Dataset(
        {"day": (("time", "site"), np.arange(500.0)[:, None])}, {"time": times, "site": ["a"]}
    )
    model = train(
        Inputs(count.isel(time=slice(400))), "day", recipe=replace(DAILY, members=(Counting(),))
    )
    made = hindcast(model, Inputs(count), [1, 7]).forecasts.value.squeeze()
    np.testing.assert_allclose(made, np.add.outer(np.arange(399, 500), [1, 7]), atol=1e-3)
    assert float(
        model.forecast(Inputs(count)).value.sel(time="2021-05-20").squeeze()
    ) == pytest.approx(505, abs=1e-3)


@pytest.mark.parametrize("monthly", [False, True])
def test_changing_later_data_changes_no_forecast(monthly):
    record = (
        Sea((0, 0, 0.4, 0.4), date(2016, 1, 1), date(2021, 6, 1)).colour()[["chlor_a", "sst"]]
        if monthly
        else SEA.sel(time=slice("2017-08", "2021-03-10")).isel(lat=slice(3))
    )
    record = record.where(
        np.random.default_rng(0).random(record.sizes["time"])[:, None, None] > 0.05
    )
    changed = record.where(record.time < np.datetime64("2021-03-01"), record * 1.3)
    first, second = (
        Hindcast(x, next(iter(record)), date(2020, 12, 31), [1, 3], effort=BRIEF).forecasts()
        for x in (record, changed)
    )
    before = {"forecast_reference_time": slice("2021-02-28")}
    xr.testing.assert_equal(first.sel(before), second.sel(before))
    assert not first.equals(second)


def test_a_hindcast_is_the_service_forecast_and_is_calibrated(model):
    made, scorecard = hindcast(model, WHOLE, [3])
    served = model
    for month in ("2020-01", "2020-02", "2020-03", "2020-04"):
        served = recalibrated(served, Inputs(SEA.sel(time=slice(month))))
    forecast = served.forecast(Inputs(SEA.sel(time=slice("2020-05-01"))))
    np.testing.assert_allclose(
        made.p90.sel(forecast_reference_time="2020-05-01")[0], forecast.p90[2], atol=1e-4
    )
    scores = scorecard.scores(model.climatology.scale).sel(lead=3)
    errors = made.value[:-3, 0].values - SEA.thetao[3 - len(made.value) :].values
    assert scores.rmse.sel(model="blend") == pytest.approx(np.nanmean(errors**2) ** 0.5, rel=1e-4)
    assert scores.rmse.sel(model="blend") < scores.rmse.sel(model="damped")
    assert 0.72 < scores.coverage.sel(model="blend") < 0.88


def test_the_ensemble_hangs_together_and_agrees_with_the_quantiles(model):
    paths, forecast = next(model.ensembles(PAST)), model.forecast(PAST)
    np.testing.assert_allclose(
        paths.quantile(0.9, "member", method="hazen", skipna=False), forecast.p90, atol=0.03
    )
    here = paths.isel(lat=3, lon=4)
    assert xr.corr(here[:, 10], here[:, 11]) > 0.85
    assert xr.corr(here[:, 10], paths[:, 10, 3, 5]) > 0.7


def stored(model):
    parts = saving.save_weights(model), saving.save_calibration(model.calibration)
    return [Checkpoint.from_bytes(part.to_bytes()) for part in parts]


def test_weights_of_another_recipe_are_never_run(model, monkeypatch):
    parts = stored(model)
    monkeypatch.setitem(RECIPE_VERSIONS, model.step, 99)
    with pytest.raises(StoreError, match="runs recipe 99"):
        saving.load(*parts)


def test_a_checkpoint_forecasts_alike_and_refuses_other_places(model):
    loaded = saving.load(*stored(model))
    xr.testing.assert_allclose(loaded.forecast(WHOLE), model.forecast(WHOLE), atol=1e-5)
    assert (
        loaded.forecast(Inputs(SEA[["thetao"]])).value.count()
        == model.forecast(WHOLE).value.count()
    )
    with pytest.raises(InputError, match="lat axis differs"):
        loaded.forecast(Inputs(SEA.assign_coords(lat=SEA.lat + 1)))


def test_a_killed_training_resumes_to_the_same_model(model, checkpoints):
    resumed = train(PAST, "thetao", effort=BRIEF, resume=checkpoints[len(checkpoints) // 2])
    xr.testing.assert_allclose(resumed.forecast(WHOLE), model.forecast(WHOLE), atol=1e-5)


@pytest.mark.parametrize(("noise", "earns"), [(0.02, True), (5.0, False)])
def test_an_outside_forecast_gets_the_weight_it_earns(noise, earns):
    model, live = train(PAST, "thetao", recipe=BASELINES), SEA.sel(time=slice("2020-04"))
    truth = xr.concat(
        [SEA.thetao.shift(time=-n) for n in range(11)], pd.Index(range(11), name="lead")
    )
    truth = truth.sel(time=slice("2020", "2020-04")).rename(time="init_time").expand_dims(member=2)
    inputs = Inputs(live, outside=truth + noise * np.random.default_rng(0).normal(size=truth.shape))
    tuned = recalibrated(model, inputs)
    share = tuned.weights.reindex(model=["provider"], fill_value=0)[0]
    assert (share[4] > 0.9, share[4] < 0.05, share[20] == 0) == (earns, not earns, True)
    error = abs(tuned.forecast(inputs).value[4] - SEA.thetao.sel(time="2020-05-05")).mean()
    assert (error < 0.04) == earns


def test_revised_input_widens_the_band(model):
    def width(revision_error):
        calibration = replace(model.calibration, revision_error=revision_error)
        forecast = replace(model, calibration=calibration).forecast(PAST)
        return float((forecast.p90 - forecast.p10)[0].mean())

    assert width(0.5) > 2 * width(0.0)


def test_the_command_answers_in_the_inputs_units(tmp_path, oceancast):
    recent = SEA.thetao.sel(time=slice("2020", "2021-01"))
    given = (recent + 273.15).rename("analysed_sst").assign_attrs(units="K")
    given.assign_coords(lon=given.lon + 200).to_netcdf(tmp_path / "in.nc")
    options = [
        "--var",
        "analysed_sst",
        "--train-until",
        "2020-12-31",
        "--leads",
        "1,7",
        "--model",
        "persistence",
    ]
    oceancast("hindcast", tmp_path / "in.nc", *options, "--output", tmp_path / "out.nc")
    made = xr.load_dataset(tmp_path / "out.nc")
    assert made.analysed_sst_p10.dims == ("forecast_reference_time", "lead", "lat", "lon")
    np.testing.assert_allclose(made.lon, given.lon + 200)
    np.testing.assert_allclose(
        made.analysed_sst.sel(lead=7), given.sel(time=slice("2020-12-31", None)), atol=1e-3
    )


def test_a_short_record_does_not_lead_the_regression_astray():
    """Three years set the normal too, so their slow anomalies seem to foretell their own end."""
    recipe = replace(DAILY, members=DAILY.members[2:4])
    short = train(Inputs(SEA.sel(time=slice("2017"))), "thetao", recipe=recipe)
    rmse = hindcast(short, WHOLE, [7, 30]).scorecard.scores(1).rmse
    assert (rmse.sel(model="linear") < 1.1 * rmse.sel(model="damped")).all()


def test_scoring_a_sample_of_cells_changes_no_forecast(model, monkeypatch):
    starts = pd.date_range("2020-01-01", periods=9)
    every = hindcast(model, WHOLE, [2], starts=starts)
    monkeypatch.setattr("oceancast.models.hindcasting._scored_cells", lambda _: np.arange(0, 21, 3))
    few = hindcast(model, WHOLE, [2], starts=starts)
    assert len(few.scorecard.cells) < len(every.scorecard.cells)
    xr.testing.assert_allclose(few.forecasts, every.forecasts, atol=1e-5)


def test_networks_without_weight_do_not_load_torch(model, tmp_path):
    weights = np.zeros_like(model.calibration.weights)
    weights[:, model.members.names.index("linear")] = 1
    (tmp_path / "model").write_bytes(saving.save_weights(model).to_bytes())
    calibration = saving.save_calibration(replace(model.calibration, weights=weights))
    (tmp_path / "calibration").write_bytes(calibration.to_bytes())
    SEA.to_netcdf(tmp_path / "sea.nc")
    script = """
import sys, pathlib, xarray
import oceancast.forecasting.forecast
from oceancast.models import saving
from oceancast.models.data.inputs import Inputs
parts = (saving.Checkpoint.from_bytes(pathlib.Path(x).read_bytes()) for x in sys.argv[1:])
assert saving.load(*parts).forecast(Inputs(xarray.load_dataset("sea.nc"))).value.count()
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, "model", "calibration"], cwd=tmp_path, check=True)
