"""A sea's last days and what is usual on them, which are read only at the cells asked for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.rules.water import Baseline, Observations
from oceancast.alerts.thresholds import Thresholds, thresholds
from oceancast.arrays import Indices
from oceancast.model_store.records import unread_target
from oceancast.models.data import tiles
from oceancast.models.data.layout import Layout
from oceancast.steps import times_of
from oceancast.storage.runs import Run


@dataclass(frozen=True, eq=False)
class Past:
    """It holds no values, so a worker can be sent it, and read its own block."""

    observed: xr.DataArray
    sea: xr.DataArray
    limits: Thresholds | None

    @classmethod
    def of(cls, run: Run, steps: int, sea: xr.DataArray) -> Self:
        observed = unread_target(run, run.calendar[-steps:])
        return cls(observed, sea, thresholds(run, times_of(observed)))

    @property
    def days(self) -> pd.DatetimeIndex:
        return times_of(self.observed)

    def at(self, cells: Indices) -> Observations:
        """Cells may come in any order, and more than once."""
        unique, rows = np.unique(cells, return_inverse=True)
        part = Layout(self.sea).part(unique)
        values = np.empty((part.size, len(self.days)), np.float32)
        for window, own, tile in tiles.split(part):
            values[own] = tile.gather(self.observed.isel(window)).T
        usual = self.limits.at(part) if self.limits else Baseline.unknown(part.size, self.days)
        past = Observations(self.days, values, usual)
        return past if np.array_equal(cells, unique) else past.take(rows)
