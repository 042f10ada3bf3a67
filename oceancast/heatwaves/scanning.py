"""The work on one block of places: its climatology, and then its events."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from oceancast.arrays import Doubles, Floats, Indices
from oceancast.heatwaves.blocks import DailyRecord
from oceancast.heatwaves.calendar import DAYS, Years
from oceancast.heatwaves.climatology import linear_trend, pool_columns, seasonal_curves
from oceancast.heatwaves.definition import Definition
from oceancast.heatwaves.metrics import EventRows, Timeline
from oceancast.heatwaves.rules import bridge_gaps
from oceancast.heatwaves.sorting import LANES
from oceancast.steps import day_numbers


@dataclass(frozen=True)
class Block:
    """What was found at some places, in the signed series: negated, for cold spells."""

    cells: Indices  # flat indices into the whole of space
    curves: Doubles  # the mean and threshold, over (2, baseline, day of year, cell)
    slopes: Doubles  # the trend that was taken off, in degrees a day
    baseline_days: Indices  # over (baseline, cell); -1 where nothing was ever observed
    judged_days: Indices  # with a value and a threshold, over (year, cell)
    counts: Indices  # a row for each event, whose `cell` counts within this block
    measures: Doubles


@dataclass(frozen=True)
class Scanner:
    """Turns a block of temperatures into a `Block`. It holds no data, so it travels to workers."""

    definition: Definition
    positions: Indices  # of the input's steps, among consecutive days
    timeline: Timeline
    pools: dict[Years, Indices]  # for each distinct baseline
    find_events: bool

    @classmethod
    def plan(cls, record: DailyRecord, definition: Definition, *, find_events: bool) -> Self:
        days, by_year = record.days, definition.baselines(record.days)
        pools = {years: pool_columns(days, years) for years in dict.fromkeys(by_year.values())}
        year = days.year.to_numpy() - days[0].year
        baseline = np.array([list(pools).index(years) for years in by_year.values()])[year]
        middle = next(iter(pools.values())).mean()
        timeline = Timeline(
            (baseline * DAYS + day_numbers(days)).astype(np.uint32),
            year.astype(np.uint32),
            np.arange(len(days)) - middle,
        )
        return cls(definition, record.positions, timeline, pools, find_events)

    def __call__(self, values: Floats, cells: Indices) -> Block:
        room = -(-len(cells) // LANES) * LANES
        curves, slopes = np.full((2, len(self.pools), DAYS, room), np.nan), np.zeros(room)
        observed = np.full((len(self.pools), room), -1)
        judged = np.zeros((int(self.timeline.years[-1]) + 1, room), np.int64)
        events = EventRows(len(self.timeline.years), room if self.find_events else 0)
        for lanes, given, sea in self._batches(values.reshape(len(values), -1)):
            series, elapsed = given, self.timeline.elapsed
            if self.definition.detrend:
                slopes[lanes] = linear_trend(given, elapsed, self.timeline.curve_rows)
                series = given - np.outer(elapsed, slopes[lanes])
            for number, columns in enumerate(self.pools.values()):
                fitted, days = seasonal_curves(series, columns, self.definition.quantile)
                curves[:, number, :, lanes] = fitted
                observed[number, lanes] = np.where(sea, days, -1)
            if self.find_events:
                own = np.ascontiguousarray(curves[..., lanes]).reshape(2, -1, LANES)
                judged[:, lanes] = events.add(
                    lanes.start, series, own, slopes[lanes], self.timeline
                )
        used = np.s_[..., : len(cells)]
        by_cell = curves[used], slopes[used], observed[used], judged[used]
        return Block(cells, *by_cell, *events.filled)

    def _batches(self, values: Floats) -> Iterator[tuple[slice, Doubles, np.ndarray]]:
        """Yield some cells' signed series over (consecutive day, lane), and which have any data."""
        values = np.ascontiguousarray(values, np.result_type(values.dtype, np.float32))
        series = np.full((len(self.timeline.years), LANES), np.nan)
        for start in range(0, values.shape[1], LANES):
            sea = _gather(values, start, self.positions, self.definition.sign, series) > 0
            if not sea.any():
                continue
            bridged = series
            if longest := self.definition.bridge_days:
                bridged = np.ascontiguousarray(bridge_gaps(series.T, longest, ends=True).T, float)
            yield slice(start, start + LANES), bridged, sea


@njit(cache=True, nogil=True)
def _gather(
    values: Floats, start: int, positions: Indices, sign: float, series: Doubles
) -> Indices:
    """Copy the cells from `start` on into `series`, and return how many values each has."""
    width, counts = min(LANES, values.shape[1] - start), np.zeros(LANES, np.int64)
    series[:, width:] = np.nan
    for step in range(len(values)):
        given, day = values[step, start:], np.uint32(positions[step])
        for lane in range(width):
            value = sign * given[lane]
            series[day, lane] = value if abs(value) < np.inf else np.nan
            counts[lane] += abs(value) < np.inf
    return counts
