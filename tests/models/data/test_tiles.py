"""A sea that is read in tiles is forecast as if it were read whole."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
import xarray as xr

from oceancast.demo.sea import Sea
from oceancast.models.data import surroundings, tiles
from oceancast.models.data.inputs import Inputs
from oceancast.models.fitting import train
from oceancast.models.hindcasting import hindcast, recalibrated
from oceancast.models.members.daily_features import features
from oceancast.models.recipes import DAILY
from oceancast.models.training.rounds import QUICK

SEA = Sea((0, 0, 0.25, 9), date(2018, 1, 1), date(2020, 3, 1)).physics()[["thetao", "mlotst"]]
SEA = SEA.where(np.random.default_rng(0).random(SEA.thetao.shape) > 0.02)
PAST = Inputs(SEA.sel(time=slice("2020-01-25")))
LINEAR = replace(DAILY, members=DAILY.members[:4])


def tiled(patch, side):
    patch.setattr(tiles, "MOST_WHOLE", 0)
    patch.setattr(tiles, "SIDE", side)
    patch.setattr("oceancast.models.fitting.TRAINING_CELLS", 40)


@pytest.fixture(scope="module")
def model():
    with pytest.MonkeyPatch.context() as patch:
        tiled(patch, 50)
        return train(PAST, "thetao", recipe=LINEAR, effort=QUICK)


def test_tiles_leave_no_seams_in_training_or_in_forecasts(model, monkeypatch):
    tiled(monkeypatch, 50)
    assert len(list(tiles.windows(model.sea.shape))) == 3
    in_three, paths = model.forecast(PAST), next(model.ensembles(PAST, members=5))
    tiled(monkeypatch, 200)
    monkeypatch.setattr(tiles, "SLAB", 10_000)
    in_one = train(PAST, "thetao", recipe=LINEAR, effort=QUICK)
    xr.testing.assert_allclose(in_one.forecast(PAST), in_three, atol=2e-3)
    np.testing.assert_allclose(next(model.predict(PAST).ensembles(5)), paths, atol=1e-3)


def test_a_tiled_hindcast_learns_as_the_service_does(model, monkeypatch):
    tiled(monkeypatch, 50)
    made, card = hindcast(model, Inputs(SEA), [3])
    served = recalibrated(model, Inputs(SEA.sel(time=slice("2020-01"))))
    forecast = served.forecast(Inputs(SEA.sel(time=slice("2020-02-10"))))
    for name in ("value", "p90"):
        issued = made[name].sel(forecast_reference_time="2020-02-10")
        np.testing.assert_allclose(issued[0], forecast[name][2], atol=1e-3)
    rmse = card.scores(1).rmse
    assert rmse.sel(model="blend") < rmse.sel(model="climatology")
    assert card.score_map("rmse", model.climatology)[0].count() == model.sea.sum()


def test_a_tile_gives_the_members_what_the_whole_grid_does(model, monkeypatch):
    tiled(monkeypatch, 50)
    cells = np.arange(0, model.climatology.layout.size, 7)
    part, renumbered = model.narrowed(cells)
    in_tiles, start = part.read(PAST)
    whole = model.climatology.anomalies(PAST, in_tiles.times)
    whole._derived[surroundings.zones] = whole.truth[:, :0]
    ours, theirs = features(in_tiles, start, renumbered), features(whole, start, cells)
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
