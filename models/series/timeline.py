"""The regular steps that a table's times lie on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

DAY = 86_400e6  # microseconds
WEEK = 7 * DAY


@dataclass(frozen=True)
class Timeline:
    """Numbers the steps. Hours of the week that never occur, such as weekends, are not steps."""

    unit: str | None  # numpy's "us" or "M"; None if the times are plain numbers
    origin: float
    step: float
    slots: int = 1  # steps in a week, where some are skipped
    used: tuple[int, ...] = (0,)
    day_of_month: int = 1

    @classmethod
    def of(cls, times: pd.Series, series: np.ndarray) -> "Timeline":
        if not pd.api.types.is_datetime64_any_dtype(times):
            ticks = _ticks(times, None)
            return cls(None, ticks.min(), _usual_step(ticks, series))
        ticks = _ticks(times, "us")
        step = _usual_step(ticks, series)
        if step > 28 * DAY and step % WEEK:
            months, day = _ticks(times, "M"), int(times.dt.day.max())
            return cls("M", months.min(), _usual_step(months, series), day_of_month=day)
        every_step = cls("us", ticks.min(), step)
        if WEEK % step or np.ptp(ticks) < 8 * WEEK:
            return every_step
        slots = int(WEEK // step)
        used = np.unique(every_step.number(times) % slots)
        return cls("us", ticks.min(), step, slots, tuple(used.tolist()))

    def number(self, times: pd.Series) -> np.ndarray:
        """The nearest step to each time."""
        steps = np.rint((_ticks(times, self.unit) - self.origin) / self.step).astype(np.int64)
        weeks, slot = np.divmod(steps, self.slots)
        return np.asarray(weeks * len(self.used) + np.searchsorted(self.used, slot))

    def time(self, numbers: np.ndarray) -> pd.Series:
        weeks, rank = np.divmod(numbers, len(self.used))
        ticks = self.origin + (weeks * self.slots + np.take(self.used, rank)) * self.step
        if self.unit is None:
            return pd.Series(ticks)
        times = np.rint(ticks).astype(np.int64).astype(f"datetime64[{self.unit}]")
        if self.unit == "M":
            last_days = (times + 1).astype("datetime64[D]") - 1
            times = np.minimum(times.astype("datetime64[D]") + self.day_of_month - 1, last_days)
        return pd.Series(times.astype("datetime64[us]"))

    def __str__(self) -> str:
        if self.unit == "us":
            return str(pd.Timedelta(self.step, "us").to_pytimedelta()).removesuffix(", 0:00:00")
        return f"{self.step:g} months" if self.unit else f"{self.step:g}"


def _ticks(times: pd.Series, unit: str | None) -> np.ndarray:
    values = times.to_numpy()
    return (values.astype(f"datetime64[{unit}]").astype(np.int64) if unit else values).astype(float)


def _usual_step(ticks: np.ndarray, series: np.ndarray) -> float:
    """The commonest interval within a series, or the median if the clock wanders."""
    order = np.lexsort((ticks, series))
    intervals = np.diff(ticks[order])[np.diff(series[order]) == 0]
    intervals = intervals[intervals > 0]
    if not len(intervals):
        return 1.0
    lengths, counts = np.unique(intervals, return_counts=True)
    regular = counts.max() > 0.25 * len(intervals)
    return float(lengths[counts.argmax()] if regular else np.median(intervals))
