"""What has been published: `runs.json` lists every run, and `latest.json` points to the newest."""

from datetime import date
from typing import TYPE_CHECKING

from pydantic import Field

from oceancast.config import Region
from oceancast.tasks.store import Document, Store, products
from oceancast.variables import Chain

if TYPE_CHECKING:
    import xarray as xr

FORECAST, ITEM, CHECKSUMS, RECEIPT = "forecast.nc", "item.json", "SHA256SUMS", "run.json"


class Release(Document):
    """One version of one run. As `run.json`, it is the last file written in the run's folder."""

    issued: date
    version: int
    fingerprint: str  # of its input, model and settings
    snapshot: str
    model: int

    @property
    def folder(self) -> str:
        return f"{self.issued}/v{self.version}"


class Index(Document):
    runs: list[Release] = Field(default_factory=list)  # by issue date, then version

    def newest(self, issued: date | None = None) -> Release | None:
        return next((run for run in reversed(self.runs) if issued in (None, run.issued)), None)

    def add(self, release: Release) -> None:
        if release not in self.runs:
            self.runs = sorted([*self.runs, release], key=lambda run: (run.issued, run.version))


class Latest(Document):
    """Keys are relative to this file."""

    issued: date
    version: int
    forecast: str
    item: str
    checksums: str
    simulated: bool


def product_folder(region: Region, chain: Chain) -> Store:
    return products(region) / chain.product


def read_index(region: Region, chain: Chain) -> Index:
    return product_folder(region, chain).load("runs.json", Index) or Index()


def read_latest(region: Region, chain: Chain) -> Latest | None:
    return product_folder(region, chain).load("latest.json", Latest)


def read_forecast(region: Region, chain: Chain, release: Release) -> "xr.Dataset":
    import xarray as xr

    key = f"{release.folder}/{FORECAST}"
    with product_folder(region, chain).reach(key) as (fs, path):
        content = fs.cat_file(path)
    return xr.load_dataset(content, engine="netcdf4", decode_timedelta=False)
