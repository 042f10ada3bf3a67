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

    def apply(self, observed: Floats) -> Floats:
        """Return a float32 copy, with NaN for whatever cannot be used."""
        with np.errstate(all="ignore"):
            values = (
                np.log10(observed, dtype=np.float32) if self.log else observed.astype(np.float32)
            )
            values += values * 0  # infinities become NaN
        return values

    def undo(self, values: Floats) -> Floats:
        """In place. NumPy vectorises exp, and not power."""
        return np.exp(np.multiply(values, LN10, out=values), out=values) if self.log else values


@dataclass(frozen=True, eq=False)
class Field:
    observed: xr.DataArray  # time comes first, in order
    scale: Scale

    @classmethod
    def of(cls, observed: xr.DataArray, log: bool | None) -> "Field":
        times = observed.indexes.get("time")
        if not isinstance(times, pd.DatetimeIndex) or times.hasnans or not times.is_unique:
            raise InputError(f"{observed.name} needs a `time` axis of dates, each of them once.")
        if not observed.size or sum(size > 1 for size in observed.isel(time=0).shape) > 2:
            raise InputError(f"{observed.name} must hold a map, or sites, for each time.")
        name = str(observed.name)
        if log is None:
            log = VARIABLES[name].log if name in VARIABLES else bool(CONCENTRATION.search(name))
        observed = observed if observed.dtype.kind == "f" else observed.astype(float)
        ordered = observed if times.is_monotonic_increasing else observed.sortby("time")
        return cls(ordered.transpose("time", ...), Scale(log))

    @property
    def is_grid(self) -> bool:
        return self.observed.ndim > 2

    @property
    def cube(self) -> Floats | da.Array:
        """Sites lie along one row."""
        axes = range(self.observed.ndim - 1, 0, -1)
        spare = sorted(axes, key=lambda axis: self.observed.shape[axis] > 1)[
            : self.observed.ndim - 3
        ]
        cube: Floats = self.observed.data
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
        return self.observed.chunks[0] if self.observed.chunks else (len(self.observed),)

    def spans(self) -> list[slice]:
        """Cut time into blocks of whole images."""
        steps = len(self.observed)
        count = -(-steps // max(FEWEST_IMAGES, BLOCK_VALUES * steps // self.observed.size))
        return [slice(steps * n // count, steps * (n + 1) // count) for n in range(count)]
