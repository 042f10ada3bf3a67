"""A record whose values are read only when they are used, by whichever worker uses them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from oceancast.storage.archive.contents import Contents
from oceancast.storage.archive.repository import decoding, explained
from oceancast.storage.store import Store


def unread(contents: Contents, names: list[str], times: pd.DatetimeIndex) -> xr.Dataset:
    """Open variables at a run of consecutive steps."""
    first, dims = int(contents.rows(times[:1])[0]), ("time", *contents.dims)
    shape = (len(times), *(contents.space.sizes[dim] for dim in contents.dims))
    arrays = {name: _Rows(contents.array(name), contents.folder, first, shape) for name in names}
    fields = {name: xr.Variable(dims, indexing.LazilyIndexedArray(x)) for name, x in arrays.items()}
    return xr.Dataset(fields, {"time": times, **contents.space.coords})


@dataclass
class _Rows(BackendArray):
    array: "zarr.Array[Any]"
    folder: Store
    first: int
    shape: tuple[int, ...]
    dtype = np.dtype(np.float32)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        rows = range(self.first, self.first + self.shape[0])[key[0]]
        steps = slice(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows
        with explained(self.folder), decoding(self.folder):
            return np.asarray(self.array[steps, *key[1:]])
