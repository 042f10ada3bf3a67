"""[weather] from files, through the archives and the model, to what the product says."""

import shutil
from datetime import UTC, date, datetime

import pytest
import xarray as xr

from oceancast.config import load_region
from oceancast.config.weather import RUNS
from oceancast.errors import ConfigError, FeedError, InputError, SourceError
from oceancast.forecasting.forecast import make_forecast
from oceancast.ingest.updating import ingest
from oceancast.model_store import training
from oceancast.model_store.files import load_model
from oceancast.model_store.serving import model_for
from oceancast.models.data.inputs import Inputs
from oceancast.operations.checkup import checks
from oceancast.products.netcdf import build_product
from oceancast.products.release import plan_release
from oceancast.products.status import read_status
from oceancast.readers.weather import read_weather
from oceancast.sources.files.runs import RunsFromFiles
from oceancast.storage.archive import Archive
from oceancast.storage.runs import plan_run
from oceancast.variables import PHYSICS
from oceancast.weather import Weather
from support.seas import write_config
from support.weather import recipe, windy_sea

SEA, WEATHER = windy_sea()
TABLE = '[weather]\nsource = "files"\npaths = ["past.csv"]\nforecasts = ["runs/*.nc"]\n'
PAST = WEATHER.past.drop_sel(time=["2020-06-05", "2020-06-06"])


def issue(folder, day):
    region = load_region(folder / "region.toml")
    run = plan_run(region, PHYSICS, day)
    model = model_for(run)
    return make_forecast(run, model, plan_release(run, model))


def update(folder):
    ingest(load_region(folder / "region.toml"), PHYSICS, date(2021, 1, 2))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weather")
    (folder / "runs").mkdir()
    SEA.to_netcdf(folder / "sea.nc")
    PAST.to_dataframe().to_csv(folder / "past.csv")
    WEATHER.runs.sel(init_time=slice("2020-06-09")).to_netcdf(folder / "runs" / "old.nc")
    write_config(folder, "store", baseline="[2015, 2019]", tables=TABLE + 'credit = "Met Office"')
    update(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "recipe_for", lambda *_: recipe("linear"))
        model_for(plan_run(load_region(folder / "region.toml"), PHYSICS, date(2020, 1, 1)))
    return folder


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "region")


def test_the_service_forecasts_as_the_model_does_with_all_of_the_weather(trained):
    forecast = issue(trained, date(2020, 6, 8))
    model = load_model(forecast.run, forecast.version).forecaster
    whole = Inputs(forecast.run.observations(), weather=Weather(PAST, WEATHER.runs))
    xr.testing.assert_allclose(forecast.fields["sst"], model.forecast(whole)["value"], atol=1e-4)

    said = build_product(forecast).attrs
    assert said["weather"] == "This forecast uses the SIMULATED weather forecast of 2020-06-09."
    assert (said["weather_status"], said["weather_run"]) == ("forecast", "2020-06-09")
    assert said["acknowledgement"].endswith("Weather: Met Office")
    assert not [note for note in forecast.notes if "weather" in note]


def test_a_run_that_comes_late_revises_that_days_forecast_and_no_earlier_one(folder):
    earlier, late = issue(folder, date(2020, 6, 8)), issue(folder, date(2020, 6, 10))
    assert late.notes[-1].startswith("The weather forecast is 2 days late.")

    WEATHER.runs.sel(init_time=slice("2020-06-10", "2020-06-20")).to_netcdf(folder / "runs/new.nc")
    (folder / "runs" / "cut.nc").write_bytes(b"CDF\x01")
    update(folder)
    fresh = issue(folder, date(2020, 6, 10))
    assert fresh.fields.attrs["weather_run"] == "2020-06-11"
    assert fresh.release.fingerprint != late.release.fingerprint
    assert issue(folder, date(2020, 6, 8)).release.fingerprint == earlier.release.fingerprint


def test_a_forecast_is_made_whatever_becomes_of_the_runs(folder):
    assert issue(folder, date(2020, 9, 1)).fields.attrs["weather_status"] == "past"

    shutil.rmtree(folder / "runs")
    with pytest.raises(SourceError, match="The weather forecasts input is not up to date"):
        update(folder)
    archive = Archive(load_region(folder / "region.toml"), PHYSICS, RUNS)
    for chunk in (folder / "store").glob(f"state/bay/archive/{archive.name}/chunks/*"):
        chunk.write_bytes(b"damaged")
    assert issue(folder, date(2020, 6, 8)).fields.attrs["weather_status"] == "past"


def test_the_status_says_when_the_runs_have_stopped_coming(trained):
    def problems(day):
        region, now = load_region(trained / "region.toml"), datetime(2020, 6, day, tzinfo=UTC)
        return " ".join(read_status(region, now).problems)

    assert "weather" not in problems(19)
    assert "The weather forecasts are overdue: the newest is of 2020-06-09." in problems(20)


def test_no_fault_in_the_weathers_source_stops_the_sea(folder, monkeypatch):
    runs = WEATHER.runs.isel(init_time=[-1])
    runs.assign_coords(init_time=("time", runs.init_time.values)).to_netcdf(folder / "odd.nc")
    with pytest.raises(InputError, match="init_time lies over"):
        read_weather(None, folder / "odd.nc")

    monkeypatch.setattr(RunsFromFiles, "fetch", lambda *_: 1 / 0)
    with pytest.raises(FeedError, match="weather forecasts input is not up to date"):
        update(folder)


def test_a_model_that_has_not_learned_the_weather_says_that_it_used_none(folder, monkeypatch):
    shutil.rmtree(folder / "store" / "state" / "bay" / "models")
    monkeypatch.setattr(training, "recipe_for", lambda *_: recipe())
    monkeypatch.setattr(training, "read_weather", lambda *_: Weather())
    forecast = issue(folder, date(2020, 6, 8))
    assert forecast.fields.attrs["weather_status"] == "none"
    assert forecast.notes[0].startswith("This model was trained without weather.")


def test_doctor_reads_both(trained):
    config = trained / "region.toml"
    found = dict(checks(load_region(config), config))
    assert "t2m, wind_speed, 2015-01-01 to 2020-12-31" in found["weather from files"]()
    assert "8 member(s) and 16 day(s)" in found["weather forecasts from files"]()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('source = "gefs"', "needs bbox"),
        ('source = "gefs"\nforecasts = ["runs.nc"]', 'forecasts does not go with source = "gefs"'),
        ('source = "files"', "paths"),
        ('source = "era5"', "choose from files, gefs"),
    ],
)
def test_a_table_that_cannot_work_is_refused(tmp_path, table, message):
    with pytest.raises(ConfigError, match=message):
        load_region(write_config(tmp_path, "store", tables=f"[weather]\n{table}"))
