"""The networks' response to the weather, which is not linear.

The same wind cools a shallow summer layer far more than a deep winter one. So a small gated network
reads each coming day's weather beside the state of the sea, and puts that day's warming or cooling
into reservoirs that fade at different rates. A lead sums the reservoirs on its own day.

It learns only what a ridge response leaves unexplained, given the weather that really followed.
That takes the luck of unforeseen weather out of its targets, so a few sites are enough to teach it.
"""

import numpy as np
import torch
from torch import Tensor, nn

from oceancast.arrays import Floats
from oceancast.models.data.surroundings import PLACE_TERMS, places
from oceancast.models.data.weather.forcing import Outlook
from oceancast.models.members import daily_features
from oceancast.models.members.weather.member import Examples, Rows, fading
from oceancast.models.members.weather.ridge import RidgeResponse
from oceancast.models.training import loop, networks
from oceancast.models.training.rounds import State, TrainingRound
from oceancast.steps import harmonics
from oceancast.weather import RUN_DAYS

DAYS = 12  # after which an ensemble's mean says little
LAGS = 2  # the days before each day that it also reads
RATES = (0.0, 0.6, 0.9, 0.99)
WIDTH = 32
SEASONS = 2  # harmonics
EXACT = 2 * SEASONS + PLACE_TERMS  # the first columns of the sea's state, which get no noise
NOISE = 0.4  # on the others, so that a few sites' dates cannot be learned by heart
SHORTCUT_GAIN = 0.15
LATE, ABSENT = 0.15, 0.15  # the shares of examples whose run is up to a week late, or missing
PERFECT = 0.2  # and of those that have the weather itself
OUTLYING = 1.0  # in usual errors: a larger one counts in proportion, and not squared (Huber)
SCHEDULE = loop.Schedule(1000, 1e-2, weight_decay=0.5, validate_every=100, patience=5)
MOST_PASSES = 14
BATCH = 256
RIDGE = RidgeResponse()


class Decoder(nn.Module):
    kernel: Tensor
    lingering: Tensor  # (day,): how far a day counts where no run speaks of it
    size: Tensor  # (lead,): the usual error without weather, which is the output's unit

    def __init__(self, features: int, state: int, channels: int, horizon: int) -> None:
        super().__init__()
        self.shortcut = nn.Linear(features, horizon, bias=False)
        self.weather = nn.Linear((LAGS + 1) * channels + 1, 2 * WIDTH)
        self.sea = nn.Linear(state, 2 * WIDTH)
        self.day = nn.Parameter(torch.zeros(DAYS, 2 * WIDTH))
        self.hidden = nn.Linear(WIDTH, 2 * WIDTH)
        self.reservoirs = nn.Linear(WIDTH, len(RATES))
        for weight in (self.shortcut.weight, self.reservoirs.weight, self.reservoirs.bias):
            nn.init.zeros_(weight)
        kernel = fading(np.arange(1, horizon + 1), DAYS, RATES).transpose(2, 1, 0)
        self.register_buffer("kernel", torch.tensor(kernel).flatten(0, 1), persistent=False)
        self.register_buffer("lingering", 0.6 ** torch.arange(DAYS), persistent=False)
        self.register_buffer("size", torch.ones(horizon))

    def forward(self, features: Tensor, state: Tensor, weather: Tensor, skill: Tensor) -> Tensor:
        """`weather` is [batch, LAGS + DAYS, channel], and `skill` [batch, DAYS]."""
        if self.training:
            noise = NOISE * torch.randn_like(state)
            noise[:, :EXACT] = 0
            state = state + noise
        lagged = [weather[:, lag : lag + DAYS] for lag in range(LAGS + 1)]
        days = self.weather(torch.cat([*lagged, skill[..., None]], -1))
        hidden = _gated(days + (self.sea(state)[:, None] + self.day))
        hidden = hidden + _gated(self.hidden(hidden))
        inflow = self.reservoirs(hidden) * torch.maximum(skill.sqrt(), self.lingering)[..., None]
        response: Tensor = inflow.flatten(1) @ self.kernel + SHORTCUT_GAIN * self.shortcut(features)
        return response * (self.size[0] / self.size)

    def loss(self, *batch: Tensor) -> Tensor:
        return _error(self(*batch[:-1]), batch[-1] / self.size, OUTLYING)


def fit(taught: Examples, checked: Examples | None, round_: TrainingRound, seed: int) -> State:
    linear = RIDGE.fit(taught, checked, round_)
    lessons = _Lessons(RIDGE.unexplained(linear, taught))
    held_out = _Lessons(RIDGE.unexplained(linear, checked)) if checked else lessons
    *inputs, missed = held_out.draw(4096, np.random.default_rng(0))
    with networks.seeded(seed):
        decoder = _decoder(inputs, round_.horizon, round_.previous)
    if not round_.previous:
        squares, counts = (
            np.nansum(taught.missed**2, (0, 1)),
            np.isfinite(taught.missed).sum((0, 1)),
        )
        decoder.size.copy_(torch.tensor(np.sqrt(squares / counts.clip(min=1)) + 1e-3))
    missed /= decoder.size
    steps = min(SCHEDULE.steps, MOST_PASSES * len(lessons.missed) / BATCH)
    loop.train(
        decoder,
        Decoder.loss,
        lambda _, random: lessons.draw(BATCH, random),
        lambda decoder: float(_error(networks.predict(decoder, *inputs), missed)),
        SCHEDULE.for_round(round_, steps * round_.effort.share**0.5, fewest=20, seed=seed),
        clock=round_.clock,
        name="weather",
    )
    return linear | networks.weights_under("net.", decoder)


