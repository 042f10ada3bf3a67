"""Find the events in daily series, and measure each."""

import numpy as np
from numba import njit

from oceancast.arrays import Doubles, Flags, Indices
from oceancast.heatwaves.rules import category_of, is_hot, next_event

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


def measure_events(
    series: Doubles, mean: Doubles, threshold: Doubles, days: Indices
) -> tuple[Indices, Doubles]:
    """Return a row for each event: its `COUNTS`, and its `INTENSITIES` and `RATES`.

    `series` is over (cell, day), the curves over (cell, day of year), and `days` links the two.
    """
    most = len(series) * (series.shape[1] // 8 + 1)  # five days and a gap of three
    counts = np.empty((most, len(COUNTS)), np.int64)
    measures = np.empty((most, len(INTENSITIES) + len(RATES)))
    found = _scan(series, mean, threshold, days.astype(np.uint16), counts, measures)
    return counts[:found].copy(), measures[:found].copy()


@njit(cache=True, nogil=True)
def _scan(
    series: Doubles,
    means: Doubles,
    thresholds: Doubles,
    days: Indices,
    counts: Indices,
    measures: Doubles,
) -> int:
    hot: Flags = np.empty(len(days), np.bool_)
    found = 0
    for cell in range(len(series)):
        values, mean, threshold = series[cell], means[cell], thresholds[cell]
        for day in range(len(days)):
            hot[day] = is_hot(values[day], mean[days[day]], threshold[days[day]])
        number = 0
        first, stop = next_event(hot, 0)
        while first < stop:
            number += 1
            row = counts[found]
            row[0], row[1], row[2], row[3], row[5] = cell, number, first, stop - 1, stop - first
            _measure(values, mean, threshold, days, row, measures[found])
            found += 1
            first, stop = next_event(hot, stop)
    return found


@njit(cache=True, nogil=True)
def _anomaly(values: Doubles, mean: Doubles, days: Indices, day: int) -> float:
    """A missing day counts as the seasonal mean."""
    anomaly: float = values[day] - mean[days[day]]
    return anomaly if anomaly == anomaly else 0.0


@njit(cache=True, nogil=True, error_model="numpy")
def _measure(
    values: Doubles, mean: Doubles, threshold: Doubles, days: Indices, row: Indices, out: Doubles
) -> None:
    """All three maxima are read on the peak: the first day of largest anomaly."""
    first, last, duration = row[2], row[3], row[5]
    peak, highest = first, -np.inf
    for category in range(1, 5):
        row[5 + category] = 0
    for day in range(first, last + 1):
        anomaly = _anomaly(values, mean, days, day)
        if anomaly > highest:
            peak, highest = day, anomaly
        category = category_of(values[day], mean[days[day]], threshold[days[day]])
        if category > 0:
            row[5 + category] += 1
    row[4] = peak

    # Sums are taken about the peak's values, which keeps the variances accurate.
    tops = (highest, values[peak] - threshold[days[peak]], values[peak])
    sums = squares = (0.0, 0.0, 0.0)
    for day in range(first, last + 1):
        anomaly = _anomaly(values, mean, days, day)
        value = anomaly + mean[days[day]]
        a, b, c = anomaly - tops[0], value - threshold[days[day]] - tops[1], value - tops[2]
        sums = (sums[0] + a, sums[1] + b, sums[2] + c)
        squares = (squares[0] + a * a, squares[1] + b * b, squares[2] + c * c)
    for scale in range(3):
        shift = sums[scale] / duration
        out[4 * scale] = tops[scale]
        out[4 * scale + 1] = tops[scale] + shift
        out[4 * scale + 2] = np.sqrt(max(squares[scale] / duration - shift * shift, 0.0))
        out[4 * scale + 3] = tops[scale] * duration + sums[scale]

    for column, edge, beyond in ((12, first, first - 1), (13, last, last + 1)):
        level, span = _anomaly(values, mean, days, edge), float(abs(peak - edge))
        if 0 <= beyond < len(days):
            level, span = (level + _anomaly(values, mean, days, beyond)) / 2, span + 0.5
        out[column] = (highest - level) / span if span else 0.0
