"""Write a forecast's fields for the map: every lead as data, and a few leads as pictures."""

import math
from pathlib import Path

import numpy as np
import xarray as xr

from oceancast.arrays import Doubles
from oceancast.products.bulletin.layers import layers_of
from oceancast.products.bulletin.packing import pack
from oceancast.products.bulletin.panel import Grid, Layer, Picture, Place
from oceancast.products.bulletin.pictures import Painter
from oceancast.products.bulletin.quantity import Quantity, within_tenths
from oceancast.steps import Step, times_of

PICTURED_LEADS = {Step.DAY: (1, 7, 30), Step.MONTH: (1, 3, 6)}
MOST_VALUES = 2_000_000  # of one field, which then takes a phone up to 2 MB
MISSING = np.iinfo(np.int16).min


def draw_maps(
    product: xr.Dataset, sites: list[Place], quantity: Quantity, files: Path, label: str
) -> tuple[Grid | None, list[Picture]]:
    """Write `maps/` in a run's local folder. Each picture carries `label`, such as SIMULATED."""
    if "lat" not in product.dims or min(product.sizes["lat"], product.sizes["lon"]) < 2:
        return None, []
    block = math.ceil(math.sqrt(product[quantity.chain.published_as].size / MOST_VALUES))
    # One cell stands for its block, so that every number on the map is one of the file's.
    shown = product.isel(dict.fromkeys(("lat", "lon"), slice((block - 1) // 2, None, block)))
    lat, lon = (shown[axis].to_numpy().astype(float).round(4).tolist() for axis in ("lat", "lon"))
    grid = Grid(lat=lat, lon=lon, block=block, layers=layers_of(shown, quantity))
    painter, pictures = Painter(grid, sites), []
    (files / "maps").mkdir()
    for layer in grid.layers:
        counts = _counts(shown[layer.name], layer, quantity)
        (files / f"maps/{layer.name}.js").write_bytes(_packed(counts))
        for lead in PICTURED_LEADS[quantity.chain.step] if layer.scale else ():
            picture = _picture(shown, layer, lead, quantity)
            values = counts[lead - 1] * layer.resolution
            image = painter.paint(10**values if layer.log else values, layer, picture, label)
            image.save(files / picture.file, compress_level=3)
            pictures.append(picture)
    return grid, pictures


def _picture(product: xr.Dataset, layer: Layer, lead: int, quantity: Quantity) -> Picture:
    caption = f"{quantity.dated(times_of(product)[lead - 1])}, {quantity.chain.step} {lead}"
    if product["no_better_than_climatology"][lead - 1]:
        caption += ": no better than normal"
    return Picture(file=f"maps/{layer.name}-{lead}.png", title=layer.title, caption=caption)


def _counts(field: xr.DataArray, layer: Layer, quantity: Quantity) -> Doubles:
    """Return a field over (lead, lat, lon), in whole steps of the layer's resolution."""
    values = field.transpose(..., "lat", "lon").to_numpy().astype(np.float64)
    if layer.units == "%":
        values *= 100
    elif layer.log and layer.name != f"{quantity.chain.published_as}_anomaly":
        values = np.log10(values)
    counts: Doubles = np.rint(values / layer.resolution)
    if layer.units == "°C":
        counts = within_tenths(values, layer.resolution)
    return counts.reshape(-1, *counts.shape[-2:])


def _packed(counts: Doubles) -> bytes:
    """Each lead is stored as its change from the one before, which compresses far better."""
    whole = np.where(np.isfinite(counts), counts, MISSING).astype("<i2")
    whole[1:] -= whole[:-1].copy()
    return pack(whole.tobytes())