def predict(state: State, rows: Rows, outlook: Outlook) -> Floats:
    before = rows.forcing.days_from(rows.starts, rows.places, np.arange(1 - LAGS, 1))
    weather = np.concatenate([before, outlook.expected[..., :DAYS, :]], -2)
    arrays = *_sea(rows), weather, outlook.skill[..., :DAYS]
    inputs = [torch.tensor(x).flatten(0, 1) for x in arrays]
    decoder = _decoder(inputs, len(rows.blocks.climatology.leads), state)
    response = networks.predict(decoder, *inputs) * decoder.size
    # Long after its days it has learned little but the spells of its training years.
    response *= (2 - torch.arange(1, response.shape[1] + 1) / DAYS).clamp(0, 1)
    linear = RIDGE.predict(state, rows, outlook)
    return np.asarray(linear + response.numpy().reshape(linear.shape))


class _Lessons:
    """Examples in one list. Each draw imitates new runs for them, of any age."""

    def __init__(self, examples: Examples) -> None:
        rows, seen = examples.rows, np.isfinite(examples.missed).any(axis=-1)
        seen.flat[0] = True
        self.forcing, self.missed = rows.forcing, examples.missed[seen]
        self.starts, self.places = (x[seen] for x in np.broadcast_arrays(rows.starts, rows.places))
        self.features, self.state = (x[seen] for x in _sea(rows))

    def draw(self, count: int, random: np.random.Generator) -> list[Tensor]:
        at, luck = random.integers(len(self.missed), size=count), random.random(count)
        starts, places = self.starts[at], self.places[at]
        late = random.integers(1, 8, count)
        ages = np.select([luck < ABSENT, luck < ABSENT + LATE], [RUN_DAYS, late])
        years = random.integers(1000, size=count)
        skill = self.forcing.climatology.skill_at(ages, DAYS)
        skill[luck > 1 - PERFECT] = 1
        outlook = self.forcing.imitation(starts, places, skill, years)
        before = self.forcing.days_from(starts, places, np.arange(1 - LAGS, 1))
        weather = np.concatenate([before, outlook.expected], -2)
        arrays = self.features[at], self.state[at], weather, outlook.skill, self.missed[at]
        return [torch.tensor(x) for x in arrays]


def _sea(rows: Rows) -> tuple[Floats, Floats]:
    """Return the features for the linear shortcut, and the state that sets the sea's response."""
    blocks, starts, at = rows.blocks, rows.starts, rows.places
    recent, sea = rows.recent_weather(), daily_features.summary(blocks, starts, at)
    days = daily_features.history(blocks, starts, at, 30)
    changes = daily_features.CHANGE_GAIN * np.diff(days[..., -3:, :], axis=-2)
    parts = [
        harmonics(blocks.times, SEASONS)[starts, 1:],
        blocks.derived(places)[at],
        _stratification(rows),
        days[..., -1, :1] - days[..., :1].mean(axis=-2),
        changes[..., 0, :1],
        0.5 * days[..., -1, :],
        0.5 * changes[..., 1, :],
        0.5 * recent[..., 0, :],
        recent[..., 2, :],
    ]
    shape = sea.shape[:2]
    state = [np.broadcast_to(part, (*shape, part.shape[-1])) for part in parts]
    features = [sea, recent.reshape(*shape, -1)]
    return np.concatenate(features, -1), np.concatenate(state, -1, dtype=np.float32)


def _stratification(rows: Rows) -> Floats:
    """Say where the year's warming stands, how fast it goes, and how deep the mixed layer is."""
    blocks, climatology = rows.blocks, rows.blocks.climatology
    basis = climatology.cycle.seasons(blocks.times).astype(np.float32)

    def normal(variable: int, steps: np.ndarray) -> Floats:
        weights = climatology.weights[variable].T[rows.places]
        return np.asarray((basis[steps] * weights).sum(axis=-1))

    mean, cycle = climatology.weights[0, 0], climatology.weights[0, 1:]
    amplitude = (np.linalg.norm(cycle, axis=0) / np.sqrt(2) + climatology.scale / 2)[rows.places]
    today, before = normal(0, rows.starts), normal(0, (rows.starts - 1).clip(min=0))
    parts = [(today - mean[rows.places]) / amplitude, 58 * (today - before) / amplitude]
    if "mlotst" in blocks.variables:
        index = blocks.variables.index("mlotst")
        anomaly = climatology.scales[index] * blocks.values[index][rows.starts, rows.places]
        parts.append(2 * np.log((normal(index, rows.starts) + anomaly).clip(min=5) / 20))
    return np.stack(parts, -1)


def _decoder(inputs: list[Tensor], horizon: int, state: State | None) -> Decoder:
    features, sea, weather = (tensor.shape[-1] for tensor in inputs[:3])
    decoder = Decoder(features, sea, weather, horizon)
    networks.load_under("net.", decoder, state or {})
    return decoder


def _gated(both: Tensor) -> Tensor:
    value, gate = both.chunk(2, -1)
    return value * nn.functional.silu(gate)


def _error(response: Tensor, missed: Tensor, outlying: float = 100.0) -> Tensor:
    leads = torch.arange(1, missed.shape[1] + 1, device=missed.device)
    weights = ~missed.isnan() * leads**-1.5
    losses = nn.functional.huber_loss(response.float(), missed.nan_to_num(), "none", delta=outlying)
    return 2 * (weights * losses).sum() / weights.sum().clamp_min(1e-12)
