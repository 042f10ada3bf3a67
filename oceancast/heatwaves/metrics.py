"""Find the events in daily series, and measure each."""

from typing import NamedTuple

import numpy as np
from numba import njit

from oceancast.arrays import Doubles, Flags, Indices
from oceancast.heatwaves.rules import category_of, is_hot, next_event
from oceancast.heatwaves.sorting import LANES

COUNTS = (
    *("cell", "event_no", "index_start", "index_end", "index_peak", "duration"),
    *("duration_moderate", "duration_strong", "duration_severe", "duration_extreme"),
)
# Against the seasonal mean, against the threshold, and absolute.
INTENSITIES = tuple(
    f"intensity_{statistic}{scale}"
    for scale in ("", "_relThresh", "_abs")
    for statistic in ("max", "mean", "var", "cumulative")
)
RATES = ("rate_onset", "rate_decline")
GROUP = 8  # flags in a 64-bit word


class Timeline(NamedTuple):
    """For each consecutive day of a record, what it is judged against."""

    curve_rows: Indices  # its row in the seasonal curves
    years: Indices  # its calendar year, counted from the record's first
    elapsed: Doubles  # days since the middle of the baseline, where a trend counts as zero


class EventRows:
    """Each event's `COUNTS`, and its `INTENSITIES` and `RATES`, written once and never copied.

    There is room for all the events there could be. Rows that stay unused take no memory.
    """

    def __init__(self, days: int, cells: int) -> None:
        most = cells * (days // 8 + 1)  # five days and a gap of three
        self._counts = np.empty((most, len(COUNTS)), np.int64)
        self._measures = np.empty((most, len(INTENSITIES) + len(RATES)))
        self._found = 0

    @property
    def filled(self) -> tuple[Indices, Doubles]:
        return self._counts[: self._found], self._measures[: self._found]

    def add(
        self, first_cell: int, series: Doubles, curves: Doubles, slopes: Doubles, timeline: Timeline
    ) -> Indices:
        """Add the events of series over (day, lane), and return the days judged in each year.

        `curves` holds the mean and threshold over (row, lane). `slopes` is the trend that was
        taken off the series, which the absolute intensities get back.
        """
        mean, threshold = curves
        judged = np.zeros((int(timeline.years[-1]) + 1, LANES), np.int64)
        hot = _hot_days(series, mean, threshold, timeline, judged)
        # Over (group, day, lane in the group), so that one lane's days fit in the cache.
        grouped = hot.view(np.uint64).T.copy().view(np.bool_).reshape(-1, len(hot), GROUP)
        counts, measures = self._counts[self._found :], self._measures[self._found :]
        found = _scan(series, mean, threshold, slopes, timeline, grouped, counts, measures)
        counts[:found, 0] += first_cell
        self._found += found
        return judged


@njit(cache=True, nogil=True)
def _hot_days(
    series: Doubles, mean: Doubles, threshold: Doubles, timeline: Timeline, judged: Indices
) -> Flags:
    """Mark the days above the threshold, and count each year's days that could be judged."""
    hot = np.empty(series.shape, np.bool_)
    for day in range(len(series)):
        row, year = timeline.curve_rows[day], timeline.years[day]
        for lane in range(LANES):
            hot[day, lane] = is_hot(series[day, lane], mean[row, lane], threshold[row, lane])
        for lane in range(LANES):
            judged[year, lane] += not np.isnan(series[day, lane] - threshold[row, lane])
    return hot


@njit(cache=True, nogil=True)
def _scan(
    series: Doubles,
    mean: Doubles,
    threshold: Doubles,
    slopes: Doubles,
    timeline: Timeline,
    hot: Flags,
    counts: Indices,
    measures: Doubles,
) -> int:
    """Measure each lane's events, on a copy of their days that lies together in memory."""
    days, rows, elapsed = len(series), timeline.curve_rows, timeline.elapsed
    event, found = np.empty((4, days)), 0
    for lane in range(LANES):
        flags, slope, number = hot[lane // GROUP, :, lane % GROUP], slopes[lane], 0
        first, stop = next_event(flags, 0)
        while first < stop:
            number += 1
            for signed in range(max(first - 1, 0), min(stop + 1, days)):
                day = np.uint32(signed)  # which spares each index a check for being negative
                row = rows[day]
                value, usual = series[day, lane], mean[row, lane]
                event[0, day] = value if value == value else usual
                event[1, day], event[2, day] = usual, threshold[row, lane]
                event[3, day] = slope * elapsed[day]
            counts[found, 0], counts[found, 1] = lane, number
            _measure(event, first, stop - 1, counts[found], measures[found])
            found += 1
            first, stop = next_event(flags, stop)
    return found


@njit(cache=True, nogil=True, inline="always")
def _intensities(event: Doubles, day: int) -> tuple[float, float, float]:
    """Return a day's value against the mean, against the threshold, and as it was measured."""
    value = event[0, day]
    anomaly = value - event[1, day]
    return anomaly if anomaly == anomaly else 0.0, value - event[2, day], value + event[3, day]


@njit(cache=True, nogil=True, error_model="numpy")
def _measure(event: Doubles, first: int, last: int, counts: Indices, out: Doubles) -> None:
    """Measure an event from rows of its values, mean, threshold and trend over the days.

    All three maxima are read on the peak: the first day of largest anomaly.
    """
    duration, peak, highest = last - first + 1, first, -np.inf
    counts[6:] = 0
    for day in range(first, last + 1):
        anomaly = _intensities(event, day)[0]
        if anomaly > highest:
            peak, highest = day, anomaly
        category = category_of(event[0, day], event[1, day], event[2, day])
        if category > 0:
            counts[5 + category] += 1
    counts[2], counts[3], counts[4], counts[5] = first, last, peak, duration

    # Sums are taken about the peak's values, which keeps the variances accurate.
    tops = _intensities(event, peak)
    sums = squares = (0.0, 0.0, 0.0)
    for day in range(first, last + 1):
        a, b, c = _intensities(event, day)
        a, b, c = a - tops[0], b - tops[1], c - tops[2]
        sums = (sums[0] + a, sums[1] + b, sums[2] + c)
        squares = (squares[0] + a * a, squares[1] + b * b, squares[2] + c * c)
    for scale in range(3):
        shift = sums[scale] / duration
        out[4 * scale] = tops[scale]
        out[4 * scale + 1] = tops[scale] + shift
        out[4 * scale + 2] = np.sqrt(max(squares[scale] / duration - shift * shift, 0.0))
        out[4 * scale + 3] = tops[scale] * duration + sums[scale]

    for column, edge, beyond in ((12, first, first - 1), (13, last, last + 1)):
        level, span = _intensities(event, edge)[0], float(abs(peak - edge))
        if 0 <= beyond < event.shape[1]:
            level, span = (level + _intensities(event, beyond)[0]) / 2, span + 0.5
        out[column] = (highest - level) / span if span else 0.0
