"""A sea too large to hold at once, read in square tiles that workers can take side by side.

A tile is read with a halo as wide as any cell's surroundings, so tiles leave no seams. Zone means
would need the whole sea, and say little about so large a one, so there are none.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.models.data import surroundings
from oceancast.models.data.anomalies import Anomalies, Climatology
from oceancast.models.data.inputs import Inputs
from oceancast.models.data.layout import Layout
from oceancast.steps import Step

MOST_WHOLE = 70_000  # daily cells, land included; a larger sea is tiled
SIDE = 128
HALO = 4 * max(surroundings.WIDTHS)
SLAB = 256  # steps of a halo that are held at once
LEAD_IN = 20  # steps read before each slab, from which its first gaps are carried

Window = dict[str, slice]


def is_tiled(places: xr.Dataset | xr.DataArray, step: Step) -> bool:
    cells = places.sizes.get("lat", 0) * places.sizes.get("lon", 0)
    return step is Step.DAY and cells > MOST_WHOLE


def windows(shape: tuple[int, ...]) -> Iterator[Window]:
    for row in range(0, shape[0], SIDE):
        for column in range(0, shape[1], SIDE):
            yield {"lat": slice(row, row + SIDE), "lon": slice(column, column + SIDE)}


def cells_in(layout: Layout, window: Window) -> Indices:
    numbers = layout.numbers[window["lat"], window["lon"]]
    return np.asarray(numbers[numbers >= 0])


@dataclass(frozen=True, eq=False)
class Tile:
    """Some cells, and all that a worker needs to read them and their halo."""

    cells: Indices  # among the whole sea's
    climatology: Climatology  # of the window
    record: xr.Dataset  # of the window, and perhaps not read yet
    inner: Indices  # the same cells, among the window's

    @classmethod
    def cut(cls, whole: Climatology, record: xr.Dataset, cells: Indices) -> list["Tile"]:
        """Return the tiles that hold any of these cells."""
        whole.layout.require_same_places(record)
        tiles = []
        for window in windows(whole.layout.sea.shape):
            if len(own := np.intersect1d(cells_in(whole.layout, window), cells)):
                wide = {d: slice(max(x.start - HALO, 0), x.stop + HALO) for d, x in window.items()}
                around, layout = cells_in(whole.layout, wide), Layout(whole.layout.sea.isel(wide))
                normals = Climatology(
                    whole.cycle,
                    layout,
                    whole.variables,
                    whole.weights[..., around],
                    whole.scales,
                    whole.first,
                    whole.last,
                )
                tiles.append(cls(own, normals, record.isel(wide), around.searchsorted(own)))
        return tiles

    def read(self, times: pd.DatetimeIndex, first_start: int) -> list[Floats]:
        """Return what `joined` needs, each over (..., time, cell)."""
        slabs = [self._slab(times, first, first_start) for first in range(0, len(times), SLAB)]
        return [np.concatenate(parts, axis=-2) for parts in zip(*slabs, strict=True)]

    def _slab(self, times: pd.DatetimeIndex, first: int, first_start: int) -> list[Floats]:
        before = min(first, LEAD_IN)
        data = self.climatology.anomalies(Inputs(self.record), times[first - before : first + SLAB])
        fields = [x[..., before:, self.inner] for x in (data.values, data.truth, data.observed)]
        around = np.zeros((len(surroundings.WIDTHS), *fields[1].shape), np.float32)
        slopes = np.zeros((surroundings.SLOPES, 0, len(self.inner)), np.float32)
        if first + SLAB > first_start - surroundings.STEPS_READ:
            around[:] = [x[before:, self.inner] for x in data.derived(surroundings.neighbourhoods)]
            starts = np.arange(before + max(first_start - first, 0), len(data.times))
            slopes = np.stack(surroundings.slopes(data)(starts[:, None], self.inner))
        return [*fields, around, slopes]


def joined(
    part: Climatology, inputs: Inputs, times: pd.DatetimeIndex, fields: list[Floats]
) -> Anomalies:
    """Make anomalies from what was read at the cells of a part of the sea."""
    values, truth, observed, around, slopes = fields
    known = {
        surroundings.neighbourhoods: list(around),
        surroundings.zones: np.zeros((len(times), 0), np.float32),
        surroundings.slopes: lambda starts, cells: slopes[:, starts - len(times), cells],
    }
    return Anomalies(part, inputs, times, values, truth, observed.astype(bool), _derived=known)


def read_part(
    part: Climatology, inputs: Inputs, times: pd.DatetimeIndex, first_start: int = 0
) -> Anomalies:
    """Return the anomalies at a few cells of a tiled sea, wherever they lie."""
    assert part.whole is not None
    cells = part.whole.layout.cells_of(part.layout)
    tiles = Tile.cut(part.whole, inputs.observed, cells)
    read = inputs.map(partial(Tile.read, times=times, first_start=first_start), tiles)
    order = np.concatenate([tile.cells for tile in tiles]).argsort()
    fields = [np.concatenate(parts, axis=-1)[..., order] for parts in zip(*read, strict=True)]
    return joined(part, inputs, times, fields)
