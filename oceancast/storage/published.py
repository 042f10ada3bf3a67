"""What has been published: `runs.json` lists every run, and `latest.json` points to the newest."""

from datetime import date

import xarray as xr
from pydantic import Field

from oceancast.config import Region
from oceancast.storage.runs import Mode, Run
from oceancast.storage.store import Document, Store, products
from oceancast.variables import Chain

FORECAST, ITEM, CHECKSUMS, RECEIPT = "forecast.nc", "item.json", "SHA256SUMS", "run.json"
CUBE, SITES, FILLED = "forecasts.zarr", "sites.parquet", "filled.nc"  # over all of a chain's runs


class Release(Document):
    """One version of one run. As `run.json`, it is the last file written in the run's folder."""

    issued: date
    version: int
    fingerprint: str  # of its input, model and settings
    snapshot: str
    model: int
    mode: Mode | None = None  # release 0.1.0 did not record it

    @property
    def folder(self) -> str:
        return f"{self.issued}/v{self.version}"


class Index(Document):
    runs: list[Release] = Field(default_factory=list)  # by issue date, then version

    def newest(self, issued: date | None = None) -> Release | None:
        return next((run for run in reversed(self.runs) if issued in (None, run.issued)), None)

    def add(self, release: Release) -> None:
        others = [run for run in self.runs if run.folder != release.folder]
        self.runs = sorted([*others, release], key=lambda run: (run.issued, run.version))


class Latest(Document):
    """Keys are relative to this file."""

    issued: date
    version: int
    forecast: str
    item: str
    checksums: str
    simulated: bool
    mode: Mode | None = None


def product_folder(region: Region, chain: Chain) -> Store:
    return products(region) / chain.product


def read_index(region: Region, chain: Chain) -> Index:
    return product_folder(region, chain).load("runs.json", Index) or Index()


def read_latest(region: Region, chain: Chain) -> Latest | None:
    return product_folder(region, chain).load("latest.json", Latest)


def is_uploaded(region: Region, chain: Chain, release: Release) -> bool:
    return product_folder(region, chain).exists(f"{release.folder}/{RECEIPT}")


def is_published(run: Run, release: Release) -> bool:
    is_listed = release in read_index(run.region, run.chain).runs
    return is_listed and is_uploaded(run.region, run.chain, release)


def read_forecast(
    region: Region, chain: Chain, release: Release, names: list[str] | None = None
) -> xr.Dataset | None:
    """Return a published forecast, or only some `names`. None if its folder has been deleted."""
    content = product_folder(region, chain).read(f"{release.folder}/{FORECAST}")
    if content is None:
        return None
    with xr.open_dataset(content, engine="netcdf4", decode_timedelta=False) as forecast:
        return (
            forecast[[name for name in names if name in forecast]] if names else forecast
        ).load()
