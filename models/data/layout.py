"""Where the sea is. Models work on a flat list of sea cells, for grids and sites alike."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.errors import InputError

SAME_PLACE_DEGREES = 1e-3
GAUSSIAN_REACH = 4  # in widths
STRIP = 96  # columns


@dataclass(frozen=True, eq=False)
class Layout:
    """The sea cells of `sea`, a mask over (lat, lon) or (site,), numbered in C order."""

    sea: xr.DataArray

    @classmethod
    def of(cls, field: xr.DataArray) -> "Layout":
        """Take as sea every place that was ever observed."""
        dims = ("site",) if "site" in field.dims else ("lat", "lon")
        seen = xr.ufuncs.isfinite(field).any("time").transpose(*dims).to_numpy()
        return cls(xr.DataArray(seen, {dim: field[dim].to_numpy() for dim in dims}, dims))

    @property
    def dims(self) -> tuple[str, ...]:
        return tuple(map(str, self.sea.dims))

    @property
    def is_grid(self) -> bool:
        return self.sea.ndim == 2

    @cached_property
    def positions(self) -> Indices:
        """Each cell's index in the flattened mask."""
        return np.flatnonzero(self.sea.to_numpy())

    @cached_property
    def numbers(self) -> Indices:
        """The mask, with each cell's number in its place, and -1 for land."""
        sea = self.sea.to_numpy()
        return np.where(sea, sea.cumsum().reshape(sea.shape) - 1, -1)

    @property
    def size(self) -> int:
        return len(self.positions)

    def part(self, cells: Indices) -> "Layout":
        """Keep only some cells as sea, on the same grid."""
        return Layout(self.sea.copy(data=np.isin(self.numbers, cells)))

    def cells_of(self, part: "Layout") -> Indices:
        """Return our numbers for the cells of a part of this sea."""
        return self.positions.searchsorted(part.positions)

    def require_same_places(self, record: xr.Dataset | xr.DataArray) -> None:
        for dim in self.dims:
            ours = self.sea[dim].to_numpy()
            theirs = record[dim].to_numpy() if dim in record.dims else np.empty(0)
            if ours.shape != theirs.shape or not (
                list(map(str, ours)) == list(map(str, theirs))
                if dim == "site"
                else np.allclose(ours, theirs, rtol=0, atol=SAME_PLACE_DEGREES)
            ):
                raise InputError(
                    f"The input's {dim} axis differs from the one that the model was trained on. "
                    "Train a new model on this input."
                )

    def gather(self, field: xr.DataArray) -> Floats:
        """Return a float32 copy of a field, with one last axis of cells for its space axes."""
        return self.pick(field.transpose(..., *self.dims).to_numpy())

    def pick(self, values: Floats) -> Floats:
        """As `gather`, for an array whose last axes are the mask's."""
        flat = values.reshape(*values.shape[: -self.sea.ndim], self.sea.size)
        return flat.take(self.positions, axis=-1).astype(np.float32, copy=False)

    def scatter(self, values: Floats, land: float = np.nan) -> Floats:
        """Undo `gather`."""
        if not self.size:
            return np.full((*values.shape[:-1], *self.sea.shape), land, values.dtype)
        grid = values.take(self.numbers, axis=-1)
        np.copyto(grid, land, "unsafe", where=self.numbers < 0)
        return grid

    def label(self, values: Floats, *leading: str, land: float = np.nan) -> xr.DataArray:
        """Scatter, and name the axes."""
        return xr.DataArray(self.scatter(values, land), self.sea.coords, (*leading, *self.dims))

    def blur(self, values: Floats, width: float) -> Floats:
        """Sum each cell's neighbours with Gaussian weights, `width` cells wide, that add up to 1.

        Land counts as zero, and `values` must be finite. A site has no neighbours.
        """
        if not self.is_grid:
            return values
        across = _blurred_rows(self.scatter(values, land=0), width)
        blurred = gaussian(self.sea.shape[0], width) @ across
        return blurred.reshape(*values.shape[:-1], self.sea.size).take(self.positions, axis=-1)

    def smooth(self, values: Floats, width: float) -> Floats:
        """Return the Gaussian mean of the finite values near each cell, or NaN if there is none."""
        seen = np.isfinite(values)
        if seen.all():
            return self.blur(values, width) / self.blur(np.ones(self.size, np.float32), width)
        weight = self.blur(seen.astype(np.float32), width)
        return self.blur(np.where(seen, values, 0), width) / np.where(weight > 0, weight, np.nan)

    def neighbours(self, reach: int) -> Indices:
        """Return the cells that far south, north, west and east of each, or itself for land."""
        padded = np.pad(self.numbers, reach, constant_values=-1)
        rolled = [np.roll(padded, side * reach, axis) for axis in (0, 1) for side in (1, -1)]
        beside = np.stack([x[reach:-reach, reach:-reach].flat[self.positions] for x in rolled], 1)
        return np.where(beside < 0, np.arange(self.size)[:, None], beside)

    def block_size(self, most: int) -> int:
        """Return the side of the square blocks that leave a grid about `most` cells, with land."""
        return int(np.ceil(np.sqrt(self.sea.size / most))) if self.is_grid else 1

    def coarsened(self, most: int) -> "Layout":
        """Return the layout of those blocks. One is sea if any of its cells is."""
        if (side := self.block_size(most)) == 1:
            return self
        return Layout(self.sea.coarsen(lat=side, lon=side, boundary="pad").reduce(np.nansum) > 0)

    def sample(self, count: int) -> Indices:
        """Return a fixed random choice of up to `count` cells. A larger one holds every smaller."""
        return np.sort(np.random.default_rng(0).permutation(self.size)[:count])


def _blurred_rows(grid: Floats, width: float) -> Floats:
    """Blur along the last axis, in strips, since most of a long row is out of a cell's reach."""
    length, reach = grid.shape[-1], int(GAUSSIAN_REACH * width) + 1
    rows, weights = grid.reshape(-1, length), gaussian(length, width)
    blurred = np.empty(rows.shape, np.result_type(rows, weights))
    for first in range(0, length, STRIP):
        own, near = slice(first, first + STRIP), slice(max(first - reach, 0), first + STRIP + reach)
        np.matmul(rows[:, near], weights[near, own], out=blurred[:, own])
    return blurred.reshape(grid.shape)


@lru_cache(maxsize=32)
def gaussian(length: int, width: float) -> Floats:
    distance = np.subtract.outer(np.arange(length), np.arange(length)) / width
    weights = np.where(abs(distance) <= GAUSSIAN_REACH, np.exp(-0.5 * distance**2), 0)
    normalised: Floats = (weights / weights.sum(0).max()).astype(np.float32)
    return normalised


def in_batches(indices: Indices, size: int) -> list[Indices]:
    """Split indices into runs of at most `size`, to bound memory."""
    return np.array_split(indices, max(1, -(-len(indices) // max(1, size))))
