"""What the daily members read: the recent past at a cell and around it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oceancast.models.anomalies import Anomalies
from oceancast.models.layout import Floats, Indices

WINDOW = 90
SPANS = (7, 30, 120, 365, 1095)
HISTORY = max(SPANS)


def channels(data: Anomalies) -> Floats:
    """Return inputs over (cell, time, channel), with zeros for a window before the record."""
    target = data.values[0]
    if data.layout.is_grid:
        around = [data.layout.smooth(target, width) for width in (1, 3, 10)]
    else:
        around = [np.broadcast_to(target.mean(axis=1, keepdims=True), target.shape)]
    fields = [*data.values, *around]
    stacked = np.zeros((data.layout.size, WINDOW - 1 + len(target), len(fields)), np.float32)
    for index, field in enumerate(fields):
        stacked[:, WINDOW - 1 :, index] = field.T
    return stacked


def running_sums(data: Anomalies) -> Floats:
    return np.cumulative_sum(data.values[0].T, axis=1, include_initial=True)


def history(data: Anomalies, starts: Indices, cells: Indices, steps: int = WINDOW) -> Floats:
    windows = sliding_window_view(data.derived(channels)[:, WINDOW - steps :], steps, axis=1)
    return windows.swapaxes(-1, -2)[cells, starts]


def summary(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    recent = history(data, starts, cells, 4)
    sums = data.derived(running_sums)
    means = [
        (sums[cells, starts + 1] - sums[cells, (starts + 1 - n).clip(min=0)]) / n for n in SPANS
    ]
    changes = np.diff(recent, axis=-2).reshape(*recent.shape[:-2], -1)
    return np.concatenate([recent[..., -1, :], 3 * changes, np.stack(means, -1)], -1).astype("f4")


def features(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    return summary(data, starts, cells[:, None])
