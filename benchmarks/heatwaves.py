"""Heatwave detection beside heatwave3, from file to events, and its growth with the grid.

python -m benchmarks.heatwaves PEERS/bin/python [--large]
"""

import sys
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
import xarray as xr

from benchmarks.rig import data, oceancast, timed
from oceancast.heatwaves import Detection
from oceancast.heatwaves.definition import Definition
from oceancast.heatwaves.detector import Detector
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
    """Return the CPU seconds from file to events, as the command goes, and those of reading."""
    started = time.process_time()
    sst = read_inputs([path])["sst"]
    read = time.process_time()
    Detection(Detector(sst, Definition((1983, 2012))))
    return time.process_time() - started, read - started


def compare(label: str, path: Path, folder: Path) -> None:
    """Take turns, so that both meet the same load."""
    theirs, own = [], []
    for _ in range(2):
        own += [ours(path) for _ in range(5)]
        theirs += [float(timed(sys.argv[1], "-c", PEER, path, folder / "peer").output.split()[-1])]
    (best, reading), peer = min(own), min(theirs)
    print(f"| {label} | {best:.2f} | {reading:.2f} | {peer:.2f} | {peer / best:.1f} |")


def scaling(sst: xr.DataArray, folder: Path) -> None:
    tile = da.from_array(sst.to_numpy())
    for rows in (1, 10) if "--large" in sys.argv else (1,):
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
        folder = Path(scratch)
        xr.load_dataset(source).astype("f4").drop_encoding().to_netcdf(folder / "plain.nc")
        print("| Tasmania | our CPU s | of that, reading | heatwave3's | ratio |")
        compare("packed and compressed", source, folder)
        compare("plain float32", folder / "plain.nc", folder)
        scaling(read_inputs([source])["sst"].sel(time=slice("1983", "2012")).astype("f4"), folder)
