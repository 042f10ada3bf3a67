"""A static STAC catalogue, with relative links only, so it stays valid wherever it is served."""

import json
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import pystac
import xarray as xr

from oceancast.config import Region
from oceancast.products.labels import title
from oceancast.storage.published import (
    CUBE,
    FILLED,
    FORECAST,
    ITEM,
    SITES,
    Index,
    Release,
    product_folder,
)
from oceancast.storage.store import Store, products
from oceancast.variables import Chain

FORECAST_EXTENSION = "https://stac-extensions.github.io/forecast/v0.2.0/schema.json"
CATALOGUE, COLLECTION = "catalog.json", "collection.json"
MEDIA_TYPES = {
    ".nc": "application/x-netcdf",
    ".csv": "text/csv",
    ".png": "image/png",
    ".parquet": "application/vnd.apache.parquet",
    ".zarr": "application/vnd.zarr; version=3",
}
HISTORY = {
    CUBE: "All past forecasts, over (forecast_reference_time, lead, place)",
    SITES: "All past forecasts at the sites, as a folder of Parquet files",
    FILLED: "The gap-filled record, with its flags and errors",
}
WHOLE_EARTH = [-180.0, -90.0, 180.0, 90.0]


def write_item(
    region: Region, chain: Chain, release: Release, product: xr.Dataset, files: Path
) -> None:
    """Describe the files in a run's local folder."""
    box = _box(product)
    item = pystac.Item(
        id=product.attrs["id"],
        geometry=_outline(box) if box else None,
        bbox=box,
        datetime=None,
        start_datetime=datetime.fromisoformat(product.attrs["time_coverage_start"]),
        end_datetime=_midnight(chain.step.shift(release.issued, product.sizes["time"] + 1)),
        properties={
            "title": product.attrs["title"],
            "forecast:reference_datetime": f"{release.issued}T00:00:00Z",
            "forecast:horizon": f"P1{chain.step.letter}",
            "forecast:duration": f"P{product.sizes['time']}{chain.step.letter}",
        },
        stac_extensions=[FORECAST_EXTENSION],
        collection=f"{region.name}-{chain.product}",
    )
    for path in sorted(path for path in files.rglob("*") if path.suffix in MEDIA_TYPES):
        name = path.relative_to(files).as_posix()
        roles = ["overview" if path.suffix == ".png" else "data"]
        asset = pystac.Asset(f"./{name}", media_type=MEDIA_TYPES[path.suffix], roles=roles)
        item.add_asset("forecast" if name == FORECAST else name, asset)
    up = f"../../{COLLECTION}"
    links = [("root", f"../../../{CATALOGUE}"), ("parent", up), ("collection", up)]
    (files / ITEM).write_bytes(_linked(item, links))


def write_catalogue(region: Region, chain: Chain, index: Index) -> None:
    """List the newest version of each run."""
    folder = product_folder(region, chain)
    runs = {release.issued: release for release in index.runs}
    newest = json.loads(folder.read(f"{index.runs[-1].folder}/{ITEM}") or "{}")
    period: list[datetime | None] = [_midnight(min(runs)), None]
    collection = pystac.Collection(
        id=f"{region.name}-{chain.product}",
        description=title(region, chain),
        extent=pystac.Extent(
            pystac.SpatialExtent([newest.get("bbox") or WHOLE_EARTH]),
            pystac.TemporalExtent([period]),
        ),
        license="other",
        assets=history_assets(folder),
    )
    links = [("root", f"../{CATALOGUE}"), ("parent", f"../{CATALOGUE}")]
    links += [("item", f"./{release.folder}/{ITEM}") for release in runs.values()]
    folder.write(COLLECTION, _linked(collection, links))

    label = "SIMULATED forecasts" if region.simulated else "Forecasts"
    catalogue = pystac.Catalog(id=region.name, description=f"{label} for {region.name}")
    links = [("root", f"./{CATALOGUE}")]
    links += [
        ("child", f"./{name}/{COLLECTION}")
        for name in products(region).names()
        if "." not in name and products(region).exists(f"{name}/{COLLECTION}")
    ]
    products(region).write(CATALOGUE, _linked(catalogue, links))


def history_assets(folder: Store) -> dict[str, pystac.Asset]:
    """Describe those datasets over all of a chain's runs that are there."""
    return {
        Path(name).stem: pystac.Asset(
            f"./{name}", about, media_type=MEDIA_TYPES[Path(name).suffix], roles=["data"]
        )
        for name, about in HISTORY.items()
        if folder.exists(f"{name}/zarr.json" if name == CUBE else name)
    }


def _linked(entry: pystac.STACObject, links: list[tuple[str, str]]) -> bytes:
    """pystac would resolve each link against the store, so they are added as plain data."""
    entry.clear_links()
    listed = [{"rel": rel, "href": href, "type": "application/json"} for rel, href in links]
    return json.dumps(entry.to_dict(transform_hrefs=False) | {"links": listed}, indent=1).encode()


def _midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=UTC)


def _box(product: xr.Dataset) -> list[float] | None:
    """West, south, east, north. West exceeds east across the dateline, as in GeoJSON."""
    if "lat" not in product.coords or not product["lat"].count():
        return None
    west, east = float(product.lon.min()), float(product.lon.max())
    west, east = (lon - 360 if lon > 180 else lon for lon in (west, east))
    return [west, float(product.lat.min()), east, float(product.lat.max())]


def _outline(box: list[float]) -> dict[str, Any]:
    west, south, east, north = box
    spans = [(west, east)] if west <= east else [(west, 180.0), (-180.0, east)]
    rings = [[[(w, south), (e, south), (e, north), (w, north), (w, south)]] for w, e in spans]
    return {"type": "MultiPolygon", "coordinates": rings}
