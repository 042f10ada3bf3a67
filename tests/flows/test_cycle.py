"""Whole cycles, on a real Prefect server."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import standardwebhooks
import xarray as xr

from oceancast.errors import ConfigError, InputError, OceancastError, SourceError, StoreError
from oceancast.operations.housekeeping import clean_up
from oceancast.products.status import read_status
from oceancast.storage import store as storage
from oceancast.storage.registry import read_registry, roll_back
from oceancast.variables import PHYSICS
from support.commands import said
from support.regions import archive, files_under
from support.seas import HOOK, SECRET, SITE, events, write_config


def latest(service):
    return json.loads((service.products / "sst/latest.json").read_text())


def forecast(service):
    return xr.load_dataset(service.products / "sst" / latest(service)["forecast"])


def at_bay(receiver):
    return [
        e["type"].rpartition(".")[2] for e in events(receiver, "heatwave") if e["subject"] == "Bay"
    ]


def edit_input(service, change):
    sea = xr.load_dataset(service.folder / "sea.nc")
    change(sea)
    sea.to_netcdf(service.folder / "sea.nc")


def test_a_heatwave_is_published_and_alerted_once(service, receiver):
    service.run()
    assert latest(service)["issued"] == "2025-02-10"
    assert float(forecast(service).heatwave_probability[0].min()) > 0.9
    assert at_bay(receiver) == ["warning"]
    assert len(events(receiver, "forecast.published")) == 1
    for headers, body in receiver.requests:
        assert standardwebhooks.Webhook(SECRET).verify(body, headers)["id"] == headers["webhook-id"]
    feed = json.loads((service.products / "alerts/feed.json").read_text())["events"]
    assert feed[-len(receiver.requests) :] == events(receiver)

    before, sent = files_under(service.store), len(receiver.requests)
    assert not any(receiver.url.encode() in c or SECRET.encode() in c for c in before.values())
    assert not any(
        str(service.folder).encode() in c for c in files_under(service.products).values()
    )
    service.run()
    assert files_under(service.store) == before
    assert len(receiver.requests) == sent


def test_a_webhook_added_in_mid_heatwave_hears_of_it_once(service, receiver):
    write_config(service.folder, "store", tables=SITE)
    service.run()
    write_config(service.folder, "store", tables=SITE + HOOK + 'sites = ["Bay"]')
    service.run()
    assert [event["subject"] for event in events(receiver)] == ["Bay"]
    write_config(service.folder, "store")
    for _ in range(2):
        service.run()
    assert [event["subject"] for event in events(receiver)] == ["Bay", "region"]


def test_a_secret_may_be_a_prefect_block(service, receiver, monkeypatch):
    from prefect.blocks.system import Secret

    monkeypatch.delenv("HOOK_SECRET")
    Secret(value=SECRET).save("hook-secret")
    service.run()
    Secret.delete("hook-secret")
    headers, body = receiver.requests[0]
    assert standardwebhooks.Webhook(SECRET).verify(body, headers)


def test_an_earlier_date_moves_neither_latest_nor_alerts(service, receiver):
    from oceancast.flows.cycle import backfill

    service.run()
    sent, status = len(receiver.requests), (service.products / "status.json").read_bytes()
    service.run("2024-12-01")
    backfill(service.config, date(2024, 12, 2), date(2024, 12, 3))
    assert (service.products / "sst/2024-12-01/v1/forecast.nc").exists()
    assert (service.products / "sst/2024-12-03/v1/forecast.nc").exists()
    assert latest(service)["issued"] == "2025-02-10"
    assert (len(receiver.requests), (service.products / "status.json").read_bytes()) == (
        sent,
        status,
    )


def test_later_data_changes_no_forecast(service, trained):
    def warm(sea):
        sea.thetao.loc["2024-11-02":] += 1

    edit_input(service, warm)
    write_config(service.folder, "store", tables="")
    shutil.rmtree(service.store)
    service.run("2024-11-01")
    xr.testing.assert_equal(forecast(service), forecast(trained))


def test_revised_input_gives_a_new_version_and_withdraws_the_alert(service, receiver):
    def cool(sea):
        sea.thetao[-25:] -= 4 * np.linspace(0, 1.3, 25).clip(max=1)[:, None, None]

    service.run()
    first = files_under(service.products / "sst/2025-02-10/v1")
    edit_input(service, cool)
    service.run()
    assert latest(service)["version"] == 2
    assert files_under(service.products / "sst/2025-02-10/v1") == first
    assert at_bay(receiver) == ["warning", "withdrawn"]


def test_new_sites_a_new_baseline_and_a_restore_resend_nothing(service, receiver):
    service.run()
    other = SITE.replace("Bay", "Reef").replace("-40.75", "-40.6")
    write_config(service.folder, "store", baseline="[2019, 2022]", tables=SITE + other + HOOK)
    service.run()
    assert forecast(service).attrs["heatwave_baseline"] == "2019-2022"
    assert (service.products / "sst/2025-02-10/v2/sites/reef.csv").exists()
    assert at_bay(receiver).count("warning") == 1

    sent = len(receiver.requests)
    shutil.copytree(service.store, service.folder / "restored", copy_function=shutil.copyfile)
    shutil.rmtree(service.store)
    write_config(service.folder, "restored", baseline="[2019, 2022]", tables=SITE + other + HOOK)
    service.run()
    assert len(receiver.requests) == sent

    write_config(service.folder, "restored", baseline="[2019, 2022]", tables=other + HOOK)
    service.run()
    assert at_bay(receiver)[-1] == "withdrawn"


def test_a_new_box_gets_its_own_archive_and_model(service, receiver):
    service.run()
    write_config(service.folder, "store", top="bbox = [-149.9, -40.9, -149.6, -40.6]")
    service.run()
    assert forecast(service).sst.shape == (45, 3, 3)
    assert at_bay(receiver).count("warning") == 1


def test_old_input_sends_one_notice_and_no_heatwave_alert(service, receiver):
    from oceancast.flows.upkeep import watchdog

    service.run(None)
    with pytest.raises(OceancastError, match="input is overdue"):
        watchdog(service.config)
    assert (len(events(receiver, "input.stale")), at_bay(receiver)) == (1, [])


def test_a_cycle_that_never_started_is_noticed_and_a_good_one_beats(service, receiver):
    from prefect.blocks.system import Secret

    Secret(value=receiver.url).save("beat-url")
    write_config(service.folder, "store", tables='[operations]\nheartbeat_url_env = "BEAT_URL"')
    service.run()
    Secret.delete("beat-url")
    assert [body for _, body in receiver.requests] == [b""]
    status = read_status(service.region, datetime.now(UTC))
    assert status.ok
    later = read_status(service.region, datetime.now(UTC) + timedelta(days=2))
    assert later.problems == [f"No physics cycle has run since {status.checked}."]


def test_a_provider_outage_fails_the_flow_after_it_has_forecast(service, monkeypatch):
    def down(*_):
        raise SourceError("The service may be down.")

    monkeypatch.setattr("oceancast.ingest.updating.update", down)
    with pytest.raises(SourceError):
        service.run()
    assert latest(service)["issued"] == "2025-02-10"
    assert not read_status(service.region, datetime.now(UTC)).ok


def test_a_far_site_leaves_the_products_as_they_were(service):
    before = files_under(service.products / "sst")
    write_config(service.folder, "store", tables=SITE.replace("-40.75", "-10"))
    with pytest.raises(ConfigError, match="km from the nearest sea cell"):
        service.run("2024-11-01")
    assert files_under(service.products / "sst") == before


def test_a_cycle_that_cannot_read_its_input_says_so(service, receiver):
    (service.folder / "sea.nc").write_text("<html>Sign in</html>")
    service.run(None)
    status = json.loads((service.products / "status.json").read_text())
    assert not status["ok"]
    assert "cannot be read" in " ".join(status["problems"])
    assert len(events(receiver, "input.stale")) == 1


def test_a_forecast_that_fails_its_suite_is_not_published(service, monkeypatch):
    monkeypatch.setattr("oceancast.models.prediction._in_units", lambda x, *_: x + 273)
    with pytest.raises(InputError, match="above the physical range"):
        service.run()
    assert latest(service)["issued"] == "2024-11-01"


def test_failed_training_leaves_the_last_good_model(service, monkeypatch):
    def reprocess(sea):
        sea["thetao"] += 0.01

    edit_input(service, reprocess)
    monkeypatch.setattr("oceancast.model_store.model.train", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        service.run(fine_tune=True)
    assert forecast(service).attrs["model_version"] == 1

    monkeypatch.undo()
    service.run(fine_tune=True)
    service.run()
    assert forecast(service).attrs["model_version"] == 2


@pytest.mark.parametrize(
    "key", ["forecast.nc", "run.json", "latest.json", "journal.json", "feed.json"]
)
def test_a_full_disk_at_any_write_is_mended_by_the_next_run(service, receiver, monkeypatch, key):
    staged = storage._staged

    def full(files):
        if key in (path.name for path in files):
            raise OSError(28, "No space left on device")
        return staged(files)

    with monkeypatch.context() as patch:
        patch.setattr(storage, "_staged", full)
        with pytest.raises(StoreError, match="No space left"):
            service.run()
    assert forecast(service).sst.count()

    service.run()
    assert (latest(service)["issued"], latest(service)["version"]) == ("2025-02-10", 1)
    assert at_bay(receiver) == ["warning"]


def test_two_runs_at_once_publish_and_alert_once(service, receiver):
    with ThreadPoolExecutor() as pool:
        for run in [pool.submit(copy_context().run, service.run) for _ in range(2)]:
            run.result()
    assert latest(service)["version"] == 1
    assert at_bay(receiver) == ["warning"]


def test_a_model_is_tried_promoted_verified_and_rolled_back(service):
    def statuses():
        return [version.status for version in read_registry(service.region, PHYSICS).versions]

    service.run("2024-11-08", fine_tune=True)
    service.run("2025-01-06", fine_tune=True)
    assert statuses() == ["accepted", "on trial"]
    service.run("2025-01-07", fine_tune=True)
    assert statuses() == ["accepted", "accepted"]
    assert read_registry(service.region, PHYSICS).versions[1].trial.starts == 60

    service.run("2025-01-07")
    assert (latest(service)["version"], forecast(service).attrs["model_version"]) == (1, 1)
    service.run("2025-01-08")
    assert forecast(service).attrs["model_version"] == 2

    board = json.loads((service.products / "sst/scoreboard.json").read_text())["replays"]["leads"][
        "7"
    ]
    first = xr.load_dataset(service.products / "sst/2024-11-01/v1/forecast.nc").sst
    second = xr.load_dataset(service.products / "sst/2024-11-08/v1/forecast.nc").sst
    errors = xr.concat(
        [first[6], second[6]], "time", coords="different", compat="equals"
    ) - xr.load_dataset(service.folder / "sea.nc").thetao.reindex(
        lat=first.lat, lon=first.lon, method="nearest"
    )
    assert board["scores"]["rmse"] == pytest.approx(float(np.sqrt((errors**2).mean())), rel=1e-4)

    assert roll_back(service.region, PHYSICS).number == 1
    service.run("2025-01-09")
    assert forecast(service).attrs["model_version"] == 1


def test_a_worse_model_is_rejected(service, monkeypatch):
    from dataclasses import replace

    from oceancast.model_store import trial

    train = trial.train_model

    def biased(*arguments):
        model, trial_round = train(*arguments)
        weights = model.forecaster.climatology.weights.copy()
        weights[0, 0] += 5
        climatology = replace(model.forecaster.climatology, weights=weights)
        forecaster = replace(model.forecaster, climatology=climatology)
        return replace(model, forecaster=forecaster), trial_round

    monkeypatch.setattr(trial, "train_model", biased)
    service.run("2024-11-08", fine_tune=True)
    service.run("2025-01-07", fine_tune=True)
    registry = read_registry(service.region, PHYSICS)
    assert [version.status for version in registry.versions] == ["accepted", "rejected"]
    assert registry.versions[1].trial.worse
    assert registry.serving().rmse["blend"][0] < 0.5


def test_housekeeping_spares_what_kept_products_cite(service):
    def revise(sea):
        sea.thetao[-1] += 0.1

    write_config(service.folder, "store", tables="[operations]\nkeep_products_days = 30")
    service.run()
    cited = forecast(service).attrs["archive_snapshot"]
    for _ in range(2):
        edit_input(service, revise)
        service.run()
    clean_up(service.region, PHYSICS, datetime.now(UTC) + timedelta(days=30))

    assert not (service.products / "sst/2024-11-01").exists()
    assert "2024-11-01" not in (service.products / "sst/collection.json").read_text()
    kept = archive(service.region)
    assert kept.read(cited, ["thetao"], kept.steps(cited, None)).thetao[-1].count()
    service.run("2025-02-09")


def test_a_short_record_gets_the_baselines_and_says_so(service, receiver):
    xr.load_dataset(service.folder / "sea.nc").isel(time=slice(-400, None)).to_netcdf(
        service.folder / "sea.nc"
    )
    shutil.rmtree(service.store)
    write_config(service.folder, "store", tables=SITE + "limit_degc = 15\n" + HOOK)
    service.run("2025-02-09")
    service.run()
    (warning,), (blind,) = events(receiver, "heatwave"), events(receiver, "input.stale")
    assert warning["data"]["headline"] == "Bay: warning, water has reached 15 °C"
    assert "nan" not in warning["data"]["summary"]
    assert blind["data"]["headline"] == "Bay: heatwaves cannot be judged"
    outlook = pd.read_csv(service.products / "sst/2025-02-10/v1/heatwave-outlook.csv")
    assert outlook.set_index("rule").probability.isna().to_dict() == {
        "heatwave": True,
        "limit": False,
    }

    product = forecast(service)
    assert "too short to train" in product.attrs["comment"]
    assert "No heatwave is judged" in product.attrs["comment"]
    assert "gru-ekan" not in product.model_name


def test_the_commands_on_a_store(service, receiver):
    service.run()
    assert "Bay: warning, " in said("status", service.config)
    assert "serving" in said("models", "list", service.config)
    with pytest.raises(OceancastError, match="no earlier"):
        said("models", "rollback", service.config)
    assert "FAIL" not in said("doctor", service.config)
    assert "Bay: " in said("alerts", "preview", service.config)
    said("alerts", "test", service.config)
    assert events(receiver)[-1]["type"] == "oceancast.webhook.test"

    listed = said("alerts", "list", service.config).splitlines()
    said("alerts", "withdraw", service.config, next(x for x in listed if "Bay" in x).split()[0])
    service.run()
    assert at_bay(receiver) == ["warning", "withdrawn"]
