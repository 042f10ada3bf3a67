"""A small network at each cell of the full grid, whose forecast is averaged with the ConvGRU's.

It is told the month, and how the cell's normal departs from its neighbours', and so it can learn
where a normal from a few cloudy years is wrong. A normal hides its own error in the years that it
was fitted on, so each year is taught against the normal of the others. The place is left to the
ConvGRU: given it, the head learns those years by heart.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.layout import in_batches
from oceancast.models.data.monthly_normals import normals_without
from oceancast.models.members.member import Wrapper
from oceancast.models.training import loop, networks
from oceancast.models.training.rounds import State, TrainingRound

SCHEDULE = loop.Schedule(1500, 1e-2, weight_decay=0.1, validate_every=300)
SHARE = 2 / 3  # of the member's forecast
NEAR, AROUND, WIDE, FAR = 1, 3, 10, 30  # widths of neighbourhood means, in cells
MONTHS_IN = 5
FADING = 0.55  # of the anomalies that it is shown, for each lead after the first
FOLDS = 8
ROWS = 200_000  # at the first lead; lead n gets this many over n squared
BATCH = 512


class CellHead(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.normalise = nn.BatchNorm1d(features, affine=False, momentum=0.02)
        self.hidden = nn.Sequential(nn.Dropout(0.1), nn.Linear(features, 64), nn.SiLU())
        self.output, self.shortcut = nn.Linear(64, 1), nn.Linear(features, 1, bias=False)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.shortcut.weight)

    def forward(self, features: Tensor) -> Tensor:
        features = self.normalise(features).clamp(-5, 5)
        anomaly: Tensor = self.output(self.hidden(features)) + self.shortcut(features)
        return anomaly[:, 0]

    def loss(self, features: Tensor, truth: Tensor) -> Tensor:
        return networks.masked_mse(self(features), truth)


@dataclass(frozen=True)
class WithCellHead(Wrapper):
    def fit(self, data: Anomalies, round_: TrainingRound) -> State:
        """The head takes seconds, and is too small to overfit, so each round trains it anew."""
        state, effort = self.member.fit(data, round_), round_.effort
        features, truth = _examples(data, round_)
        with networks.seeded(effort.seed):
            head = CellHead(features.shape[1])

        def batch(step: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
            rows = random.integers(len(truth), size=BATCH)
            return features[rows], truth[rows]

        def error(head: CellHead) -> float:
            return float(networks.masked_mse(networks.predict(head, features[::20]), truth[::20]))

        steps = max(200, round(SCHEDULE.steps * effort.share))
        schedule = replace(SCHEDULE, steps=steps, seed=effort.seed)
        loop.train(head, CellHead.loss, batch, error, schedule, name=f"{self.name}'s cell head")
        return state | networks.weights_under("cells/", head)

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        forecast = (1 - SHARE) * self.member.predict(state, data, starts, cells)
        head = CellHead(state["cells/shortcut.weight"].shape[1])
        networks.load_under("cells/", head, state)
        head.to(networks.best_device())
        normals = data.derived(_normals)

        def add(rows: Indices) -> None:
            view = _View(data, normals, starts[rows], cells)
            for lead in range(1, forecast.shape[1] + 1):
                features = torch.from_numpy(view.features(lead)).flatten(0, 1)
                made = networks.predict(head, features, batch_size=16384).numpy()
                forecast[rows, lead - 1] += SHARE * made.reshape(len(rows), -1)

        networks.feed(add, in_batches(np.arange(len(starts)), ROWS // len(cells)))
        return forecast


class _Normals:
    """Monthly normals in units of the anomaly, with their shape in space and in the year."""

    def __init__(self, data: Anomalies, weights: Floats) -> None:
        normal = weights / data.scale
        self.shift = data.climatology.weights[0] / data.scale - normal  # of anomalies, by month
        self.level = (normal - normal.mean()) / (normal.std() + 1e-6)
        self.season = normal - normal.mean(axis=0)
        self.roughness = [
            normal - data.layout.smooth(normal, width) for width in (NEAR, AROUND, WIDE)
        ]


def _normals(data: Anomalies) -> _Normals:
    return _Normals(data, data.climatology.weights[0])


class _View:
    """What the head reads at some starts and cells."""

    def __init__(self, data: Anomalies, normals: _Normals, starts: Indices, cells: Indices) -> None:
        layout, months = data.layout, data.times.month.to_numpy() - 1
        steps, at = np.unique(starts[:, None] - np.arange(MONTHS_IN), return_inverse=True)
        anomaly = data.values[0, steps.clip(min=0)] + normals.shift[months[steps.clip(min=0)]]
        anomaly[steps < 0] = 0
        own, around, wide = (  # each over (start, months ago, cell)
            x.take(cells, axis=1)[at]
            for x in (anomaly, *(layout.smooth(anomaly, width) for width in (AROUND, WIDE)))
        )
        near, far = (
            layout.smooth(anomaly[at[:, 0]], width).take(cells, axis=1) for width in (NEAR, FAR)
        )
        self.anomalies = [own[:, 0], around[:, 0], near, wide[:, 0], far]
        self.anomalies += [np.tanh(own[:, 0]), np.tanh(around[:, 0]), abs(own[:, 0]) - 0.75]
        self.anomalies += [y for x in (own, around, wide) for y in (x[:, 1], x[:, 2:].mean(axis=1))]
        self.normals, self.month, self.cells = normals, months[starts, None], cells

    def features(self, lead: int) -> Floats:
        """Return features over (start, cell, feature)."""
        normals, fading, month = self.normals, FADING ** (lead - 1), (self.month + lead) % 12
        now, then = (self.month, self.cells), (month, self.cells)
        level, season = normals.level[then], normals.season[then]
        passing = [*self.anomalies, *(level.clip(-2, 2) * x for x in self.anomalies[:2])]
        passing += [season - normals.season[now], *(x[now] for x in normals.roughness), np.ones(1)]
        lasting = [level, season, *(x[then] for x in normals.roughness)]
        lasting += [np.sin(month * np.pi / 6), np.cos(month * np.pi / 6)]
        parts = np.broadcast_arrays(*(fading * x for x in passing), *lasting)
        return np.moveaxis(np.stack(parts, dtype=np.float32), 0, -1)


def _examples(data: Anomalies, round_: TrainingRound) -> tuple[Tensor, Tensor]:
    """Return features and the observed anomaly, each fold's against the other folds' normals."""
    until, random, months = round_.until, np.random.default_rng(0), data.times.month.to_numpy() - 1
    folds = np.array_split(np.arange(until), min(FOLDS, round(until / 12)))
    values = data.scale * data.truth[:until] + data.climatology.normal(data.times[:until])
    others = normals_without(folds, values, data.times[:until], data.layout)
    features, truths = [], []
    for fold, weights in zip(folds, others, strict=True):
        starts = np.arange(max(fold[0] - round_.horizon, 0), fold[-1])
        cells = random.integers(data.layout.size, size=min(ROWS // until, data.layout.size))
        view = _View(data, _Normals(data, weights), starts, cells)
        for lead in range(1, round_.horizon + 1):
            inside = np.isin(starts + lead, fold)
            later = starts[inside, None] + lead
            truth = data.truth[later, cells] + view.normals.shift[months[later], cells]
            kept = np.isfinite(truth) & (random.random(truth.shape) < lead**-2)
            features.append(view.features(lead)[inside][kept])
            truths.append(truth[kept])
    return torch.from_numpy(np.concatenate(features)), torch.from_numpy(np.concatenate(truths))
