"""Workers read their own tiles of the archive, on threads or on a cluster."""

import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import xarray as xr
from distributed import LocalCluster

from oceancast.alerts.outlooks import forecast_outlooks
from oceancast.config import load_region
from oceancast.ingest.updating import ingest
from oceancast.model_store.files import load_model
from oceancast.model_store.inputs import read_inputs
from oceancast.model_store.serving import model_for
from oceancast.models.data import tiles
from oceancast.models.data.inputs import Inputs
from oceancast.models.fitting import train
from oceancast.models.recipes import DAILY
from oceancast.sites import locate_sites
from oceancast.storage.runs import plan_run
from oceancast.variables import PHYSICS
from support.seas import SEA, SITE, write_config


def test_a_cluster_forecasts_a_tiled_sea_as_threads_do(tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "MOST_WHOLE", 0)
    monkeypatch.setattr(tiles, "SIDE", 6)
    SEA.physics()[["thetao"]].sel(time=slice("2024-01", "2024-04")).to_netcdf(tmp_path / "sea.nc")

    def forecast(tables):
        write_config(tmp_path, "store", tables=tables)
        region = load_region(tmp_path / "region.toml")
        ingest(region, PHYSICS, date(2025, 1, 2), None)
        run = plan_run(region, PHYSICS, None)
        model = load_model(run, model_for(run))
        inputs = read_inputs(run, model)
        made = model.forecaster.forecast(inputs)
        assert not inputs.observed.thetao.variable._in_memory
        return made

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=2, processes=False, **options) as cluster:
        remote = forecast(f'[operations]\ndask_address = "{cluster.scheduler_address}"')
    assert remote.value.count() > 45 * 16
    xr.testing.assert_equal(remote, forecast(""))


def test_heatwave_chances_have_no_seams_and_are_the_same_on_a_cluster(tmp_path, monkeypatch):
    record = SEA.physics()[["thetao"]].copy(deep=True)
    record.thetao[:, 4:, 4:] = np.nan  # a tile of land
    record.to_netcdf(tmp_path / "sea.nc")
    tables = SITE + "coral = true\nlimit_degc = 15\n"

    def outlooks(operations=""):
        write_config(tmp_path, "store", tables=tables + operations)
        shutil.rmtree(tmp_path / "store/state/bay/thresholds", ignore_errors=True)
        run = plan_run(load_region(tmp_path / "region.toml"), PHYSICS, None)
        made = forecast_outlooks(run, fields, sea, locate_sites(run.region, sea), drawn.deferred)
        chances = [own.chances.daily for site in made.summaries for own in site.outlooks]
        return xr.Dataset(made.fields), np.concatenate(chances), made.summaries[-1].observed

    write_config(tmp_path, "store", tables=tables)
    ingest(region := load_region(tmp_path / "region.toml"), PHYSICS, date(2025, 1, 2), None)
    inputs = Inputs(plan_run(region, PHYSICS, None).observations())
    model = train(inputs, "thetao", recipe=replace(DAILY, members=DAILY.members[:3]))
    drawn, sea = model.predict(inputs), model.sea
    fields = model.fields(drawn)
    whole = outlooks()
    assert whole[0].heatwave_probability.max() > 0
    assert whole[0].dhw.count() == fields.value.count()

    monkeypatch.setattr(tiles, "MOST_WHOLE", 0)
    monkeypatch.setattr(tiles, "SIDE", 4)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=2, processes=False, **options) as cluster:
        remote = outlooks(f'[operations]\ndask_address = "{cluster.scheduler_address}"')
        assert cluster.scheduler.n_tasks == 4 + 4 + 3  # curves, MMM, and the sea's patches
    for tiled in (remote, outlooks()):
        xr.testing.assert_allclose(tiled[0], whole[0], atol=1e-4)
        np.testing.assert_allclose(tiled[1], whole[1])
        np.testing.assert_allclose(tiled[2], whole[2], atol=1e-4)
