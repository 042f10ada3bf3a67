"""A sea too large to hold at once, read in square tiles that workers can take side by side.

A tile is read with a halo as wide as any cell's surroundings, so tiles leave no seams. Zone means
would need the whole sea, and say little about so large a one, so there are none.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.models.data import surroundings
from oceancast.models.data.anomalies import Anomalies, Climatology
from oceancast.models.data.inputs import Inputs
from oceancast.models.data.layout import GAUSSIAN_REACH, Layout
from oceancast.steps import Step

MOST_WHOLE = 70_000  # daily cells, land included; a larger sea is tiled
SIDE = 128
HALO = GAUSSIAN_REACH * max(surroundings.WIDTHS)
SLAB = 256  # steps of a halo that are held at once
LEAD_IN = 20  # steps read before each slab, from which its first gaps are carried

Window = dict[str, slice]


def is_tiled(places: xr.Dataset | xr.DataArray, step: Step) -> bool:
    cells = places.sizes.get("lat", 0) * places.sizes.get("lon", 0)
    return step is Step.DAY and cells > MOST_WHOLE


def windows(shape: tuple[int, ...]) -> Iterator[Window]:
    """Cover a grid with tiles. A table of sites is one."""
    if len(shape) == 1:
        yield {"site": slice(0, shape[0])}
        return
    for row in range(0, shape[0], SIDE):
        for column in range(0, shape[1], SIDE):
            yield {"lat": slice(row, row + SIDE), "lon": slice(column, column + SIDE)}


def cells_in(layout: Layout, window: Window) -> Indices:
    numbers = layout.numbers[tuple(window.values())]
    return np.asarray(numbers[numbers >= 0])


def split(layout: Layout) -> Iterator[tuple[Window, Indices, Layout]]:
    """Yield each tile that holds any sea: its window, its cells, and their layout in it."""
    for window in windows(layout.sea.shape):
        if len(cells := cells_in(layout, window)):
            yield window, cells, Layout(layout.sea.isel(window))


@dataclass(frozen=True, eq=False)
class Tile:
    """Some cells, and all that a worker needs to read them and their halo."""

    cells: Indices  # among the whole sea's
    record: xr.Dataset  # of the tile and its halo, and perhaps not read yet
    around: Climatology  # the target's, at all of that sea
    inner: Indices  # the cells, among those
    window: Window  # the record without the halo
    own: Climatology  # of the cells, in that window

    @classmethod
    def cut(cls, whole: Climatology, record: xr.Dataset, cells: Indices) -> list["Tile"]:
        """Return the tiles that hold any of these cells."""
        layout, tiles = whole.layout, []
        layout.require_same_places(record)
        for window in windows(layout.sea.shape):
            if len(own := np.intersect1d(cells_in(layout, window), cells, assume_unique=True)):
                wide = {d: slice(max(x.start - HALO, 0), x.stop + HALO) for d, x in window.items()}
                before = {dim: window[dim].start - wide[dim].start for dim in window}
                inside = {dim: slice(n, n + SIDE) for dim, n in before.items()}
                near = cells_in(layout, wide)
                around = _normals(whole, wide, near, variables=1)
                normals = _normals(whole, window, own, len(whole.variables))
                tiles.append(
                    cls(own, record.isel(wide), around, near.searchsorted(own), inside, normals)
                )
        return tiles

    def read(self, times: pd.DatetimeIndex, earliest: int) -> list[np.ndarray]:
        """Return what `joined` needs, each over (..., time, cell)."""
        data = self.own.anomalies(Inputs(self.record.isel(self.window)), times)
        means = np.zeros((len(surroundings.WIDTHS), *data.truth.shape), np.float32)
        firsts = [max(earliest + 1 - steps, 0) for steps in surroundings.STEPS_READ]
        layout, slopes = self.around.layout, []
        for steps, target in self._slabs(times, min(firsts)):
            for mean, width, first in zip(means, surroundings.WIDTHS, firsts, strict=True):
                read = steps >= first
                mean[steps[read]] = layout.smooth(target[read], width).take(self.inner, axis=1)
            starts = target[steps >= earliest]
            at = surroundings.slopes_of(layout, starts, layout.smooth(starts, 1))
            slopes.append(np.stack(at(np.arange(len(starts))[:, None], self.inner)))
        return [data.values, data.truth, data.observed, means, np.concatenate(slopes, axis=1)]

    def _slabs(self, times: pd.DatetimeIndex, first: int) -> Iterator[tuple[Indices, Floats]]:
        """Yield a few steps at a time from `first` on, with the target's anomaly in the halo."""
        for start in range(first, len(times), SLAB):
            before = min(start, LEAD_IN)
            data = self.around.anomalies(Inputs(self.record), times[start - before : start + SLAB])
            yield start + np.arange(len(data.times) - before), data.values[0, before:]


def _normals(whole: Climatology, window: Window, cells: Indices, variables: int) -> Climatology:
    """Keep just the seasonal cycle of the first few variables, at some cells of a window."""
    numbers = whole.layout.numbers[window["lat"], window["lon"]]
    layout = Layout(whole.layout.sea.isel(window).copy(data=np.isin(numbers, cells)))
    names, weights = whole.variables[:variables], whole.weights[:variables].take(cells, axis=-1)
    return Climatology(whole.cycle, layout, names, weights, whole.scales, whole.first, whole.last)


def joined(
    part: Climatology, inputs: Inputs, times: pd.DatetimeIndex, earliest: int, fields: list[Floats]
) -> Anomalies:
    """Make anomalies from what was read at the cells of a part of the sea."""
    values, truth, observed, means, slopes = fields
    known = {
        surroundings.neighbourhoods: list(means),
        surroundings.zones: np.zeros((len(times), 0), np.float32),
        surroundings.slopes: lambda starts, cells: slopes[:, starts - earliest, cells],
    }
    seen = observed.astype(bool, copy=False)
    return Anomalies(part, inputs, times, values, truth, seen, None, earliest, known)


def read_part(
    part: Climatology, inputs: Inputs, times: pd.DatetimeIndex, earliest: int = 0
) -> Anomalies:
    """Return the anomalies at a few cells of a tiled sea, wherever they lie."""
    assert part.whole is not None
    cells = part.whole.layout.cells_of(part.layout)
    tiles = Tile.cut(part.whole, inputs.observed, cells)
    read = inputs.map(partial(Tile.read, times=times, earliest=earliest), tiles)
    return joined(part, inputs, times, earliest, in_order([tile.cells for tile in tiles], read))


def in_order(cells: list[Indices], results: Sequence[Sequence[Floats]]) -> list[Floats]:
    """Join each tile's arrays along their last axis, of cells, in the whole sea's order."""
    order = np.concatenate(cells).argsort()
    return [np.concatenate(x, axis=-1).take(order, axis=-1) for x in zip(*results, strict=True)]
