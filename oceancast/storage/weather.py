"""The weather that a run may read, from its two archives.

Weather is never worth the forecast, so an archive that cannot be read counts as empty.
"""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.config import Region
from oceancast.config.weather import PAST, RUNS
from oceancast.errors import StoreError
from oceancast.fingerprint import fingerprint
from oceancast.storage.archive import Archive
from oceancast.storage.archive.contents import Contents
from oceancast.storage.runs import Run
from oceancast.storage.store import Document, state
from oceancast.variables import FORECAST_WEATHER, Chain
from oceancast.weather import FEWEST_DAYS, PAST_DAYS, RUN_DAYS, Weather

log = logging.getLogger(__name__)

MOST_RUN_VALUES = 150_000_000  # of more runs, the latest are read
DAY = pd.Timedelta(days=1)
OVERDUE_DAYS = 10  # runs may come once a week, and a reanalysis is five days behind


class RunFiles(Document):
    """What was last seen of the files that runs come from."""

    stamps: dict[str, str]
    title: str = ""


def read_weather(
    run: Run, starts: pd.DatetimeIndex, past_days: pd.DatetimeIndex | None = None
) -> Weather | None:
    """Read what forecasts from these days need, unless the region has no [weather].

    `past_days` asks for the past weather of a longer record.
    """
    if PAST not in run.region.feeds(run.chain):
        return None
    held, past, runs = _Held(run, starts), None, None
    with _doing_without():
        past = held.read_past(held.days if past_days is None else past_days)
    with _doing_without():
        runs = held.read_runs()
    return Weather(past, runs)


def weather_digest(run: Run) -> str | None:
    """Digest the weather of the run's forecast, so that weather which comes late revises it."""
    if PAST not in run.region.feeds(run.chain):
        return None
    held = _Held(run, run.calendar[-1:])
    past = runs = None
    if held.past:
        past = held.past.checksums.loc[held.days[0] : held.days[-1], held.names].to_numpy().tolist()
    if held.runs:
        runs = held.runs.runs["checksum"][held.init_times].tolist()
    return fingerprint([past, runs])


def learnable_weather(run: Run) -> list[str]:
    """Name the variables of which there is enough to train on."""
    past = _newest(run, PAST)
    if past is None:
        return []
    days = (past.checksums.loc[run.calendar[0] : run.calendar[-1]] != 0).sum()
    return [name for name in past.feed.variables if days[name] >= FEWEST_DAYS]


def overdue_weather(region: Region, chain: Chain, today: date) -> list[str]:
    """Say so if the runs have stopped coming, or the past weather in a region without runs."""
    role = next((role for role in (RUNS, PAST) if role in region.feeds(chain)), None)
    if role is None or (held := Archive(region, chain, role).newest()) is None:
        return []
    days = pd.DatetimeIndex(held.runs.index if role == RUNS else held.times)
    if days.empty or (last := days[-1].date()) >= today - timedelta(OVERDUE_DAYS):
        return []
    what = "weather forecasts are" if role == RUNS else "weather is"
    return [f"The {what} overdue: the newest is of {last}. The sea's forecast is less sure."]


class _Held:
    """The part of each archive that some starts need."""

    def __init__(self, run: Run, starts: pd.DatetimeIndex) -> None:
        self.run, self.starts = run, starts
        self.past, self.runs = _newest(run, PAST), _newest(run, RUNS)
        self.days = pd.date_range(starts[0] - PAST_DAYS * DAY, starts[-1], unit="ns")
        past = self.past
        self.names = [name for name in past.feed.variables if past.has(name)] if past else []

    @property
    def init_times(self) -> pd.DatetimeIndex:
        """The newest run for each start, and for each day that a run must stand in for."""
        assert self.runs
        held, gaps = pd.DatetimeIndex(self.runs.runs.index), self.days
        if self.past:
            names = [name for name in self.names if name in FORECAST_WEATHER]
            coverage = self.past.ledger("coverage")[names]
            is_short = coverage.reindex(self.days, fill_value=0) < coverage.max()
            gaps = self.days[is_short.any(axis=1)]
        latest = (self.starts + DAY).union(gaps)
        newest = held[np.unique(held.searchsorted(latest, "right").clip(min=1) - 1)]
        return newest[(newest <= latest[-1]) & (newest > latest[0] - RUN_DAYS * DAY)]

    def read_past(self, days: pd.DatetimeIndex) -> xr.Dataset | None:
        if self.past is None or (days := days.intersection(self.past.times)).empty:
            return None
        return xr.Dataset({name: self.past.read(name, days) for name in self.names})

    def read_runs(self) -> xr.Dataset | None:
        if self.runs is None or (latest := self.runs.forecasts(self.init_times[-1:])) is None:
            return None
        size = len(latest) * math.prod(latest.sizes.values())
        earlier = self.init_times[-max(MOST_RUN_VALUES // size, 1) :]
        runs = (self.runs.forecasts(earlier) if len(earlier) > 1 else None) or latest
        archive = Archive(self.run.region, self.run.chain, RUNS)
        files = state(archive.region).load(archive.seen_key, RunFiles)
        return runs.assign_attrs(title=files.title if files else "")


def _newest(run: Run, role: str) -> Contents | None:
    with _doing_without():
        if role in run.region.feeds(run.chain):
            return Archive(run.region, run.chain, role).newest()
    return None


@contextmanager
def _doing_without() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        log.warning("The forecast does without some of its weather. %s", error)
