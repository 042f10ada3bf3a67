"""What the daily members read: the recent past at a cell, around it, and across the region.

`starts` and `cells` broadcast against each other, and features come on one last axis.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oceancast.arrays import Floats, Indices
from oceancast.models.data import surroundings
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.members.baselines import DAMPED
from oceancast.models.members.linear import Linear

WINDOW = surroundings.STEPS_READ[0]
SPANS = (7, 30, 120, 365, 1095)
REGIONAL_SPANS = (14, 60, surroundings.STEPS_READ[-1])
HISTORY = max(SPANS)
CHANGE_GAIN = 3  # brings a day's change near the size of an anomaly


def history(data: Anomalies, starts: Indices, cells: Indices, steps: int = WINDOW) -> Floats:
    """Return every variable and neighbourhood mean, over (..., step, channel)."""
    windows = sliding_window_view(data.derived(_channels)[:, WINDOW - steps :], steps, axis=1)
    return windows.swapaxes(-1, -2)[cells, starts - data.earliest]


def summary(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    """Return levels, changes, long means, slopes and zone means, some of them also by season."""
    # Features are worked out along a first axis, where NumPy's loops are long.
    recent = np.moveaxis(history(data, starts, cells, 4), (-2, -1), (0, 1)).copy()
    latest, changes = recent[-1], CHANGE_GAIN * np.diff(recent, axis=0)
    own, regional = data.derived(_running_sums)
    means = _means(own, starts, cells, SPANS)
    lasting = np.stack([*latest, *changes[-1], means[1]])
    angle = data.derived(_year_angle)[starts]
    parts = [
        *latest,
        *np.concatenate(changes),
        *means,
        *_means(regional, starts, cells, REGIONAL_SPANS),
        *(np.sin(angle) * lasting),
        *(np.cos(angle) * lasting),
        np.tanh(changes[-1, 0]),
        np.tanh(latest[0] - means[1]),
        *data.derived(_zones).T[:, starts],
        *data.derived(surroundings.slopes)(starts, cells),
    ]
    return np.moveaxis(np.stack(np.broadcast_arrays(*parts), dtype=np.float32), 0, -1)


def features(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    return summary(data, starts, cells[:, None])


LINEAR = Linear(features, penalty=1e-3, local_penalty=0.08, growth=1.5, base=DAMPED, caution=3)


def _channels(data: Anomalies) -> Floats:
    """Return inputs over (cell, time, channel), from the earliest start's window on.

    Steps before the record are zero.
    """
    fields = [*data.values, *data.derived(surroundings.neighbourhoods)]
    steps = WINDOW - 1 + len(data.times) - data.earliest
    stacked = np.zeros((data.layout.size, steps, len(fields)), np.float32)
    for index, field in enumerate(fields):
        stacked[:, -len(field) :, index] = field[-steps:].T
    return stacked


def _running_sums(data: Anomalies) -> list[Floats]:
    """Of the target and of its widest neighbourhood mean, each over (time + 1, cell)."""
    sums = np.zeros((2, len(data.times) + 1, data.layout.size), np.float32)
    fields = data.values[0], data.derived(surroundings.neighbourhoods)[-1]
    for total, field in zip(sums, fields, strict=True):
        for step, values in enumerate(field):  # cumsum would stride across rows, five times slower
            np.add(total[step], values, out=total[step + 1])
    return list(sums)


def _means(sums: Floats, starts: Indices, cells: Indices, spans: tuple[int, ...]) -> list[Floats]:
    def until(ends: Indices) -> Floats:
        return np.asarray(sums.take(ends.clip(min=0) * sums.shape[1] + cells))

    total = until(starts + 1)
    return [(total - until(starts + 1 - span)) / span for span in spans]


def _year_angle(data: Anomalies) -> Floats:
    angle: Floats = (2 * np.pi / 365.25 * data.times.day_of_year.to_numpy()).astype(np.float32)
    return angle


def _zones(data: Anomalies) -> Floats:
    """Return each zone's departure from the region, in level and in change, over (time, zone)."""
    means = data.derived(surroundings.zones)
    return np.hstack([means, CHANGE_GAIN * np.diff(means, axis=0, prepend=means[:1])])
