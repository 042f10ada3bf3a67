"""Workers read their own tiles of the archive, on threads or on a cluster."""

from datetime import date

import xarray as xr
from distributed import LocalCluster

from oceancast.config import load_region
from oceancast.ingest.updating import ingest
from oceancast.model_store.files import load_model
from oceancast.model_store.inputs import read_inputs
from oceancast.model_store.serving import model_for
from oceancast.models.data import tiles
from oceancast.storage.runs import plan_run
from oceancast.variables import PHYSICS
from support.seas import SEA, write_config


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
