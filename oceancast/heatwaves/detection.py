"""Detection on xarray data: one series, sites or a grid, in memory or in Dask blocks."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from oceancast.heatwaves.calendar import Years
from oceancast.heatwaves.definition import PERCENTILE, Definition
from oceancast.heatwaves.detector import Detector
from oceancast.heatwaves.scanning import Block
from oceancast.readers.arrays import daily_temperature, require_daily

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Detection:
    """The events of a record, and what follows from them."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self._blocks = detector, list(detector.blocks())
        self.events = self._table(detector.events)
        self.baseline = detector.years  # the years used
        self.notes = detector.notes()  # wherever the record falls short of the baseline asked for

    @cached_property
    def climatology(self) -> xr.Dataset:
        """`seas` and `thresh` over (doy, ...), and `baseline_days`."""
        return self._detector.climatology(self._blocks)

    @cached_property
    def annual(self) -> pd.DataFrame:
        """The events' count, days and mean metrics for each place and year."""
        return self._table(self._detector.annual)

    @cached_property
    def trends(self) -> pd.DataFrame:
        """Each annual metric's change a decade at each place, with its interval and p-value."""
        return self._table(self._detector.trends)

    def plot(self, events: pd.DataFrame | None = None) -> "Figure":
        """Draw the largest event, or the largest of some rows of `events`, with its categories."""
        from oceancast.heatwaves.plotting import plot_event

        return plot_event(self._detector, self.events if events is None else events)

    def _table(self, rows_of: Callable[[Block], pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(map(rows_of, self._blocks), ignore_index=True)


def detect(
    temperature: xr.DataArray,
    baseline: Years | None = None,
    *,
    moving_baseline: int | None = None,
    detrend: bool = False,
    percentile: float = PERCENTILE,
    cold: bool = False,
    bridge_days: int = 0,
) -> Detection:
    """Find the heatwaves, or the cold spells, in daily temperatures over `time` and any places.

    Days are judged against the years of `baseline`, or against the `moving_baseline` years before
    their own. With `detrend`, a fixed baseline follows each place's linear trend (Jacox et al.
    2020). Absent days count as missing, and `bridge_days` first fills gaps up to that long.
    Placeholders, sub-daily readings and a 365-day calendar are treated as they are in a file.
    """
    definition = Definition(baseline, moving_baseline, detrend, percentile, cold, bridge_days)
    return Detection(Detector(require_daily(daily_temperature(temperature)), definition))


def fit_climatology(
    temperature: xr.DataArray, baseline: Years, *, percentile: float = PERCENTILE
) -> xr.Dataset:
    """Return `seas` and `thresh` by day of the year, without looking for events."""
    definition = Definition(baseline, percentile=percentile)
    detector = Detector(daily_temperature(temperature), definition, find_events=False)
    return detector.climatology(list(detector.blocks()))
