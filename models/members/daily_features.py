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

WINDOW = 90
SPANS = (7, 30, 120, 365, 1095)
REGIONAL_SPANS = (14, 60, surroundings.STEPS_READ)
HISTORY = max(SPANS)
CHANGE_GAIN = 3  # brings a day's change near the size of an anomaly


def history(data: Anomalies, starts: Indices, cells: Indices, steps: int = WINDOW) -> Floats:
    """Return every variable and neighbourhood mean, over (..., step, channel)."""
    windows = sliding_window_view(data.derived(_channels)[:, WINDOW - steps :], steps, axis=1)
    return windows.swapaxes(-1, -2)[cells, starts]


def summary(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    """Return levels, changes, long means, slopes and zone means, some of them also by season."""
    recent = history(data, starts, cells, 4)
    latest, changes = recent[..., -1, :], CHANGE_GAIN * np.diff(recent, axis=-2)
    own, regional = data.derived(_running_sums)
    means = _means(own, starts, cells, SPANS), _means(regional, starts, cells, REGIONAL_SPANS)
    lasting = np.concatenate([latest, changes[..., -1, :], means[0][..., 1:2]], -1)
    angle = data.derived(_year_angle)[starts, None]
    zones = data.derived(_zones)[starts]
    parts = [
        latest,
        changes.reshape(*latest.shape[:-1], -1),
        *means,
        np.sin(angle) * lasting,
        np.cos(angle) * lasting,
        np.tanh(changes[..., -1, :1]),
        np.tanh(latest[..., :1] - means[0][..., 1:2]),
        np.broadcast_to(zones, (*latest.shape[:-1], zones.shape[-1])),
        data.derived(surroundings.slopes)(starts, cells),
    ]
    return np.concatenate(parts, -1, dtype=np.float32)


def features(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    return summary(data, starts, cells[:, None])


LINEAR = Linear(features, penalty=1e-3, local_penalty=0.08, growth=1.5, base=DAMPED, caution=3)


def _channels(data: Anomalies) -> Floats:
    """Return inputs over (cell, time, channel), with zeros for a window before the record."""
    fields = [*data.values, *data.derived(surroundings.neighbourhoods)]
    stacked = np.zeros((data.layout.size, WINDOW - 1 + len(data.times), len(fields)), np.float32)
    for index, field in enumerate(fields):
        stacked[:, WINDOW - 1 :, index] = field.T
    return stacked


def _running_sums(data: Anomalies) -> list[Floats]:
    """Of the target and of its widest neighbourhood mean, each over (cell, time + 1)."""
    channels = data.derived(_channels)[:, WINDOW - 1 :]
    return [np.cumulative_sum(channels[..., n], axis=1, include_initial=True) for n in (0, -1)]


def _means(sums: Floats, starts: Indices, cells: Indices, spans: tuple[int, ...]) -> Floats:
    earlier = sums[cells[..., None], (starts[..., None] + 1 - spans).clip(min=0)]
    means: Floats = (sums[cells, starts + 1][..., None] - earlier) / np.array(spans, np.float32)
    return means


def _year_angle(data: Anomalies) -> Floats:
    angle: Floats = (2 * np.pi / 365.25 * data.times.day_of_year.to_numpy()).astype(np.float32)
    return angle


def _zones(data: Anomalies) -> Floats:
    """Return each zone's departure from the region, in level and in change, over (time, zone)."""
    means = data.derived(surroundings.zones)
    return np.hstack([means, CHANGE_GAIN * np.diff(means, axis=0, prepend=means[:1])])
