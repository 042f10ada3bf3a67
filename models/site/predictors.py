"""What may explain the filter's errors: a site's own habits, other loggers, and the weather."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oceancast.arrays import Doubles, Floats, Indices
from oceancast.models.site.offset import LOCALS, Offsets
from oceancast.models.site.record import running_mean
from oceancast.models.site.spread import Unrest
from oceancast.steps import harmonics

NEIGHBOURS = 5
SHAPE_DAYS = 30
WEATHER_DAYS = (3, 20)  # the water forgets a day's weather quickly in part, and slowly in part
WEATHER_SCALE = 2  # lets the coming weather take larger slopes than the other predictors


@dataclass(frozen=True)
class Predictors:
    """All are in degC at the site, so that what one site learns holds at a calmer one."""

    offsets: Offsets
    own: Floats  # over (day, site, predictor)
    signals: Floats  # what a logger and its cell tell the others, over (day, site, signal)
    usual: Doubles  # the size of a day's surprise, over the record so far
    present: Doubles  # and as it is expected tomorrow

    @classmethod
    def of(cls, offsets: Offsets, unrest: Unrest) -> "Predictors":
        record, surprise = offsets.record, offsets.surprises * offsets.freshness
        days, usual = np.arange(len(record.days)), np.sqrt(unrest.usual)
        present = np.sqrt(unrest.expected(days, np.ones(1, int), record.age)[:, 0])
        quick, middling, slow = np.moveaxis(offsets.states[LOCALS], -1, 0)
        sea, (_, sine, cosine) = record.sea_anomaly, harmonics(record.days, 1).T[..., None]
        habits = surprise, _day_before(surprise), quick, middling, slow, running_mean(quick, 7)
        changes = sea - _day_before(sea), sea - running_mean(sea, 3)
        from_sea = sea, *changes, running_mean(sea, 30), running_mean(sea, 365)
        by_season = (part * wave for part in (quick, middling) for wave in (sine, cosine))
        by_size = (part * np.tanh(abs(part) / present - 1) for part in (surprise, quick))
        by_unrest, shape = quick * np.log(present / usual), _shape(quick + middling + slow)
        own = [*habits, *from_sea, *by_season, *by_size, by_unrest, *shape]
        if record.weather:
            last_day, last_days = (
                running_mean(record.weather.past, span) * present[..., None] for span in (0.7, 4)
            )
            own += [_through_the_year(last_day, record.days), last_days]
        columns = np.concatenate([np.atleast_3d(part) for part in own], axis=2, dtype=np.float32)
        signals = np.dstack([surprise / usual, quick / usual, sea - running_mean(sea, 5)])
        return cls(offsets, columns, signals.astype(np.float32), usual, present)

    def choose_neighbours(self, until: int) -> Indices:
        """Return, over (site, neighbour), the other loggers whose surprises best foretell its own.

        Upwelling runs along a coast, and mixing down a string, in a day or two.
        """
        surprises = self.signals[:until, :, 0]
        lagged = surprises[1:].T @ self.signals[: until - 1, :, 1]
        strength = abs(lagged) - np.diag(np.full(len(lagged), np.inf))
        return np.argsort(-strength, axis=1, kind="stable")[:, : min(NEIGHBOURS, len(lagged) - 1)]

    def of_neighbours(self, days: Indices, site: int, neighbours: Indices) -> Floats:
        signals = self.signals[days[:, None], neighbours]
        signals = signals.reshape(len(days), len(neighbours) * self.signals.shape[2])
        return np.asarray(signals * self.usual[days, site, None], np.float32)

    def forced(self, weather: Floats, starts: Indices, leads: Indices, site: int) -> Floats:
        """Sum weather over (start, day, term) up to each lead, over (start, lead, predictor)."""
        since = leads[:, None] - np.arange(1, weather.shape[1] + 1)
        sums = [
            np.where(since >= 0, np.exp(-since / days), 0).astype(np.float32) @ weather
            for days in WEATHER_DAYS
        ]
        scale = WEATHER_SCALE * self.present[starts, site, None, None].astype(np.float32)
        return _through_the_year(scale * np.dstack(sums), self.offsets.record.days[starts])


def _through_the_year(weather: Floats, days: pd.DatetimeIndex) -> Floats:
    """Add each term of (day, ..., term) times a yearly sine and cosine.

    The same wind cools a shallow summer layer far more than a deep winter one.
    """
    waves = (harmonics(days, 1) * [1, 0.5, 0.5]).astype(np.float32)
    return np.dstack([weather * wave[:, None, None] for wave in waves.T])


def _shape(anomaly: Doubles) -> tuple[Doubles, Doubles]:
    """Return the departure from the last weeks' median, and how lopsided their range is.

    Upwelling comes in cold spikes, after which the water goes back to its median, not its mean.
    """
    weeks = pd.DataFrame(anomaly).rolling(SHAPE_DAYS, min_periods=1)
    median = weeks.median().to_numpy()
    return anomaly - median, (weeks.max() + weeks.min()).to_numpy() - 2 * median


def _day_before(values: Doubles) -> Doubles:
    return np.vstack([np.zeros_like(values[:1]), values[:-1]])
