"""Sliding windows over a table. A window is named by its origin, the last row of its history."""

import numpy as np

from oceancast.errors import InputError
from oceancast.models.series.features import carried_forward, encode, training_runs
from oceancast.models.series.rows import TEST, TRAINING, VALIDATION, Rows
from oceancast.models.series.stationarity import adf, differences_needed

FEWEST_TRAINING_WINDOWS = 10


class Windows:
    """The target is standardised by its training rows throughout."""

    def __init__(self, rows: Rows, history: int, horizon: int) -> None:
        self.rows, self.history, self.horizon = rows, history, horizon
        self.training, self.validation, self.test = self._origins()
        taught = rows.target[rows.part == TRAINING]
        self.mean, self.deviation = float(np.nanmean(taught)), float(np.nanstd(taught))
        if np.nanmin(taught) == np.nanmax(taught):
            raise InputError("The target never changes in the training rows. Choose another.")
        self.observed = (rows.target - self.mean) / self.deviation
        self.filled = np.nan_to_num(carried_forward(self.observed, rows))
        self.inputs = encode(rows)
        runs = training_runs(self.observed, rows)
        self.unit_root_test = adf(runs)
        self.differences = min(differences_needed(runs), history - 1)

    def past(self, values: np.ndarray, origins: np.ndarray) -> np.ndarray:
        return np.asarray(values.take(origins[:, None] + np.arange(1 - self.history, 1), axis=0))

    def future(self, origins: np.ndarray) -> np.ndarray:
        """What followed each origin. NaN in gaps, and past the end of its run or part."""
        ahead = origins[:, None] + np.arange(1, self.horizon + 1)
        rows = ahead.clip(max=len(self.observed) - 1)
        run, part = self.rows.run[rows], self.rows.part[rows]
        inside = (ahead == rows) & (run == run[:, :1]) & (part == part[:, :1])
        return np.where(inside, self.observed[rows], np.nan)

    def differenced(self, origins: np.ndarray) -> np.ndarray:
        """The target's history, differenced until stationary. Zeros take the places lost."""
        changes = np.diff(self.past(self.filled, origins), self.differences)
        return np.pad(changes, ((0, 0), (self.differences, 0))) if self.differences else changes

    def persisted(self, origins: np.ndarray) -> np.ndarray:
        return np.asarray(self.filled[origins, None].repeat(self.horizon, axis=1))

    def continued(self, origins: np.ndarray) -> np.ndarray:
        """The future if all those differences were zero: the mean, the last value, or a line."""
        future = np.zeros((len(origins), self.horizon))
        for order in reversed(range(self.differences)):
            last = np.diff(self.past(self.filled, origins), order)[:, -1:]
            future = last + (future.cumsum(axis=1) if order < self.differences - 1 else future)
        return future

    def _origins(self) -> list[np.ndarray]:
        """Training may use part of a future. Scores use whole ones, so that leads weigh alike."""
        rows, seen = self.rows, ~np.isnan(self.rows.target)
        first = np.flatnonzero(seen[:-1] & (rows.age[:-1] >= self.history - 1)) + 1
        first = first[rows.run[first] == rows.run[first - 1]]
        stretch = rows.run * 3 + rows.part
        end = np.minimum(first + self.horizon, np.searchsorted(stretch, stretch[first], "right"))
        seen_before = np.r_[0, seen.cumsum()]
        usable = seen_before[end] > seen_before[first]
        whole = usable & (end - first == self.horizon)
        training, complete, validation, test = (
            first[wanted & (rows.part[first] == part)] - 1
            for part, wanted in zip(
                (TRAINING, TRAINING, VALIDATION, TEST), (usable, whole, whole, whole), strict=True
            )
        )
        if len(complete) < FEWEST_TRAINING_WINDOWS or not len(validation) or not len(test):
            raise InputError(
                f"Too few rows for a history of {self.history} and a horizon of {self.horizon}: "
                f"the {seen.sum():,} values give {len(complete)} whole windows for training, "
                f"{len(validation)} for validation and {len(test)} for the test. "
                "Shorten the history or the horizon, or give a longer table."
            )
        return [training, validation, test]
