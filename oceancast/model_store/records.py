"""Open a run's record, whatever its size."""

import pandas as pd
import xarray as xr

from oceancast.models.data.tiles import is_tiled
from oceancast.storage.archive.unread import unread
from oceancast.storage.runs import Run


def open_record(run: Run, times: pd.DatetimeIndex, names: list[str]) -> xr.Dataset:
    """Read some steps. A tiled sea is left for each worker to read its own part of."""
    contents = run.archive.contents(run.snapshot)
    if is_tiled(contents.space, run.chain.step):
        return unread(contents, names, times)
    return run.archive.read(run.snapshot, names, times)


def unread_target(run: Run, times: pd.DatetimeIndex) -> xr.DataArray:
    """Open the target at some consecutive steps, and leave it to be read in parts."""
    return unread(run.archive.contents(run.snapshot), [run.chain.target], times)[run.chain.target]


def cluster_for(run: Run) -> str | None:
    """Return the address of the cluster that reads a tiled sea. A smaller one is quicker here."""
    is_large = is_tiled(run.archive.contents(run.snapshot).space, run.chain.step)
    return run.region.operations.dask_address if is_large else None
