"""Detection on xarray data: one series, sites or a grid, in memory or in Dask blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Doubles, Floats, Indices
from oceancast.config.alerting import CATEGORIES
from oceancast.heatwaves.blocks import Cube, map_blocks
from oceancast.heatwaves.calendar import DAYS, Years, covered_years, day_numbers, shortfall
from oceancast.heatwaves.climatology import pool_columns, seasonal_curves
from oceancast.heatwaves.metrics import COUNTS, INTENSITIES, RATES, measure_events
from oceancast.heatwaves.rules import bridge_gaps

BATCH = 16  # cells worked on together: few enough to stay in the processor's cache
THIN = 0.8  # of the baseline's days. A place observed less often is pointed out.


@dataclass(frozen=True)
class Detection:
    events: pd.DataFrame
    climatology: xr.Dataset  # seas and thresh over (doy, ...), and baseline_days
    baseline: Years  # the years used
    notes: list[str]  # wherever the record falls short of the baseline asked for


@dataclass(frozen=True)
class Found:
    """What one block holds. `cells` are flat indices into the whole of space."""

    cells: Indices
    mean: Doubles
    threshold: Doubles
    baseline_days: Indices  # -1 where nothing was ever observed
    counts: Indices
    measures: Doubles


def detect(
    temperature: xr.DataArray, baseline: Years, *, cold: bool = False, bridge_days: int = 0
) -> Detection:
    """Find the heatwaves, or the cold spells, in daily temperatures over `time` and any places.

    Absent days count as missing. `bridge_days` first fills gaps up to that long.
    """
    search = Search(temperature, baseline, cold=cold, bridge_days=bridge_days)
    blocks = list(search.blocks())
    events = pd.concat([search.table(block) for block in blocks], ignore_index=True)
    return Detection(events, search.climatology(blocks), search.years, search.notes())


def fit_climatology(temperature: xr.DataArray, baseline: Years) -> xr.Dataset:
    """Return `seas` and `thresh` by day of the year, without looking for events."""
    search = Search(temperature, baseline)
    return search.climatology(list(search.blocks(events=False)))


class Search:
    """A detection that hands its results over block by block, so that a grid may be of any size."""

    def __init__(
        self,
        temperature: xr.DataArray,
        baseline: Years,
        *,
        cold: bool = False,
        bridge_days: int = 0,
    ) -> None:
        self.cube = Cube.of(temperature)
        self.years = covered_years(baseline, self.cube.days[0], self.cube.days[-1])
        self.baseline, self.sign, self.bridge_days = baseline, -1.0 if cold else 1.0, bridge_days
        self.places = self.thin = self.unjudged = 0

    def blocks(self, *, events: bool = True) -> Iterator[Found]:
        calendar = self.cube.days
        job = _Job(
            self.cube.positions,
            day_numbers(calendar),
            pool_columns(calendar, self.years),
            self.sign,
            self.bridge_days,
            events,
        )
        full = 365 * (self.years[1] - self.years[0] + 1)
        for found in map_blocks(job, self.cube):
            sea, judged = found.baseline_days >= 0, np.isfinite(found.threshold).all(axis=1)
            self.places += int(sea.sum())
            self.unjudged += int((sea & ~judged).sum())
            self.thin += int((judged & (found.baseline_days < THIN * full)).sum())
            yield found

    def notes(self) -> list[str]:
        """Say where the baseline fell short, in the blocks seen so far."""
        span = f"{self.years[0]}-{self.years[1]}"
        notes = [shortfall(self.baseline, self.years)]
        if self.thin:
            notes.append(
                f"{self.thin} of {self.places} places were observed on under {THIN:.0%} of the "
                f"days in {span}, so their thresholds are less sure."
            )
        if self.unjudged:
            notes.append(
                f"{self.unjudged} of {self.places} places have too few data in {span} for a "
                "threshold, in some seasons or all. No event is found there then."
            )
        return [note for note in notes if note]

    def table(self, found: Found) -> pd.DataFrame:
        counts = dict(zip(COUNTS, found.counts.T, strict=True))
        measures = dict(zip(INTENSITIES + RATES, found.measures.T, strict=True))
        cells, days = found.cells[counts.pop("cell")], self.cube.days.to_numpy()
        reached = found.counts[:, -len(CATEGORIES) :] > 0
        highest = (reached * np.arange(len(CATEGORIES))).max(axis=1, initial=0)
        columns: dict[str, Any] = {
            "event_no": counts.pop("event_no"),
            **{f"date_{at}": days[counts[f"index_{at}"]] for at in ("start", "end", "peak")},
            **counts,
            **{n: measures[n] * (1 if "_var" in n else self.sign) for n in INTENSITIES},
            "category": pd.Categorical.from_codes(highest, pd.Index(CATEGORIES), ordered=True),
            **{name: measures[name] for name in RATES},
            **self.cube.name_places(cells),
        }
        return pd.DataFrame(columns, copy=False)

    def climatology(self, blocks: list[Found]) -> xr.Dataset:
        space = self.cube.space
        curves, observed = np.empty((2, space.size, DAYS)), np.empty(space.size, np.int64)
        for found in blocks:
            curves[0, found.cells], curves[1, found.cells] = found.mean, found.threshold
            observed[found.cells] = found.baseline_days.clip(min=0)
        curves *= self.sign
        seas, thresh = np.moveaxis(curves, 2, 1).reshape(2, DAYS, *space.shape)
        return xr.Dataset(
            {
                "seas": (("doy", *space.dims), seas),
                "thresh": (("doy", *space.dims), thresh),
                "baseline_days": (space.dims, observed.reshape(space.shape)),
            },
            {"doy": np.arange(1, DAYS + 1), **space.coords},
            {"baseline_start": self.years[0], "baseline_end": self.years[1]},
        )


@dataclass(frozen=True)
class _Job:
    positions: Indices  # of the input's steps, among consecutive days
    days: Indices
    columns: Indices
    sign: float
    bridge_days: int
    events: bool

    def __call__(self, block: Floats, cells: Indices) -> Found:
        curves = np.full((2, len(cells), DAYS), np.nan)
        observed = np.full(len(cells), -1)
        counts: list[Indices] = [np.empty((0, len(COUNTS)), np.int64)]
        measures = [np.empty((0, len(INTENSITIES) + len(RATES)))]
        for batch, series in self._batches(block.reshape(len(block), -1)):
            mean, threshold, observed[batch] = seasonal_curves(series, self.columns)
            curves[:, batch] = mean, threshold
            if self.events:
                numbers, sizes = measure_events(series, mean, threshold, self.days)
                numbers[:, 0] = batch[numbers[:, 0]]
                counts.append(numbers)
                measures.append(sizes)
        return Found(
            cells, curves[0], curves[1], observed, np.concatenate(counts), np.concatenate(measures)
        )

    def _batches(self, block: Floats) -> Iterator[tuple[Indices, Doubles]]:
        """Yield a few sea cells at a time, as consecutive days over (cell, day)."""
        for start in range(0, block.shape[1], BATCH):
            part = np.ascontiguousarray(block[:, start : start + BATCH]).T
            series = np.full((len(part), len(self.days)), np.nan)
            whole = len(self.positions) == len(self.days)
            series[:, slice(None) if whole else self.positions] = part * self.sign
            seen = np.isfinite(series)
            if not seen.all():
                series[~seen] = np.nan
            if len(sea := np.flatnonzero(seen.any(axis=1))):
                series = series[sea]
                if self.bridge_days:
                    series = bridge_gaps(series, self.bridge_days, ends=True)
                yield start + sea.astype(np.int64), np.asarray(series, np.float64)
