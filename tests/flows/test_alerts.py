"""Whole cycles with every kind of alert, and with clients."""

import base64
import io
import json
import re
import zlib
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from oceancast.errors import ConfigError
from support.regions import files_under
from support.seas import HOOK, SITE, events, write_config

PENS = '[[sites]]\nname = "Zyxwv pens"\nlat = -40.6123\nlon = -149.5987\nclient = "qqfarms"\n'
RIVAL = '[[sites]]\nname = "Kjihg lease"\nlat = -40.9\nlon = -149.9\nclient = "rrfarms"\n'
SECRETS = ("zyxwv", "qqfarms", "-40.6123", "-149.5987", "your logger at 7.25")


def everything_in(folder):
    """Every byte and name, and what compressed files hold too."""
    for name, content in files_under(folder).items():
        yield name
        if name.endswith(".nc"):
            yield str(xr.load_dataset(content, engine="netcdf4").to_dict())
        elif name.endswith(".parquet"):
            yield pd.read_parquet(io.BytesIO(content)).to_csv()
        elif packed := re.fullmatch(b'document.currentScript.packed="(.*)"', content):
            content = zlib.decompress(base64.b64decode(packed[1]))  # noqa: PLW2901
        yield content.decode("latin-1")
    for cube in folder.glob("*/*.zarr"):
        yield str(xr.open_zarr(cube).coords.to_dataset().to_dict())


def found_in(folder, secrets):
    texts = [text.lower() for text in everything_in(folder)]
    assert len(texts) > 10
    return [secret for secret in secrets if any(secret in text for text in texts)]


def test_every_kind_tells_its_tables_numbers_and_a_client_stays_out_of_products(service, receiver):
    public = SITE + "limit_degc = [15, 16, 35]\ncold_limit_degc = 2\ncoral = true\nmmm_degc = 14\n"
    sea = xr.load_dataset(service.folder / "sea.nc").thetao.mean(["lat", "lon"])
    (sea[-400:] + 9).to_dataframe("temperature")["temperature"].to_csv(service.folder / "pens.csv")
    pens = PENS + 'limit_degc = 13.579\ndepth_m = 7.25\nlogger = "pens.csv"\n'
    write_config(service.folder, "store", tables=public + pens + RIVAL + HOOK)
    service.run()

    run = service.products / "sst/2025-02-10/v1"
    table, outlook = pd.read_csv(run / "sites/bay.csv"), pd.read_csv(run / "heatwave-outlook.csv")
    sent = {e["data"]["rule"]: e["data"] for e in events(receiver) if e["subject"] == "Bay"}
    assert set(sent) == {"heatwave", "limit", "coral"}
    for alert in sent.values():
        assert alert["peak_degc"] == pytest.approx(table.sst.max(), abs=0.006)
        assert alert["probability"] in outlook[outlook.rule == alert["rule"]].probability.values
    assert sent["coral"]["dhw"] == pytest.approx(outlook.dhw.max(), abs=0.006)
    product = xr.load_dataset(run / "forecast.nc")
    assert product.limit_degc.values.tolist() == [15, 16, 35, 2]
    columns = ["limit_1", "limit_2", "limit_3", "cold_limit_1"]
    chances = table[[f"{column}_probability" for column in columns]]
    np.testing.assert_allclose(product.limit_probability, chances, atol=1e-6)
    assert chances.iloc[0].tolist() == [1, 1, 0, 0]
    assert (product.dhw_p90 >= product.dhw).sum() == product.sst.count()

    own = service.store / "clients/qqfarms/bay"
    assert found_in(service.products, [*SECRETS, "kjihg", "rrfarms"]) == []
    assert found_in(service.store / "clients/rrfarms/bay", [*SECRETS, "kjihg"]) == ["kjihg"]
    assert xr.load_dataset(run / "trajectories.nc").site.values.tolist() == ["Bay"]
    assert not any(b"Zyxwv" in body for _, body in receiver.requests)
    assert found_in(own, [*SECRETS, "kjihg", '"bay: ']) == list(SECRETS)
    status = json.loads((own / "status.json").read_text())
    assert {alert["site"] for alert in status["alerts"]} == {"Zyxwv pens"}
    assert (own / status["chains"]["physics"]["forecast"]).exists()
    assert (own / "index.html").exists()


@pytest.fixture
def table(service):
    """Three series that are too short to train on, and so quick to run."""
    sea = (
        xr.load_dataset(service.folder / "sea.nc")
        .thetao[-200:]
        .stack(at=["lat", "lon"])
        .dropna("at")[:, :3]
    )
    names = {"site": ["Open buoy", "Zyxwv pens", "Unused buoy"]}
    rows = xr.DataArray(sea.values, {"time": sea.time.values} | names).to_dataframe("thetao")

    def configure(tables, only=None):
        (rows.query("site == @only") if only else rows).to_csv(service.folder / "sea.csv")
        text = write_config(service.folder, "table", tables=tables).read_text()
        service.config.write_text(text.replace("sea.nc", "sea.csv"))
        return service.folder / "table/products/bay"

    return configure


@pytest.mark.parametrize("all_private", [False, True])
def test_a_clients_series_in_a_table_stays_out_of_products(service, table, all_private):
    configure = partial(table, only="Zyxwv pens" if all_private else None)
    public = "" if all_private else '[[sites]]\nname = "Open buoy"\n'
    products = configure(
        public + '[[sites]]\nname = "Zyxwv pens"\nclient = "qqfarms"\nlimit_degc = 9'
    )
    service.run("2025-02-09")
    service.run()
    assert found_in(products, SECRETS[:2]) == []
    assert found_in(service.folder / "table/clients", ["zyxwv", "open buoy", "unused buoy"]) == [
        "zyxwv"
    ]
    names = xr.load_dataset(products / "sst/2025-02-10/v1/forecast.nc").site.values.tolist()
    assert sorted(names) == ([] if all_private else ["Open buoy", "Unused buoy"])
    if all_private:
        near = '[[sites]]\nname = "Near"\nlimit_degc = 9\n'
        configure('[[sites]]\nname = "Zyxwv pens"\nclient = "qqfarms"\n' + near)
        with pytest.raises(ConfigError, match="would show the readings"):
            service.run()
        assert found_in(products, ["near: "]) == []
