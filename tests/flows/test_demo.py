"""The installed wheel's demo, and its products as consumers and browsers meet them."""

import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pystac.validation
import pytest
import xarray as xr

from oceancast.alerts.delivery.endpoints import endpoint_of
from oceancast.alerts.journal.journal import read_journal
from oceancast.config import load_region
from oceancast.config.alerting import Webhook
from oceancast.names import site_page
from support.conventions import assert_compliant
from support.docs import PAGES, ROOT, blocks
from support.seas import SECRET

SCHEMA = Path(__file__).with_name("schema.json")
PRODUCTS = ("sst", "chlorophyll")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Install the wheel alone, beside the dependencies that are here, and run it elsewhere."""
    folder = tmp_path_factory.mktemp("demo")
    python = [sys.executable, "-m"]
    subprocess.run(
        [*python, "build", "--no-isolation", "-o", folder, ROOT], check=True, capture_output=True
    )
    install = ["pip", "install", "--no-index", "--no-deps", "--target", folder / "site"]
    subprocess.run([*python, *install, *folder.glob("*.whl")], check=True, capture_output=True)
    path = f"{folder / 'site'}{os.pathsep}{os.environ['PYTHONPATH']}"
    result = subprocess.run(
        [*python, "oceancast", "demo"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    assert "Error" not in result.stderr
    return folder, result.stdout


@pytest.fixture
def products(demo):
    return demo[0] / "demo-store/products/demo"


def forecast_file(products, product):
    return (
        products
        / product
        / json.loads((products / product / "latest.json").read_text())["forecast"]
    )


def test_the_wheel_installs_one_name_and_it_is_what_ran(demo):
    site = demo[0] / "site"
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"oceancast", "bin"}
    assert list(site.rglob("rules.*.nbi"))


def test_it_ends_with_the_alert_and_the_bulletin(demo, products):
    assert "oceancast.heatwave.warning: SIMULATED. Simulated Bay: warning," in demo[1]
    assert demo[1].rstrip().endswith(str(products / "index.html"))


def test_every_output_says_simulated(products):
    for pattern in ("*.csv", "*.html", "*.xml", "*.nc", "item.json", "catalog.json", "feed.json"):
        assert all(b"SIMULATED" in path.read_bytes() for path in products.rglob(pattern))


@pytest.mark.parametrize("product", PRODUCTS)
def test_the_file_follows_cf_and_acdd(products, product, tmp_path):
    assert_compliant(forecast_file(products, product), tmp_path)


def test_the_schema_has_not_drifted(products):
    found = {}
    for product in PRODUCTS:
        file = xr.load_dataset(forecast_file(products, product), decode_cf=False)
        table = pd.read_csv(forecast_file(products, product).parent / "sites/simulated-bay.csv")
        found[product] = {
            "variables": {
                n: f"{v.dtype.kind} ({', '.join(v.dims)}) {v.attrs.get('units', '')}".strip()
                for n, v in file.variables.items()
            },
            "attributes": " ".join(sorted(file.attrs)),
            "site columns": " ".join(table),
        }
    if os.environ.get("OCEANCAST_ACCEPT_SCHEMA"):
        SCHEMA.write_text(json.dumps(found, indent=1, sort_keys=True) + "\n")
    assert found == json.loads(SCHEMA.read_text())


@pytest.mark.parametrize("product", PRODUCTS)
def test_checksums_cover_the_run(products, product):
    run = forecast_file(products, product).parent
    listed = dict(line.split("  ")[::-1] for line in (run / "SHA256SUMS").read_text().splitlines())
    files = [
        path
        for path in run.rglob("*")
        if path.is_file() and path.name not in ("SHA256SUMS", "run.json")
    ]
    assert listed == {
        str(p.relative_to(run)): hashlib.sha256(p.read_bytes()).hexdigest() for p in files
    }


def test_the_catalogue_is_valid_stac(products):
    catalogue = pystac.Catalog.from_file(products / "catalog.json")
    items = list(catalogue.get_items(recursive=True))
    assert len(items) == 2
    for entry in (catalogue, *catalogue.get_children(), *items):
        pystac.validation.validate_dict(entry.to_dict(), extensions=[])
    for item in items:
        assert item.properties["forecast:reference_datetime"].endswith("T00:00:00Z")
        assert all(Path(asset.get_absolute_href()).exists() for asset in item.assets.values())


def test_the_wheel_holds_all_that_the_bulletin_links_to(products):
    pages = list(products.rglob("*.html"))
    links = [
        page.parent / link
        for page in pages
        for link in re.findall(r'(?:href|src)="(?!data:)([^"?#]+)', page.read_text())
    ]
    assert products / site_page("Simulated Bay") in pages
    assert products / "bulletin/leaflet.js" in links
    assert [link for link in links if not link.exists()] == []


def test_the_manuals_python_runs(demo, receiver, monkeypatch):
    monkeypatch.chdir(demo[0])
    names = {}
    for page in PAGES:
        for block in blocks(page, "python"):
            exec(block, names)
    assert len(names["found"].events) > 0

    monkeypatch.setenv("URL", receiver.url)
    monkeypatch.setenv("SECRET", SECRET)
    event = read_journal(load_region(demo[0] / "demo-store/simulated-input/demo.toml")).events[1]
    with endpoint_of(Webhook(url_env="URL", secret_env="SECRET")).posting() as post:
        post(event)
    (headers, body), seen = receiver.requests[0], set()
    said = [names["receive"](body, headers, SECRET, seen) for _ in range(2)]
    assert said == [event.data.summary, None]
