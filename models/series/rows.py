"""The two ways to order a table's rows and divide them into training, validation and test."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from oceancast.errors import InputError
from oceancast.models.series.columns import Columns
from oceancast.models.series.timeline import Timeline

TRAINING, VALIDATION, TEST = range(3)
MOST_STEPS = 5_000_000


@dataclass(frozen=True)
class Rows:
    """One row a step. A run is a stretch of one series, and no window leaves its run."""

    target: np.ndarray
    predictors: pd.DataFrame
    time: pd.Series | None
    run: np.ndarray
    part: np.ndarray
    series: list[str] = field(default_factory=list)
    timeline: Timeline | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def age(self) -> np.ndarray:
        """How many rows of its run come before each row."""
        return np.arange(len(self.run)) - np.searchsorted(self.run, self.run)


def in_file_order(columns: Columns) -> Rows:
    """The paper's protocol: the file is one series, whatever its dates say, and is cut 8:1:1."""
    count = len(columns.target)
    part = np.digitize(np.arange(count), [int(0.8 * count), int(0.9 * count)])
    run = np.zeros(count, np.int64)
    notes = ["Rows are taken as one series, in the file's order."]
    return Rows(columns.target.to_numpy(), columns.predictors, columns.time, run, part, notes=notes)


def in_time_order(columns: Columns, history: int, horizon: int) -> Rows:
    """Each series on regular steps, with gaps left empty. All are cut at the same two dates."""
    table, series, notes = columns.predictors, _series_numbers(columns), []
    times = columns.time
    if times is None:
        times = pd.Series(series).groupby(series).cumcount().astype(float)
        notes.append("No time column was found, so each series is taken in the file's order.")
    dated = times.notna().to_numpy()
    if not dated.all():
        notes.append(f"Left out {(~dated).sum():,} rows that have no time.")
    if not (dated & columns.target.notna()).any():
        raise InputError("No row has both a time and a value of the target. Check those columns.")
    times, series, table, target = times[dated], series[dated], table[dated], columns.target[dated]

    timeline = Timeline.of(times, series)
    steps = [series, timeline.number(times)]
    target = target.groupby(steps).mean()
    numbers = table.select_dtypes(["number", "bool"]).columns.difference(columns.series, sort=False)
    means, firsts = table[numbers].groupby(steps).mean(), table.drop(columns=numbers).groupby(steps)
    table = pd.concat([means, firsts.first()], axis=1).reindex(target.index)

    index, run = _every_step(target.dropna().index, longest_gap=history + horizon)
    notes += _describe(columns, timeline, len(times) - len(target), len(index) - target.count())
    table = table.reindex(index).reset_index(drop=True)
    table[columns.series] = table[columns.series].groupby(run).ffill()
    values, step = target.reindex(index).to_numpy(), index.get_level_values(1).to_numpy()
    part = _cut_by_date(step, ~np.isnan(values), horizon)
    return Rows(values, table, timeline.time(step), run, part, columns.series, timeline, notes)


def _series_numbers(columns: Columns) -> np.ndarray:
    if not columns.series:
        return np.zeros(len(columns.target), np.int64)
    return columns.predictors.groupby(columns.series, dropna=False).ngroup().to_numpy()


def _every_step(observed: pd.Index, longest_gap: int) -> tuple[pd.MultiIndex, np.ndarray]:
    """Add the steps missing from (series, step), and start a new run after a longer gap."""
    series, step = (observed.get_level_values(level).to_numpy() for level in (0, 1))
    firsts = np.flatnonzero(np.r_[True, (np.diff(series) != 0) | (np.diff(step) > longest_gap)])
    lengths = np.maximum.reduceat(step, firsts) - step[firsts] + 1
    if lengths.sum() > MOST_STEPS:
        raise InputError(
            f"With its gaps the table has {lengths.sum():,} steps, and the limit is "
            f"{MOST_STEPS:,}. Average it to a longer step, or keep fewer series."
        )
    run = np.repeat(np.arange(len(firsts)), lengths)
    age = np.arange(len(run)) - (lengths.cumsum() - lengths)[run]
    return pd.MultiIndex.from_arrays([series[firsts][run], step[firsts][run] + age]), run


def _cut_by_date(step: np.ndarray, observed: np.ndarray, horizon: int) -> np.ndarray:
    """8:1:1 by observations, with the last two parts widened until each holds a whole forecast."""
    validation, test = np.quantile(step[observed], [0.8, 0.9], method="higher")
    test = min(test, step.max() + 1 - horizon)
    return np.digitize(step, [min(validation, test - horizon), test])


def _describe(columns: Columns, timeline: Timeline, repeated: int, absent: int) -> list[str]:
    notes = []
    if columns.time is not None:
        notes.append(f"Time is in steps of {timeline}.")
    if columns.series:
        count = _series_numbers(columns).max() + 1
        notes.append(f"Found {count:,} series, told apart by {' and '.join(columns.series)}.")
    if repeated:
        notes.append(f"Averaged {repeated:,} rows into others of the same series and step.")
    if absent:
        notes.append(f"{absent:,} steps have no value of the target, and are not scored.")
    return notes
