"""A climatology of a sea, kept in the store a tile to a file, and fitted when one is missing."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr

from oceancast.arrays import Floats
from oceancast.models.data.tiles import Window
from oceancast.storage.store import Store


@dataclass(frozen=True, eq=False)
class StoredFit:
    folder: Store
    observed: xr.DataArray  # unread
    fit: Callable[[xr.DataArray], Floats]  # whose last axes are those of the places

    def read(self, window: Window) -> Floats:
        try:
            return np.asarray(np.load(io.BytesIO(self.folder.read(_key(window)) or b"")))
        except (EOFError, ValueError):  # it is absent or damaged, and is only a cache
            return self._fitted(window)

    def prepare(self, window: Window) -> None:
        """Fit and store a tile. Nothing is returned, so a worker sends nothing back."""
        self._fitted(window)

    def _fitted(self, window: Window) -> Floats:
        values = self.fit(self.observed.isel(window).compute()).astype(np.float32, copy=False)
        np.save(content := io.BytesIO(), values)
        self.folder.write(_key(window), content.getvalue())
        return values


def _key(window: Window) -> str:
    return "_".join(["tile", *(f"{x.start}-{x.stop}" for x in window.values())]) + ".npy"
