"""Re-cut a large cube that is stored as long series, for work that needs whole images."""

from pathlib import Path

import xarray as xr

MOST_VALUES = 64_000_000  # in the chunks that one image touches
IMAGES = 8


def by_images(record: xr.Dataset, folder: Path) -> xr.Dataset:
    """Go through a temporary Zarr store, since Dask's own rechunking would hold the whole cube."""
    first = next(iter(record.data_vars.values()))
    if not first.chunks or max(first.chunks[0]) * first[0].size <= MOST_VALUES:
        return record
    tiles = [max(sizes) for sizes in first.chunks]
    tiles[0] = -(-tiles[0] // IMAGES) * IMAGES
    path, encoding = folder / "staged.zarr", {"chunks": (IMAGES, *tiles[1:]), "compressors": None}
    record.chunk(dict(zip(first.dims, tiles, strict=True))).to_zarr(
        path, encoding=dict.fromkeys(record.data_vars, encoding), consolidated=False
    )
    chunks = dict.fromkeys(first.dims, -1) | {"time": IMAGES}
    staged: xr.Dataset = xr.open_zarr(path, chunks=chunks, consolidated=False)
    return staged
