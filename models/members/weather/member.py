"""A member that forecasts from the sea alone, and then adds the sea's response to the weather.

Without weather nothing is added, so the forecast is exactly the one that needs none. Weather is
broad, so on a large grid the response is worked out in blocks and interpolated.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.layout import in_batches
from oceancast.models.data.weather.climatology import MOST_PLACES
from oceancast.models.data.weather.forcing import Forcing, Outlook
from oceancast.models.data.weather.terms import AIR
from oceancast.models.members.coarse import Coarse
from oceancast.models.members.member import Wrapper
from oceancast.models.training.rounds import State, TrainingRound

PREFIX = "weather."
FEWEST_STARTS = 200  # with weather, for a response to be learned
HELD_OUT_SHARE = 0.1  # of the rows that are learned from
ROWS_AT_ONCE = 10_000
AIR_FOLLOWS = 0.5  # deviations of air temperature, for one of the water's


class Rows(NamedTuple):
    """Some starts at each of some places. What they give lies over (place, start, ...)."""

    blocks: Anomalies
    forcing: Forcing
    starts: Indices  # (place or 1, start)
    places: Indices  # (place, 1)

    def recent_weather(self) -> Floats:
        """As `Forcing.recent`, less the part of air temperature that only echoes the water.

        Air temperature is in no run, so when the past is late it reads as usual for that water.
        """
        recent = self.forcing.recent(self.starts, self.places)
        if AIR in self.forcing.climatology.terms:
            air, water = recent[..., -1], self.blocks.values[0][self.starts, self.places, None]
            air -= np.where(air == 0, 0, AIR_FOLLOWS * water)
        return recent


class Examples(NamedTuple):
    rows: Rows
    missed: Floats  # (place, start, lead): the errors from the sea alone, or NaN

    def during(self, starts: slice) -> "Examples":
        rows = self.rows._replace(starts=self.rows.starts[:, starts])
        return Examples(rows, self.missed[:, starts])


class Response(Protocol):
    @property
    def rows(self) -> int:
        """The most that it learns from."""

    def fit(self, taught: Examples, checked: Examples | None, round_: TrainingRound) -> State: ...

    def predict(self, state: State, rows: Rows, outlook: Outlook) -> Floats:
        """Return what the weather adds, over (place, start, lead)."""


@dataclass(frozen=True)
class WithWeather(Wrapper):
    response: Response

    def fit(self, data: Anomalies, round_: TrainingRound) -> State:
        state = self.member.fit(data, round_)
        rows = int(self.response.rows * np.clip(2 * round_.effort.share, 0.2, 1))
        taught = self.examples(state, data, range(round_.until), rows)
        if taught is None:
            return state
        held_out = range(round_.until - 1, len(data.times))
        checked = self.examples(state, data, held_out, int(HELD_OUT_SHARE * rows))
        previous = response_state(round_.previous or {}) or None
        own = replace(round_, previous=previous, resume=None, on_checkpoint=None)
        return state | {PREFIX + k: x for k, x in self.response.fit(taught, checked, own).items()}

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        forecast, own = self.member.predict(state, data, starts, cells), response_state(state)
        if not own or data.weather is None or not data.weather.known[starts].any():
            return forecast
        coarse, forcing = data.derived(in_blocks), data.weather
        needed = coarse.blocks_under(cells)
        added = np.zeros((len(starts), forecast.shape[1], coarse.layout.size), np.float32)
        for places in in_batches(needed, ROWS_AT_ONCE // len(starts)):
            rows = Rows(coarse.blocks, forcing, starts[None], places[:, None])
            response = self.response.predict(own, rows, forcing.outlook(rows.starts, rows.places))
            added[..., places] = (
                response.transpose(1, 2, 0) * forcing.known[starts][:, None, places]
            )
        return np.asarray(forecast + coarse.spread(added, cells))

    def examples(self, state: State, data: Anomalies, steps: range, most: int) -> Examples | None:
        """Hindcast from the sea alone within these steps, at the cell in the middle of each block.

        Where there are too many rows, places take turns, so that every date is still seen.
        """
        if data.weather is None:
            return None
        seen = np.isfinite(data.weather.observed).any(axis=-1)
        usable = steps.start + np.flatnonzero(seen[steps.start : steps.stop - 1].any(axis=1))
        if len(usable) < FEWEST_STARTS:
            return None
        coarse = data.derived(in_blocks)
        places = coarse.layout.sample(MOST_PLACES)
        turns = min(-(-len(usable) * len(places) // most), len(usable) // 20)
        by_turn = usable[: len(usable) // turns * turns].reshape(-1, turns).T
        starts, leads = by_turn[np.arange(len(places)) % turns], data.climatology.leads
        missed = np.empty((*starts.shape, len(leads)), np.float32)
        for turn, at in enumerate(by_turn[: len(places)]):
            cells = coarse.middles[places[turn::turns]]
            errors = data.targets(at, leads, cells, steps.stop)
            errors -= self.member.predict(state, data, at, cells)
            missed[turn::turns] = errors.transpose(2, 0, 1)
        missed[~seen[starts, places[:, None]]] = np.nan
        return Examples(Rows(coarse.blocks, data.weather, starts, places[:, None]), missed)


def response_state(state: State) -> State:
    return {name.removeprefix(PREFIX): x for name, x in state.items() if name.startswith(PREFIX)}


def in_blocks(data: Anomalies) -> Coarse:
    """A copy without the cache, which would hold the record in a cycle long after its last use."""
    copy = replace(data, _derived={})
    return Coarse(copy, MOST_PLACES)


def fading(leads: Indices, days: int, rates: tuple[float, ...]) -> Floats:
    """Return what is left of each day's forcing at each lead, over (lead, rate, day).

    It is zero for the days after a lead, so no lead sees weather later than its own day.
    """
    lags = np.subtract.outer(leads, np.arange(1, days + 1))[:, None]
    left = np.array(rates)[:, None] ** lags.clip(min=0)
    return np.where(lags >= 0, left, 0).astype(np.float32)
