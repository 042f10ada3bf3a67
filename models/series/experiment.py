"""KD4SP on a table, from its columns to its scores and its forecast."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from oceancast.models.series.columns import Columns
from oceancast.models.series.forecasting import Corrected, Forecast, LeastSquares, Settings
from oceancast.models.series.rows import in_file_order, in_time_order
from oceancast.models.series.windows import Windows
from oceancast.verification import scores

Protocol = Literal["time", "paper"]

WINDOWS_AT_ONCE = 4096


def windows_of(columns: Columns, history: int, horizon: int, protocol: Protocol) -> Windows:
    rows = (
        in_file_order(columns) if protocol == "paper" else in_time_order(columns, history, horizon)
    )
    return Windows(rows, history, horizon)


def errors_on_test(windows: Windows, forecast: Forecast) -> dict[str, float]:
    """Standardised and undifferenced, over every window of the last tenth."""
    blocks = np.array_split(windows.test, -(-len(windows.test) // WINDOWS_AT_ONCE))
    made, actual = np.concatenate([forecast(b) for b in blocks]), windows.future(windows.test)
    return {"mae": float(scores.mae(made, actual)), "mse": float(scores.mse(made, actual))}


@dataclass(frozen=True)
class Experiment:
    windows: Windows
    model: Corrected

    @classmethod
    def run(cls, windows: Windows, settings: Settings) -> "Experiment":
        model = Corrected(windows, LeastSquares(windows))
        model.fit(settings)
        return cls(windows, model)

    def report(self) -> dict[str, Any]:
        windows, test = self.windows, self.windows.unit_root_test
        return {
            **errors_on_test(windows, self.model),
            "least_squares": errors_on_test(windows, self.model.base),
            "persistence": errors_on_test(windows, windows.persisted),
            "test_windows": len(windows.test),
            "adf": None if np.isnan(test.statistic) else test._asdict(),
            "differences": windows.differences,
            "notes": windows.rows.notes,
        }

    def forecast(self) -> pd.DataFrame:
        """Go on from the end of each series, in the target's units. Rows are in time order."""
        windows, rows = self.windows, self.windows.rows
        assert rows.timeline is not None
        assert rows.time is not None
        keys = rows.predictors[rows.series]
        ends = (
            ~keys.duplicated(keep="last").to_numpy()
            if rows.series
            else np.arange(len(keys)) == len(keys) - 1
        )
        origins = np.flatnonzero(ends & (rows.age >= windows.history - 1))
        leads = np.arange(1, windows.horizon + 1)
        steps = np.add.outer(rows.timeline.number(rows.time.iloc[origins]), leads)
        table = keys.iloc[origins.repeat(len(leads))].reset_index(drop=True)
        return table.assign(
            time=rows.timeline.time(steps.ravel()),
            lead=np.tile(leads, len(origins)),
            forecast=windows.mean + windows.deviation * self.model(origins).ravel(),
        )
