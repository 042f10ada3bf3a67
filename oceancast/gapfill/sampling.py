"""A sample of whole series, from which the modes and the region's seasonal cycle are learned."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from oceancast.arrays import Floats
from oceancast.gapfill.field import Field
from oceancast.gapfill.modes import Modes
from oceancast.gapfill.regression import Basis, NormalEquations
from oceancast.gapfill.settings import Settings
from oceancast.steps import harmonics, times_of

SAMPLE_VALUES = 250_000
FEWEST_CELLS, MOST_CELLS = 400, 4000
SEASONS_FROM_DAYS = 690  # two years of monthly stamps


def seasons(times: pd.DatetimeIndex, count: int) -> Floats:
    """Return `count` terms over time: a constant, then the year's harmonics."""
    return harmonics(times, count // 2).astype("f4")


@dataclass(frozen=True, eq=False)
class Sample:
    values: Floats  # (time, sea cell)
    seasonal: Basis
    departures: Floats  # from each cell's own cycle; in classic DINEOF, from the one mean
    classic: bool

    @classmethod
    def draw(
        cls, field: Field, variables: int, settings: Settings, random: np.random.Generator
    ) -> "Sample":
        times = times_of(field.observed)
        wanted = np.clip(SAMPLE_VALUES // len(times), FEWEST_CELLS, MOST_CELLS) // variables**0.5
        values = _lattice(field, int(wanted), random)
        cyclic = not settings.classic and (times[-1] - times[0]).days >= SEASONS_FROM_DAYS
        count = 1 + 2 * cyclic * int(np.clip(len(times) // 12, 1, 2 + (len(times) >= 150)))
        basis = Basis(seasons(times, count), count, np.zeros(count, "f4"), np.ones(count, "f4"))
        if not values.size:
            return cls(values, basis, values, settings.classic)
        basis.prior[0] = np.nanmean(values, dtype=np.float64)
        if settings.classic:
            fixed = replace(basis, ridge=basis.ridge * np.float32(1e9))
            return cls(values, fixed, values - basis.prior[0], True)
        for _ in range(3):  # how much cells differ says how far to draw them together
            own = (
                NormalEquations.of(values, basis).solve(basis).seasons_alone + basis.prior[:, None]
            )
            departures = values - basis.terms @ own
            noise = np.nanmean(np.square(departures)) + 1e-20
            ridge = (noise / (own.var(axis=1) + 1e-20)).clip(0.05, 5)
            basis = replace(basis, prior=own.mean(axis=1), ridge=ridge.astype(np.float32))
        return cls(values, basis, departures, False)

    def anomalies(self) -> Floats:
        """Scale departures to unit size: cell by cell, or in classic DINEOF all alike."""
        squares, seen = np.nan_to_num(np.square(self.departures)), ~np.isnan(self.departures)
        overall = squares.sum() / seen.sum() + 1e-20
        own = (squares.sum(axis=0) + 3 * overall) / (seen.sum(axis=0) + 3)
        scaled: Floats = (self.departures / np.sqrt(overall if self.classic else own)).astype("f4")
        return scaled

    def memory(self) -> float:
        anomalies = self.anomalies()
        products = anomalies[1:] * anomalies[:-1]
        mean = np.nansum(products) / max(np.isfinite(products).sum(), 1)
        return float(np.clip(mean / (np.nanmean(np.square(anomalies)) + 1e-20), 0.01, 0.98))

    def basis(self, modes: Modes) -> Basis:
        seasonal = self.seasonal
        return Basis(
            np.hstack([seasonal.terms, modes.vectors]),
            seasonal.seasonal,
            np.r_[seasonal.prior, np.zeros_like(modes.ridge)].astype(np.float32),
            np.r_[seasonal.ridge, modes.ridge.clip(min=0.01)].astype(np.float32),
        )


def _lattice(field: Field, wanted: int, random: np.random.Generator) -> Floats:
    """Read every so many cells, and more closely if most of them turn out to be land."""
    _, rows, columns = field.cube.shape
    stride = max(1, int((rows * columns / wanted / 2) ** (0.5 if rows > 1 else 1)))
    while True:
        every = slice(None, None, stride)
        values = field.take(slice(None), every, every).reshape(len(field.observed), -1)
        sea = np.flatnonzero(~np.isnan(values).all(axis=0))
        if stride == 1 or len(sea) >= wanted // 4:
            return values.take(np.sort(random.permutation(sea)[:wanted]), axis=1)
        stride = max(1, stride // 2)
