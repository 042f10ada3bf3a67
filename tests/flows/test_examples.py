"""The example configs, on real data, through the command line, to a folder and to S3."""

import json
import re
from pathlib import Path

import fsspec
import pytest
import standardwebhooks
import xarray as xr

from support.conventions import assert_compliant
from support.seas import SECRET, events

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, folder, store, data):
    """The example as it is kept, but trained briefly."""
    text = (EXAMPLES / f"{name}.toml").read_text().replace('"./store"', json.dumps(store))
    (folder / "data").symlink_to(data)
    (folder / "region.toml").write_text(re.sub("(?m)^paths", 'effort = "quick"\npaths', text))
    return folder / "region.toml"


def latest(store, name, product):
    folder = f"{store}/products/{name}/{product}"
    with fsspec.open(f"{folder}/latest.json") as file:
        pointer = json.load(file)
    with fsspec.open(f"{folder}/{pointer['forecast']}") as file:
        return pointer["issued"], xr.load_dataset(file.read(), engine="netcdf4")


@pytest.mark.parametrize(
    ("name", "on_s3", "product", "issued", "shape"),
    [
        ("oman", True, "chlorophyll", "2025-09-01", (10, 252, 204)),
        ("gulf-of-mexico", False, "chlorophyll", "2022-07-01", (10, 53, 131)),
        ("nw-atlantic", False, "sst", "2018-12-25", (45, 6)),
    ],
)
def test_an_example_publishes(
    name, on_s3, product, issued, shape, data, tmp_path, bucket, oceancast, prefect_server
):
    store = bucket if on_s3 else str(tmp_path / "store")
    result = oceancast("run", example(name, tmp_path, store, data), env=prefect_server)
    assert "held-out RMSE" in result.stdout
    found, forecast = latest(store, name, product)
    assert (found, forecast["sst" if product == "sst" else "chlor_a"].shape) == (issued, shape)
    rmse = dict(zip(forecast.model_name.values, forecast.skill_rmse[0].values, strict=True))
    for file in tmp_path.glob("store/**/forecast.nc"):
        assert_compliant(file, tmp_path)
    assert rmse["blend"] < rmse["damped"] < rmse["climatology"]


def test_the_tasman_heatwave_is_alerted_once(
    data, tmp_path, bucket, receiver, oceancast, prefect_server
):
    run = ("run", example("tasmania", tmp_path, bucket, data), "--as-of", "2016-02-01")
    env = prefect_server | {"FARM_WEBHOOK_URL": receiver.url, "FARM_WEBHOOK_SECRET": SECRET}
    first = oceancast(*run, env=env)
    assert receiver.url not in first.stdout + first.stderr
    assert latest(bucket, "tasmania", "sst")[0] == "2016-02-01"
    (warning,) = events(receiver, "heatwave.warning")
    assert (warning["data"]["site"], warning["data"]["category"]) == ("Maria Island", "Strong")
    assert "7 km away" in warning["data"]["summary"]
    for headers, body in receiver.requests:
        standardwebhooks.Webhook(SECRET).verify(body, headers)

    def stamps():
        listing = fsspec.filesystem("s3", use_listings_cache=False).find(
            f"{bucket}/products", detail=True
        )
        return {key: about["LastModified"] for key, about in listing.items()}

    before, sent = stamps(), len(receiver.requests)
    oceancast(*run, env=env)
    assert (stamps(), len(receiver.requests)) == (before, sent)
