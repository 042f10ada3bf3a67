"""What the monthly regression reads: recent anomalies at a cell and around it."""

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies

RECENT_MONTHS = 4


def _feature_maps(data: Anomalies) -> Floats:
    """Return features over (cell, time, feature).

    None looks back a year. A month shares its normal with that month of every other year, so in a
    short record their anomalies seem opposed, and a regression would learn that.
    """
    layout, anomaly, month = data.layout, data.values[0], data.times.month.to_numpy() - 1
    near, around, wide = (layout.smooth(anomaly, width) for width in (1, 3, 10))
    recent = np.mean([_earlier(anomaly, lag) for lag in range(RECENT_MONTHS)], axis=0)
    usual = data.climatology.weights[0]
    richness = ((usual - usual.mean()) / (usual.std() + 1e-6)).clip(-2, 2)[month]
    tamed, angle = np.tanh(anomaly), month[:, None] * np.pi / 6
    maps = [anomaly, near, around, wide, _earlier(anomaly, 1), _earlier(around, 1)]
    maps += [recent, layout.smooth(recent, 3), abs(anomaly) - 0.75, abs(around) - 0.5]
    maps += [tamed, *(layout.smooth(tamed, width) for width in (1, 3, 10))]
    maps += [richness * x for x in (anomaly, around, recent)]
    maps += [around * np.sin(angle), around * np.cos(angle)]
    maps += [layout.smooth(other, width) for other in data.values[1:] for width in (1, 5)]
    if layout.is_grid:
        south, north, west, east = layout.neighbours(2).T
        maps += [
            x[:, a] - x[:, b] for x in (near, around) for a, b in ((north, south), (east, west))
        ]
    return np.stack([x.T for x in maps], -1, dtype=np.float32)


def _earlier(values: Floats, steps: int) -> Floats:
    return np.pad(values, ((steps, 0), (0, 0)))[: len(values)]


def features(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    return np.asarray(data.derived(_feature_maps)[cells[:, None], starts])
