"""GEFS as two sources, which fail apart: its analysis for the past, and its ensemble's runs."""

import logging
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cached_property
from typing import ClassVar

import pandas as pd
import xarray as xr

from oceancast.config.weather import WeatherSource
from oceancast.errors import SourceError
from oceancast.sources.backfill import announce, batched
from oceancast.sources.base import Source, listing, steps_in
from oceancast.sources.gefs import client
from oceancast.sources.gefs.client import Client
from oceancast.storage.archive.writing import Batch, Fields

log = logging.getLogger(__name__)

DAYS_A_CHUNK = 180  # of the analysis
CHUNKS_A_BATCH = 4
# A run reaches day 35 only a day after its first 16 days are out, and says little of the others.
RUN_DAYS = 16
RUN_STEPS = 105
RECENT_RUNS = 7  # all are kept, since the sea's last day may be as late
ARRIVING_DAYS = 2  # a run this young that has gaps is still being written
RUNS_A_BATCH = 4


class _Gefs(Source):
    COLLECTION: ClassVar[str]

    @property
    def settings(self) -> WeatherSource:
        assert isinstance(self.feed.settings, WeatherSource)
        return self.feed.settings

    @cached_property
    def client(self) -> Client:
        return Client.open(self.settings.catalogue, self.COLLECTION, self.box)

    @property
    def names(self) -> list[str]:
        """What is downloaded. Wind speed comes from the two components."""
        wanted = set(self.feed.variables)
        wanted |= {"u10", "v10"} if "wind_speed" in wanted else set()
        return [name for name in client.NAMES if name in wanted]


class Analysis(_Gefs):
    COLLECTION = client.ANALYSIS

    def check(self) -> str:
        days = self._days()
        if days.empty:
            raise SourceError(f"{self.COLLECTION} has no day in the period. Check [weather] start.")
        self.client.analysis(self.names[:1], days[-1:])
        return (
            f"{days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}, about {self._bytes(days) / 1e9:.2f} GB to "
            "download in all"
        )

    def offered(self) -> Iterator[pd.DataFrame]:
        yield listing(self._days(), self.feed.variables, self.COLLECTION, "")

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        """Fetch chunk by chunk, so that a hole years ago costs one chunk and no more."""
        days, first = steps_in(wanted), self.client.whole_days()[0]
        if len(days) > DAYS_A_CHUNK:
            stored = len(wanted) * self.client.places
            announce(f"{len(days)} days of GEFS's analysis", self._bytes(days), stored)
        by_chunk = days.to_series().groupby((days - first).days // DAYS_A_CHUNK)
        for chunks in batched((pd.DatetimeIndex(chunk) for _, chunk in by_chunk), CHUNKS_A_BATCH):
            means = xr.concat([self.client.analysis(self.names, at) for at in chunks], "time")
            whole = [means[name].dropna("time", how="all") for name in self.feed.variables]
            fields = [Fields.of(x, self.COLLECTION, "", provisional=False) for x in whole if x.size]
            if fields:
                yield Batch(fields)

    def _days(self) -> pd.DatetimeIndex:
        return self.period.intersection(self.client.whole_days())

    def _bytes(self, days: pd.DatetimeIndex) -> int:
        return self.client.download_bytes(self.names, time=8 * len(days))


class Runs(_Gefs):
    COLLECTION = client.FORECASTS

    def check(self) -> str:
        runs = self._runs()
        if runs.empty:
            raise SourceError(f"{self.COLLECTION} has no recent run. Try again later.")
        self.client.run(self.names[:1], runs[-1], 1)
        return (
            f"{len(runs)} runs up to {runs[-1]:%Y-%m-%d}, about {self._bytes(runs) / 1e9:.2f} GB "
            f"to download in all, and {self._bytes(runs[-1:]) / 1e6:.0f} MB a day"
        )

    def offered(self) -> Iterator[pd.DataFrame]:
        yield pd.DataFrame()

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        """Fetch the newest first, since today's forecast needs it most."""
        runs = self._runs()
        if self.held:
            runs = runs[~runs.isin(self.held.runs.index)]
        if len(runs) > RECENT_RUNS:
            stored = len(runs) * RUN_DAYS * 31 * self.client.places * len(self.feed.variables)
            announce(f"{len(runs)} runs of GEFS", self._bytes(runs), stored)
        for batch in batched(runs[::-1], RUNS_A_BATCH):
            read = {at: self.client.run(self.names, at, RUN_DAYS) for at in batch[::-1]}
            ready = [run for at, run in read.items() if not self._is_arriving(at, run)]
            if ready:
                yield Batch(forecasts=xr.concat(ready, "init_time")[list(self.feed.variables)])

    def _is_arriving(self, init_time: pd.Timestamp, run: xr.Dataset) -> bool:
        is_young = (self.today - init_time.date()).days < ARRIVING_DAYS
        if is_young and run.to_dataarray().isnull().any():
            log.info("GEFS's run of %s is not whole yet", init_time.date())
            return True
        return False

    def _runs(self) -> pd.DatetimeIndex:
        """Choose the latest runs, and one a week before them, from which their skill is learned."""
        last = min(self.today, self.as_of + timedelta(1) if self.as_of else date.max)
        times = pd.DatetimeIndex(self.client.data.indexes["init_time"]).as_unit("ns")
        ages = (pd.Timestamp(last) - times).days
        is_sampled = (times.day_of_week == 0) & (ages < 7 * self.settings.past_runs)
        is_daily = (times == times.normalize()) & (ages >= 0)
        return times[is_daily & ((ages < RECENT_RUNS) | is_sampled)]

    def _bytes(self, runs: pd.DatetimeIndex) -> int:
        return self.client.download_bytes(self.names, init_time=len(runs), lead_time=RUN_STEPS)
