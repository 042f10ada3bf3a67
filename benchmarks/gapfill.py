"""Our DINEOF beside pydineof, which is GPL and so runs in an environment of its own.

python -m benchmarks.gapfill PEERS/bin/python
"""

import sys
import tempfile
import time
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import xarray as xr

from benchmarks import cubes
from benchmarks.rig import data, oceancast, timed
from oceancast.gapfill import Settings, fill

PEER = """
import sys, time, numpy, pydineof, xarray
given = xarray.load_dataset(sys.argv[1]).chlor_a
numbered = given.assign_coords(time=numpy.arange(len(given), dtype=float))
started = time.process_time()
filled = pydineof.run_2D(
    numbered, given.notnull().any("time"), nev=30, ncv=36, alpha=float(sys.argv[2]), numit=3, seed=0
)
print(time.process_time() - started)
numpy.save(sys.argv[3], filled.transpose(*given.dims).values)
"""
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def misses(filled: np.ndarray, case: xr.Dataset) -> np.ndarray:
    withheld = case.withheld.to_numpy()
    seen = np.isfinite(withheld)
    made, actual = filled[seen], withheld[seen]
    return np.log10(made / actual) if "chlor_a" in case else made - actual


def accuracy(case: xr.Dataset, settings: Settings | None = None) -> tuple[float, float]:
    name = next(str(name) for name in case if name != "withheld")
    filled = fill(case[name], settings)
    missed = misses(filled[name].to_numpy(), case)
    errors = filled[f"{name}_error"].to_numpy()[case.withheld.notnull()]
    return float(np.sqrt(np.mean(missed**2))), float(np.mean(abs(missed) < 1.645 * errors))


def seconds(field: xr.DataArray, workers: int, clock=time.process_time) -> float:
    """The best of five."""
    times = []
    for _ in range(5):
        with dask.config.set(num_workers=workers):
            started = clock()
            fill(field)
            times.append(clock() - started)
    return min(times)


def beside_the_peer(name: str, case: xr.Dataset, alpha: float, python: str, folder: Path) -> None:
    case[["chlor_a"]].drop_encoding().to_netcdf(folder / "case.nc")
    output = timed(
        python, "-c", PEER, folder / "case.nc", alpha, folder / "peer.npy", env=ONE_THREAD
    ).output
    theirs, error = (
        float(output.split()[-1]),
        np.sqrt(np.nanmean(misses(np.load(folder / "peer.npy"), case) ** 2)),
    )
    (rmse, inside), ours = accuracy(case), seconds(case.chlor_a, 1)
    command = oceancast(
        "fill", folder / "case.nc", "--var", "chlor_a", "--output", folder / "out.nc"
    )
    print(f"{name}: RMSE {rmse:.4f} against {error:.4f}, {inside:.1%} inside the 90% interval;")
    print(f"  {ours:.2f} CPU s against {theirs:.1f}: {theirs / ours:.0f}x. The command: {command}")


def other_seas(clouds: xr.DataArray) -> None:
    fields = {
        "Gulf of Mexico": xr.load_dataset(data("colour/gulf_of_mexico.nc")).chlor_a,
        "China seas": xr.load_dataset(data("colour/china_seas_12_months.nc")).chlor_a,
        "Alboran": xr.load_dataset(data("colour/alboran_sst.nc"))["SST"],
    }
    for name, field in fields.items():
        case = cubes.under_clouds(field, clouds)
        (rmse, inside), (classic, _) = accuracy(case), accuracy(case, Settings(classic=True))
        print(f"{name}: RMSE {rmse:.3f}, classic {classic:.3f}, {inside:.1%} inside")


def scaling(cube: xr.DataArray, folder: Path) -> None:
    one, two = (seconds(cube, workers, time.perf_counter) for workers in (1, 2))
    print(f"Two workers against one: {one / two:.2f}x")
    for copies in (1, 10):
        large = xr.concat([cube.chunk(time=8)] * copies, "time").chunk(time=8)
        large["time"] = pd.date_range("1800-01-01", periods=len(large), freq="MS")
        large.to_zarr(folder / "in.zarr", mode="w", consolidated=False)
        cost = oceancast(
            "fill", folder / "in.zarr", "--var", "chlor_a", "--output", folder / "out.nc"
        )
        print(f"{copies} x the large cube, Zarr to NetCDF: {cost}")


if __name__ == "__main__":
    oman, large = xr.load_dataset(data("colour/oman_gapfill_case.nc")), cubes.synthetic()
    with tempfile.TemporaryDirectory() as scratch:
        other_seas(oman.chlor_a)
        scaling(large.chlor_a, Path(scratch))
        beside_the_peer("Oman", oman, 0.01, sys.argv[1], Path(scratch))
        beside_the_peer("262 x 320 x 568", large, 0.0, sys.argv[1], Path(scratch))
