"""The weather that each start may read: the days up to it, and the newest run for those after."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Flags, Floats, Indices
from oceancast.models.data.layout import Layout
from oceancast.models.data.weather.climatology import (
    MOST_PLACES,
    WeatherClimatology,
    past_terms,
    runs_between,
    with_a_past,
)
from oceancast.weather import PAST_DAYS, RUN_DAYS, Weather, WeatherUsed

SPANS = (7, PAST_DAYS)  # of the means of past weather, in days
MOST_DOUBT = 4.0


class Outlook(NamedTuple):
    """What is known of the days after a start."""

    expected: Floats  # (..., day, channel): the forcing's expected anomaly, zero where unknown
    skill: Floats  # (..., day): the share of its variance that this explains


@dataclass(frozen=True, eq=False)
class Forcing:
    """`starts` and `places` broadcast against each other, in all that takes both.

    The arrays of runs end in one more run and one more lead, which stand for none.
    """

    climatology: WeatherClimatology
    layout: Layout  # the sea, in blocks if it is a large grid
    record: xr.Dataset
    weather: Weather
    observed: Floats  # (time, place, term), with NaN for gaps
    issued: pd.DatetimeIndex  # of the runs
    newest: Indices  # (time,): the run that a forecast from that day uses, or -1
    ages: Indices  # (time,): the days by which that run is late
    expected: Floats  # (run, lead, place, term)
    skill: Floats  # (run, lead, place)
    doubt: Floats  # (run, lead, place): the share of the variance that the run leaves open

    @classmethod
    def of(
        cls,
        climatology: WeatherClimatology,
        weather: Weather,
        sea: Layout,
        record: xr.Dataset,
        times: pd.DatetimeIndex,
    ) -> "Forcing":
        layout, weather = sea.coarsened(MOST_PLACES), with_a_past(weather)
        observed = climatology.anomalies(past_terms(weather, layout, record, times), times)
        issued, expected, skill, doubt = _trusted(
            climatology, runs_between(weather, times), layout, record
        )
        days = np.asarray((issued - times[0]).days)
        newest = days.searchsorted(np.arange(1, len(times) + 1), "right") - 1
        ages = np.arange(1, len(times) + 1) - np.append(days, -RUN_DAYS)[newest]
        newest[skill[newest, ages.clip(max=RUN_DAYS)].max(axis=-1) == 0] = -1
        runs = issued, newest, ages, expected, skill, doubt
        return cls(climatology, layout, record, weather, observed, *runs)

    @cached_property
    def past(self) -> Floats:
        """The weather over (time, place, term). A run fills a gap, if it was out by that day."""
        past, count = self.observed.copy(), self.expected.shape[-1]
        at = self.newest[:-1], self.ages[:-1].clip(max=RUN_DAYS)
        gaps = np.isnan(past[1:, :, :count]) & (self.skill[at] > 0.5)[..., None]
        past[1:, :, :count][gaps] = self.expected[at][gaps]
        return past

    @cached_property
    def known(self) -> Flags:
        """Whether a forecast has any weather to go on, over (time, place)."""
        has_run = self.skill[self.newest, self.ages.clip(max=RUN_DAYS)] > 0
        return np.asarray(np.isfinite(self.past).any(axis=-1) | has_run)

    def used(self, start: int) -> WeatherUsed:
        has_past = bool(np.isfinite(self.past[start]).any())
        if self.newest[start] < 0:
            return WeatherUsed(has_past=has_past)
        run = self.issued[self.newest[start]].date()
        return WeatherUsed(run, int(self.ages[start]), has_past, self.weather.is_simulated)

    def recent(self, starts: Indices, places: Indices) -> Floats:
        """Return the start's day, the one before, and the `SPANS`' means: (..., 4, term)."""
        sums, ends = self._running_sums, starts[..., None] + 1
        spans, at = np.array([1, 2, *SPANS]), places[..., None]
        totals = (sums[ends, at] - sums[(ends - spans).clip(min=0), at]).astype(np.float32)
        totals[..., 1, :] -= totals[..., 0, :]
        return np.asarray(totals / np.array([1, 1, *SPANS], np.float32)[:, None] ** 0.7)

    def days_from(self, starts: Indices, places: Indices, offsets: Indices) -> Floats:
        """Return the weather so many days after each start, over (..., day, channel).

        Only teaching may ask for days after the start.
        """
        days = starts[..., None] + offsets
        days = np.where((days >= 0) & (days < len(self.observed)), days, -1)
        return np.asarray(self._channels[days, places[..., None]])

    def outlook(self, starts: Indices, places: Indices, days: int = RUN_DAYS) -> Outlook:
        at = self._in_runs(starts, places, days)
        return Outlook(self._expected_channels[at], self.skill[at])

    def doubts(self, starts: Indices, places: Indices) -> Floats:
        """Return the share of each coming day's variance that is open, over (..., day)."""
        return np.asarray(self.doubt[self._in_runs(starts, places, RUN_DAYS)])

    def imitation(self, starts: Indices, places: Indices, skill: Floats, years: Indices) -> Outlook:
        """Imitate runs for the long record, which has few real ones.

        The weather that followed is mixed with that of another year, which `years` picks, until it
        has the `skill` that is given over (..., day).
        """
        ahead = np.arange(1, skill.shape[-1] + 1)
        first, length = self._span
        shift = np.minimum(365 * (1 + years % max(length // 365 - 1, 1)), length - 2 * RUN_DAYS)
        other = first + (starts - first - shift) % length
        true, false = (self.days_from(at, places, ahead) for at in (starts, other))
        expected = skill[..., None] * true + np.sqrt(skill * (1 - skill))[..., None] * false
        return Outlook(expected, np.broadcast_to(skill, expected.shape[:-1]))

    def members(self, start: int) -> Floats | None:
        """Return how each member departs from its run's mean: (place, member, day, channel)."""
        if self.newest[start] < 0 or self.weather.runs is None:
            return None
        run = self.weather.runs.sel(init_time=[self.issued[self.newest[start]]])
        _, members = next(self.climatology.members(run, self.layout, self.record))
        ahead = members[:, 0, self.ages[start] :]
        departures = np.nan_to_num(ahead - ahead.mean(axis=0))
        padded = np.pad(departures, ((0, 0), (0, RUN_DAYS - ahead.shape[1]), (0, 0), (0, 0)))
        return self._with_patterns(padded).transpose(2, 0, 1, 3)

    def _in_runs(self, starts: Indices, places: Indices, days: int) -> tuple[Indices, ...]:
        leads = (self.ages[starts, None] + np.arange(days)).clip(max=RUN_DAYS)
        return self.newest[starts, None], leads, places[..., None]

    @cached_property
    def _span(self) -> tuple[int, int]:
        """The first day that has weather, and the count of days from there to the last."""
        days = np.flatnonzero(np.isfinite(self.observed).any(axis=(1, 2)))
        return int(days[0]), int(days[-1] + 1 - days[0])

    @cached_property
    def _running_sums(self) -> Floats:
        past = np.nan_to_num(self.past)
        return np.cumulative_sum(past, axis=0, dtype=np.float64, include_initial=True)

    @cached_property
    def _channels(self) -> Floats:
        """The past over (time + 1, place, channel). The last day is blank."""
        past = np.nan_to_num(self.past[..., : self.expected.shape[-1]])
        return self._with_patterns(np.pad(past, ((0, 1), (0, 0), (0, 0))))

    @cached_property
    def _expected_channels(self) -> Floats:
        return self._with_patterns(self.expected)

    def _with_patterns(self, terms: Floats) -> Floats:
        """Turn (..., place, term) into (..., place, channel), by adding the whole sea's wind."""
        amplitudes = np.tensordot(terms, self.climatology.patterns, 2)[..., None, :]
        return np.concatenate([terms, amplitudes.repeat(self.layout.size, -2)], -1)


def _trusted(
    climatology: WeatherClimatology, runs: xr.Dataset | None, layout: Layout, record: xr.Dataset
) -> tuple[pd.DatetimeIndex, Floats, Floats, Floats]:
    """Return the dates of the runs that hold anything, and what `Forcing` keeps of each."""
    count = 0 if runs is None else runs.sizes["init_time"]
    skill = np.zeros((count + 1, RUN_DAYS + 1, layout.size), np.float32)
    expected = np.zeros((*skill.shape, len(climatology.forecast_terms)), np.float32)
    width, dates, done = np.ones_like(skill), pd.DatetimeIndex([]), 0
    for issued, members in () if runs is None else climatology.members(runs, layout, record):
        mean, spread = climatology.mean_and_spread(issued, members)
        held = np.isfinite(mean).any(axis=(1, 2, 3))
        mean, leads = mean[held], slice(mean.shape[1])
        at, seen = (slice(done, done + len(mean)), leads), np.isfinite(mean)
        trusted = climatology.trust[leads, None] * (mean - climatology.bias[leads])
        expected[at] = np.where(seen, trusted, 0)
        skill[at] = (seen * climatology.skill[leads, None]).sum(-1) / max(seen.shape[-1], 1)
        if len(members) > 1:  # half of what a run leaves open goes with its spread
            relative = spread[held] / (climatology.spread[leads, None] + 1e-6)
            width[at] = np.nan_to_num((1 + relative) / 2, nan=1)
        dates, done = pd.DatetimeIndex(dates.append(issued[held])), done + len(mean)
    return dates, expected, skill, ((1 - skill) * width).clip(max=MOST_DOUBT)
