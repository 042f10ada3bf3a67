"""The time step as a value, so that daily and monthly records share their code."""

from datetime import date
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from oceancast.arrays import Doubles, Indices
from oceancast.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


DAYS_A_YEAR = 365.2422
LEAP_DAY = 59  # counted from 0
FEWEST_STEPS = 4  # for a forecast: two to fit a baseline, and two to measure its error


class Step(StrEnum):
    """A calendar day or month, stamped with its first midnight."""

    DAY = "day"
    MONTH = "month"

    @classmethod
    def of(cls, times: pd.DatetimeIndex) -> "Step":
        """Tell the step of a record, and refuse one that is neither daily nor monthly."""
        step = cls.nearest(times)
        gaps = np.diff(np.unique(step.ordinals(times)))
        if len(gaps) >= FEWEST_STEPS - 1 and np.quantile(gaps, 0.25) > 1:
            raise InputError(
                f"The input's values are {np.median(gaps):g} {step}s apart, and only daily and "
                "monthly records are forecast. Give daily values, or monthly means."
            )
        return step

    @classmethod
    def nearest(cls, times: pd.DatetimeIndex) -> "Step":
        """Return the step that a record fits on: months if its stamps are all four weeks apart."""
        gaps = np.diff(times.unique().sort_values().to_numpy())
        return cls.MONTH if len(gaps) and gaps.min() >= np.timedelta64(27, "D") else cls.DAY

    @property
    def per_year(self) -> int:
        return 365 if self is Step.DAY else 12

    @property
    def letter(self) -> str:
        """As ISO 8601, NumPy and pandas' periods write it."""
        return "D" if self is Step.DAY else "M"

    def floor(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        return times.normalize() if self is Step.DAY else times.to_period("M").to_timestamp()

    def shift(self, time: date, steps: int = 0) -> pd.Timestamp:
        """Return the stamp of the step that lies `steps` after the one holding `time`."""
        return (pd.Period(pd.Timestamp(time), self.letter) + steps).to_timestamp()

    def between(self, start: date, end: date) -> int:
        """Return how many steps `end` lies after `start`."""
        first, last = (pd.Period(pd.Timestamp(time), self.letter) for time in (start, end))
        return last.ordinal - first.ordinal

    def calendar(self, start: date, end: date) -> pd.DatetimeIndex:
        """Return every step from the one holding `start` to the one holding `end`."""
        every = "D" if self is Step.DAY else "MS"
        return pd.date_range(self.shift(start), self.shift(end), freq=every, unit="ns")

    def last_day(self, time: date) -> date:
        """Return the last day of the step that holds `time`."""
        return self.shift(time, 1).date() - date.resolution

    def ended_by(self, day: date) -> pd.Timestamp:
        """Return the latest step that is over once `day` is. A month counts only from then."""
        return self.shift(day + date.resolution, -1)

    def month_end_by(self, time: date) -> pd.Timestamp:
        """Return the latest step that ends a month, up to the one that holds `time`."""
        return self.shift(Step.MONTH.shift(self.shift(time, 1)), -1)

    def ordinals(self, times: pd.DatetimeIndex) -> Indices:
        """Count steps from 1970."""
        return times.to_numpy().astype(f"datetime64[{self.letter}]").astype(np.int64)


def times_of(record: "xr.Dataset | xr.DataArray") -> pd.DatetimeIndex:
    return pd.DatetimeIndex(record.indexes["time"])


def day_numbers(times: pd.DatetimeIndex) -> Indices:
    """Number dates from 0 as in a leap year, so that 1 March is always 60."""
    day = times.day_of_year.to_numpy().astype(np.int64) - 1
    numbers: Indices = day + ((day >= LEAP_DAY) & ~np.asarray(times.is_leap_year))
    return numbers


def harmonics(times: pd.DatetimeIndex, count: int) -> Doubles:
    """Return a constant, and `count` sines and cosines of the year, over (time, term)."""
    years = (times - pd.Timestamp("2000-01-01", tz=times.tz)) / pd.Timedelta(days=DAYS_A_YEAR)
    angles = 2 * np.pi * np.outer(years, np.arange(1, count + 1))
    return np.column_stack([np.ones(len(times)), np.sin(angles), np.cos(angles)])
