"""Every network of the papers' comparisons learns, from a region's own archive."""

from datetime import date

import numpy as np
import pytest

from benchmarks.papers import command, site_recipe
from benchmarks.papers.map_recipe import Study
from oceancast.config import load_region
from oceancast.demo.sea import Sea
from oceancast.ingest.updating import ingest


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("region")
    sea = Sea((0, 0, 0.5, 0.5), date(2010, 1, 1), date(2019, 1, 1))
    sea.colour()[["chlor_a", "sst"]].to_netcdf(folder / "maps.nc")
    (config := folder / "region.toml").write_text(
        'name = "a"\nstore = "store"\n[colour]\nsource = "files"\npaths = ["maps.nc"]'
    )
    region = load_region(config)
    ingest(region, region.chains[0], sea.end)
    return Study(command.read_record([config], "colour"))


def test_each_map_network_forecasts_ten_months_from_each_test_month(study):
    for model in study.models:
        forecast = study.run(model, 1, 1.0).arrays["forecast"]
        assert forecast.shape == study.actual.shape == (36, 10, 12, 12)
        assert np.isfinite(forecast).all()


@pytest.mark.parametrize("model", site_recipe.MODELS)
def test_each_site_network_learns_a_wave(model):
    wave = np.sin(np.arange(600)[:, None] / 10 + np.arange(3))
    made = site_recipe.run(wave, model, 500, 5, 120, 0).arrays["test"]
    assert np.sqrt(np.mean((made - wave[500:, 0]) ** 2)) < wave.std() / 2
