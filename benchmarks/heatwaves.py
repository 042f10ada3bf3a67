"""Heatwave detection beside heatwave3, from file to events, and its growth with the grid.

python -m benchmarks.heatwaves PEERS/bin/python
"""

import sys
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
import xarray as xr

from benchmarks.rig import data, oceancast, timed
from oceancast.heatwaves import detect
from oceancast.readers import read_inputs

PEER = """
import sys, time, heatwave3
started = time.process_time()
heatwave3.detect3(
    sys.argv[1], sys.argv[2], ("1983-01-01", "2012-12-31"), var_name="sst", category=True,
    n_threads=1, compression=0, quiet=True,
)
print(time.process_time() - started)
"""


def ours(path: Path) -> tuple[float, float]:
    """Return the CPU seconds from file to events, and those of reading the file."""
    started = time.process_time()
    sst = read_inputs([path])["sst"]
    read = time.process_time()
    detect(sst, (1983, 2012))
    return time.process_time() - started, read - started


def scaling(sst: xr.DataArray, folder: Path) -> None:
    tile = da.from_array(sst.to_numpy())
    for rows in (1, 10):
        values = da.tile(tile, (1, rows, 10))
        axes = {"time": sst.time, "lat": np.arange(32 * rows) / 12, "lon": np.arange(320) / 12}
        xr.DataArray(values, axes, name="sst").to_zarr(
            folder / "in.zarr", mode="w", consolidated=False
        )
        options = ["--var", "sst", "--baseline", "1983-2012", "--events", folder / "events.csv"]
        cost = oceancast("heatwaves", folder / "in.zarr", *options)
        print(f"{values[0].size:,} cells, Zarr to CSV: {cost}, {cost.cpu_seconds:.1f} CPU s")


if __name__ == "__main__":
    source = data("physics/tasmania_oisst.nc")
    with tempfile.TemporaryDirectory() as scratch:
        theirs = min(
            float(timed(sys.argv[1], "-c", PEER, source, f"{scratch}/peer").output.split()[-1])
            for _ in range(3)
        )
        best, reading = min(ours(source) for _ in range(6))
        print(f"Tasmania: {best:.2f} CPU s against {theirs:.2f}: {theirs / best:.1f}x")
        print(f"Of that, reading the file: {reading:.2f} CPU s")
        scaling(
            read_inputs([source])["sst"].sel(time=slice("1983", "2012")).astype("f4"), Path(scratch)
        )
