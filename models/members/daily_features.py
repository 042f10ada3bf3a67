"""What the daily members read: the recent past at a cell, around it, and across the region.

`starts` and `cells` broadcast against each other, and features come on one last axis.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies

WINDOW = 90
SPANS = (7, 30, 120, 365, 1095)
REGIONAL_SPANS = (14, 60, 365)
HISTORY = max(SPANS)
WIDTHS = (1, 3, 10)  # of neighbourhood means, in cells
ZONES_A_SIDE = 3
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
    ]
    if data.layout.is_grid:
        channels, step = data.derived(_channels), starts + WINDOW - 1
        for channel, reach in ((0, 1), (len(data.variables), 2)):
            beside = data.derived(_neighbours)[reach - 1][cells]
            parts.append(channels[beside, step[..., None], channel] - latest[..., channel, None])
    return np.concatenate(parts, -1, dtype=np.float32)


def features(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    return summary(data, starts, cells[:, None])


def _channels(data: Anomalies) -> Floats:
    """Return inputs over (cell, time, channel), with zeros for a window before the record."""
    target = data.values[0]
    if data.layout.is_grid:
        around = [data.layout.smooth(target, width) for width in WIDTHS]
    else:
        around = [np.broadcast_to(target.mean(axis=1, keepdims=True), target.shape)]
    fields = [*data.values, *around]
    stacked = np.zeros((data.layout.size, WINDOW - 1 + len(target), len(fields)), np.float32)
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
    sea = data.layout.sea.to_numpy()
    sides = ZONES_A_SIDE if data.layout.is_grid else ZONES_A_SIDE**2
    zone = np.zeros(data.layout.size, int)
    for places, length in zip(np.nonzero(sea), sea.shape, strict=True):
        zone = zone * sides + places * sides // length
    members = np.equal.outer(zone, np.unique(zone)).astype(np.float32)
    means = data.values[0] @ (members / members.sum(axis=0))
    means -= means.mean(axis=1, keepdims=True)
    return np.hstack([means, CHANGE_GAIN * np.diff(means, axis=0, prepend=means[:1])])


def _neighbours(data: Anomalies) -> list[Indices]:
    return [data.layout.neighbours(reach) for reach in (1, 2)]
