"""The time step as a value, so that daily and monthly records share their code."""

from datetime import date
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    import xarray as xr


class Step(StrEnum):
    """A calendar day or month, stamped with its first midnight."""

    DAY = "day"
    MONTH = "month"

    @classmethod
    def of(cls, times: pd.DatetimeIndex) -> "Step":
        """Tell the step of a record: monthly if it has several stamps, all four weeks apart."""
        gaps = np.diff(times.unique().sort_values().to_numpy())
        return cls.MONTH if len(gaps) and gaps.min() >= np.timedelta64(27, "D") else cls.DAY

    @property
    def per_year(self) -> int:
        return 365 if self is Step.DAY else 12

    @property
    def frequency(self) -> str:
        return "D" if self is Step.DAY else "MS"

    def floor(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        return times.normalize() if self is Step.DAY else times.to_period("M").to_timestamp()

    def shift(self, time: date, steps: int = 0) -> pd.Timestamp:
        """Return the stamp of the step that lies `steps` after the one holding `time`."""
        return (pd.Period(pd.Timestamp(time), self.frequency[0]) + steps).to_timestamp()

    def between(self, start: date, end: date) -> int:
        """Return how many steps `end` lies after `start`."""
        first, last = (pd.Period(pd.Timestamp(time), self.frequency[0]) for time in (start, end))
        return last.ordinal - first.ordinal

    def calendar(self, start: date, end: date) -> pd.DatetimeIndex:
        """Return every step from the one holding `start` to the one holding `end`."""
        return pd.date_range(self.shift(start), self.shift(end), freq=self.frequency, unit="ns")


def times_of(record: "xr.Dataset | xr.DataArray") -> pd.DatetimeIndex:
    return pd.DatetimeIndex(record.indexes["time"])
