"""Which model serves, and when it is replaced. No Prefect is needed for that."""

import shutil
from datetime import UTC, date, datetime

import pytest

from oceancast.config import load_region
from oceancast.errors import ConfigError
from oceancast.ingest.updating import ingest
from oceancast.model_store import promotion
from oceancast.model_store.files import load_model
from oceancast.model_store.promotion import fine_tune, promote
from oceancast.model_store.serving import model_for, serving_model
from oceancast.models import RECIPE_VERSIONS
from oceancast.operations.housekeeping import clean_up
from oceancast.storage.published import Release
from oceancast.storage.registry import model_folder, read_registry, roll_back
from oceancast.storage.runs import plan_run
from oceancast.variables import PHYSICS
from support.seas import SEA, write_config

RECORD = SEA.physics()[["thetao"]].sel(time=slice("2024", "2024"))
EARLY, SOON, LATE = date(2024, 3, 1), date(2024, 3, 10), date(2024, 12, 31)


def run_of(folder, day):
    region = load_region(folder / "region.toml")
    ingest(region, PHYSICS, date(2025, 1, 2), None)
    return plan_run(region, PHYSICS, day)


def statuses(run):
    return [version.status for version in read_registry(run.region, PHYSICS).versions]


@pytest.fixture(scope="module")
def trained_early(tmp_path_factory):
    folder = tmp_path_factory.mktemp("early")
    RECORD.to_netcdf(folder / "sea.nc")
    write_config(folder, "store", tables="")
    model_for(run_of(folder, EARLY))
    return folder


@pytest.fixture
def folder(trained_early, tmp_path, monkeypatch):
    published = Release(issued=SOON, version=1, fingerprint="", snapshot="", model=1)
    monkeypatch.setattr(promotion, "read_latest", lambda *_: published)
    return shutil.copytree(trained_early, tmp_path / "region")


def test_a_much_longer_record_replaces_the_model_at_once_but_after_the_forecast(folder):
    fine_tune(run_of(folder, SOON))
    run = run_of(folder, LATE)
    assert model_for(run).number == 1
    assert "grown much longer" in fine_tune(run)
    assert model_for(run).number == 3
    assert statuses(run) == ["accepted", "superseded", "accepted"]
    assert model_for(run_of(folder, SOON)).number == 1

    roll_back(run.region, PHYSICS)
    fine_tune(run)
    assert model_for(run).number == 1


@pytest.mark.parametrize("change", ["reprocessed", "settings"])
def test_an_outdated_model_forecasts_until_the_fine_tuning_replaces_it(folder, change):
    if change == "reprocessed":
        (RECORD + 0.01).to_netcdf(folder / "sea.nc")
    else:
        config = folder / "region.toml"
        config.write_text(config.read_text().replace("quick", "full"))
    run = run_of(folder, SOON)
    assert model_for(run).number == 1
    assert change in fine_tune(run)
    assert model_for(run).number == 2
    assert fine_tune(run) == "Model 2 is up to date."


def test_a_model_of_another_recipe_is_trained_anew_and_keeps_its_files(folder, monkeypatch):
    run = run_of(folder, SOON)
    old = model_for(run)
    monkeypatch.setitem(RECIPE_VERSIONS, PHYSICS.step, old.recipe + 1)
    assert serving_model(run) is None
    assert model_for(run).recipe == old.recipe + 1
    clean_up(run.region, PHYSICS, datetime.now(UTC))
    assert old.files < set(model_folder(run.region, PHYSICS).names())
    with pytest.raises(ConfigError, match="no earlier physics model"):
        roll_back(run.region, PHYSICS)


def test_each_months_end_brings_a_calibration_that_serves_from_the_next_day(folder):
    run = run_of(folder, date(2024, 3, 31))
    assert "recalibrated with data up to 2024-03-31" in fine_tune(run)
    assert "recalibrated" not in fine_tune(run)
    today, tomorrow = (
        load_model(x, model_for(x)).forecaster for x in (run, run_of(folder, date(2024, 4, 1)))
    )
    assert (today.calibration.last.date(), tomorrow.calibration.last.date()) == (EARLY, run.issued)
    assert (tomorrow.skill["count"] > today.skill["count"])[:30].all()


def test_a_model_on_trial_can_be_promoted_by_hand(folder):
    run = run_of(folder, SOON)
    with pytest.raises(ConfigError, match="no physics model on trial"):
        promote(run.region, PHYSICS)
    fine_tune(run)
    assert model_for(run).number == 1
    promote(run.region, PHYSICS)
    assert model_for(run).number == 2
    assert model_for(run_of(folder, EARLY)).number == 1
