"""One variable as the filler sees it: images over (time, y, x), in log10 if a concentration."""

import re
from dataclasses import dataclass

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Floats
from oceancast.errors import InputError
from oceancast.variables import VARIABLES

BLOCK_VALUES = 4_000_000
FEWEST_IMAGES = 8  # in a block: each also reads one image on either side
CONCENTRATION = re.compile(r"(?i)chl(?!.*(log|anom))|^(poc|pic|spm|tsm)$")
LN10 = np.float32(np.log(10))


@dataclass(frozen=True)
class Scale:
    log: bool

    def apply(self, given: Floats) -> Floats:
        """Return a float32 copy, with NaN for whatever cannot be used."""
        with np.errstate(all="ignore"):
            values = np.log10(given, dtype=np.float32) if self.log else given.astype(np.float32)
            values += values * 0  # infinities become NaN
        return values

    def undo(self, values: Floats) -> Floats:
        """In place. NumPy vectorises exp, and not power."""
        return np.exp(np.multiply(values, LN10, out=values), out=values) if self.log else values


@dataclass(frozen=True, eq=False)
class Field:
    given: xr.DataArray  # time comes first, in order
    scale: Scale

    @classmethod
    def of(cls, given: xr.DataArray, log: bool | None) -> "Field":
        times = given.indexes.get("time")
        if not isinstance(times, pd.DatetimeIndex) or times.hasnans or not times.is_unique:
            raise InputError(f"{given.name} needs a `time` axis of dates, each of them once.")
        if not given.size or sum(size > 1 for size in given.isel(time=0).shape) > 2:
            raise InputError(f"{given.name} must hold a map, or sites, for each time.")
        name = str(given.name)
        if log is None:
            log = VARIABLES[name].log if name in VARIABLES else bool(CONCENTRATION.search(name))
        given = given if given.dtype.kind == "f" else given.astype(float)
        ordered = given if times.is_monotonic_increasing else given.sortby("time")
        return cls(ordered.transpose("time", ...), Scale(log))

    @property
    def is_grid(self) -> bool:
        return self.given.ndim > 2

    @property
    def cube(self) -> Floats | da.Array:
        """Sites lie along one row."""
        axes = range(self.given.ndim - 1, 0, -1)
        spare = sorted(axes, key=lambda axis: self.given.shape[axis] > 1)[: self.given.ndim - 3]
        cube: Floats = self.given.data
        if self.is_grid:
            return cube.squeeze(tuple(spare)) if spare else cube
        return cube.reshape(len(cube), 1, -1)

    def take(self, *index: object) -> Floats:
        """Read a small part."""
        return self.scale.apply(np.ascontiguousarray(self.cube[index]))  # type: ignore[index]

    def columns(self) -> list[list[list[Floats]]]:
        """Return blocks by (row of tiles, tile, time): whole series if they are in memory."""
        cube = self.cube
        if isinstance(cube, da.Array):
            blocks: list[list[list[Floats]]] = cube.to_delayed().transpose(1, 2, 0).tolist()
            return blocks
        rows = max(1, BLOCK_VALUES // 2 // (len(cube) * cube.shape[2]))
        return [[[cube[:, y : y + rows]]] for y in range(0, cube.shape[1], rows)]

    @property
    def time_chunks(self) -> tuple[int, ...]:
        return self.given.chunks[0] if self.given.chunks else (len(self.given),)

    def spans(self) -> list[slice]:
        """Cut time into blocks of whole images."""
        steps = len(self.given)
        count = -(-steps // max(FEWEST_IMAGES, BLOCK_VALUES * steps // self.given.size))
        return [slice(steps * n // count, steps * (n + 1) // count) for n in range(count)]
