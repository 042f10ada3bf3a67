"""What is usual weather, and how far its forecasts have deserved trust."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Flags, Floats, Indices
from oceancast.models.data.cycles import fit_harmonics, seasons
from oceancast.models.data.layout import Layout, in_batches
from oceancast.models.data.weather.terms import AIR, interpolation, terms_at_cells
from oceancast.steps import Step
from oceancast.variables import FORECAST_WEATHER, PAST_WEATHER
from oceancast.weather import FEWEST_DAYS, RUN_DAYS, Weather

MOST_PLACES = 256  # land included: a larger grid feels the weather in blocks
LIMIT = 12.0  # in standard deviations
VALUES_AT_ONCE = 4_000_000
PATTERNS = {("u10", "v10"): 6, ("wind_speed",): 2}  # of the wind over the whole sea, at most
# Until its own runs say otherwise, an ensemble is taken to explain this share of the variance.
USUAL_SKILL = 0.9 * np.exp(-((np.arange(1, RUN_DAYS + 1) / 7) ** 1.5))[:, None]
PRIOR_RUNS = 10  # that this counts for
PRIOR_UNBIASED_RUNS = 10
FAINT = 0.03  # less skill than this may be chance, and is not trusted


def _empty() -> Floats:
    return np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class WeatherClimatology:
    """Air temperature, if there is any, is the last term. Runs forecast all the others."""

    terms: tuple[str, ...]
    weights: Floats  # (harmonic, place, term)
    scales: Floats  # (term,)
    variance: Floats  # (harmonic, place): of the scaled anomalies, by season
    covered: Flags  # (place,): whether it has any weather
    patterns: Floats  # (place, forecast term, pattern): see `_wind_patterns`
    bias: Floats = field(default_factory=_empty)  # (lead, place, term): of the ensemble mean
    trust: Floats = field(default_factory=_empty)  # (lead, term): the truth's slope on that mean
    skill: Floats = field(default_factory=_empty)  # (lead, term): the variance that it explains
    spread: Floats = field(default_factory=_empty)  # (lead,): the ensemble's usual variance
    errors: Floats = field(default_factory=_empty)  # see `uncertainty.with_weather_errors`

    @property
    def forecast_terms(self) -> tuple[str, ...]:
        return tuple(term for term in self.terms if term != AIR)

    @property
    def usual_skill(self) -> Floats:
        """The share of all the forcing's variance that a run explains, by lead."""
        return np.asarray(self.skill.sum(axis=1) / max(self.skill.shape[1], 1))

    def skill_at(self, ages: Indices, days: int = RUN_DAYS) -> Floats:
        """Return the usual skill of runs that are so many days late, over (..., day)."""
        usual = np.append(self.usual_skill, np.float32(0))
        return np.asarray(usual[(ages[..., None] + np.arange(days)).clip(max=RUN_DAYS)])

    def after(self, earlier: "WeatherClimatology") -> "WeatherClimatology":
        """Keep the errors measured before, and the patterns that the networks know."""
        return replace(self, errors=earlier.errors, patterns=earlier.patterns)

    @classmethod
    def fit(
        cls, weather: Weather, sea: Layout, record: xr.Dataset, times: pd.DatetimeIndex
    ) -> "WeatherClimatology | None":
        """Learn from the weather on these days, if there is enough of it."""
        layout, weather = sea.coarsened(MOST_PLACES), with_a_past(weather)
        terms = {
            name: values
            for name, values in past_terms(weather, layout, record, times).items()
            if np.isfinite(values).any(axis=1).sum() >= FEWEST_DAYS and np.nanstd(values) > 0
        }
        names = tuple(sorted(terms, key=lambda name: (name == AIR, name)))
        if not names:
            return None
        weights = np.stack([fit_harmonics(terms[name], times, layout) for name in names], -1)
        anomalies = np.stack([terms[name] for name in names], -1) - _cycle(weights, times)
        scales = np.sqrt(np.nanmean(anomalies**2, axis=(0, 1))).astype(np.float32) + 1e-6
        anomalies /= scales
        variance = fit_harmonics(mean_of_finite(anomalies**2, -1), times, layout)
        covered = np.asarray(np.isfinite(anomalies).any(axis=(0, 2)))
        patterns = _wind_patterns(anomalies, names)
        normals = cls(names, weights.astype("f4"), scales, variance.astype("f4"), covered, patterns)
        return normals.verified(runs_between(weather, times), layout, record, times, anomalies)

    def anomalies(self, terms: dict[str, Floats], times: pd.DatetimeIndex) -> Floats:
        """Scale terms over (time, place) to (time, place, term), with NaN for gaps."""
        normal = _cycle(self.weights, times)
        absent = np.full(normal.shape[:-1], np.nan, np.float32)
        values = np.stack([terms.get(name, absent) for name in self.terms], -1)
        return np.asarray(((values - normal) / self.scales).clip(-LIMIT, LIMIT))

    def members(
        self, runs: xr.Dataset, layout: Layout, record: xr.Dataset
    ) -> Iterator[tuple[pd.DatetimeIndex, Floats]]:
        """Yield runs in batches: their dates, and anomalies (member, run, lead, place, term)."""
        weights, count = interpolation(runs, layout, record), len(self.forecast_terms)
        runs = runs.reindex(lead=np.arange(min(runs["lead"].max().item() + 1, RUN_DAYS)))
        members, leads = runs.sizes["member"], runs.sizes["lead"]
        at_once = VALUES_AT_ONCE // (members * leads * max(weights.shape))
        for rows in in_batches(np.arange(runs.sizes["init_time"]), at_once):
            batch = runs.isel(init_time=rows)
            issued = pd.DatetimeIndex(batch.indexes["init_time"])
            terms = terms_at_cells(batch, FORECAST_WEATHER, weights, "member", "init_time", "lead")
            values = np.full((members, len(rows), leads, layout.size, count), np.nan, np.float32)
            for index, name in enumerate(self.forecast_terms):
                values[..., index] = terms.get(name, np.nan)
            values -= _cycle(self.weights[..., :count], _valid_days(issued, leads)).reshape(
                values.shape[1:]
            )
            values /= self.scales[:count]
            yield issued, values.clip(-LIMIT, LIMIT, out=values)

    def mean_and_spread(self, issued: pd.DatetimeIndex, members: Floats) -> tuple[Floats, Floats]:
        """Return the members' mean, and their variance as a share of the season's."""
        mean = mean_of_finite(members, 0)
        variance = mean_of_finite(mean_of_finite((members - mean) ** 2, 0), -1)
        usual = _cycle(self.variance, _valid_days(issued, mean.shape[1])).clip(min=0.1)
        return mean, variance / usual.reshape(variance.shape)

    def verified(
        self,
        runs: xr.Dataset | None,
        layout: Layout,
        record: xr.Dataset,
        times: pd.DatetimeIndex,
        observed: Floats,
    ) -> "WeatherClimatology":
        """Regress the observed anomalies on the mean of past runs, for each lead and term."""
        count = len(self.forecast_terms)
        sums, spreads = np.zeros((6, RUN_DAYS, layout.size, count)), np.zeros((2, RUN_DAYS))
        offered = np.full((RUN_DAYS, count), runs is None)
        for issued, members in () if runs is None else self.members(runs, layout, record):
            mean, spread = self.mean_and_spread(issued, members)
            leads = mean.shape[1]
            offered[:leads] |= np.isfinite(mean).any(axis=(0, 2))
            days = times.get_indexer(_valid_days(issued, leads)).reshape(-1, leads)
            seen = np.isfinite(mean + observed[days, :, :count]) & (days >= 0)[..., None, None]
            x, y = np.where(seen, mean, 0), np.where(seen, observed[days, :, :count], 0)
            sums[:, :leads] += [z.sum(axis=0) for z in (seen, x, y, x * x, x * y, y * y)]
            spreads[:, :leads] += np.nansum(spread, (0, 2)), np.isfinite(spread).sum((0, 2))
        n, x, y, xx, xy, yy = sums
        # A run with little skill keeps to the normal, and is not biased for missing an odd year.
        follows = (xy - x * y / n.clip(min=1)).sum(1) / ((yy - y * y / n.clip(min=1)).sum(1) + 1e-6)
        bias = (x - follows.clip(0, 1)[:, None] * y) / (n + PRIOR_UNBIASED_RUNS)
        xx, xy, yy = (z.mean(axis=1) for z in (xx - 2 * bias * x + n * bias**2, xy - bias * y, yy))
        size = 30 if runs is None else runs.sizes["member"]
        xx += PRIOR_RUNS * (USUAL_SKILL + (1 - USUAL_SKILL) / size)
        xy = (xy + PRIOR_RUNS * USUAL_SKILL).clip(min=0)
        skill, prior = xy**2 / (xx * (yy + PRIOR_RUNS)), PRIOR_RUNS * layout.size
        is_trusted = offered & (skill > FAINT)
        return replace(
            self,
            bias=bias.astype(np.float32),
            trust=np.where(is_trusted, xy / xx, 0).astype(np.float32),
            skill=np.where(is_trusted, skill, 0).astype(np.float32),
            spread=np.asarray(
                (spreads[0] + prior * (1 - USUAL_SKILL[:, 0])) / (spreads[1] + prior), np.float32
            ),
        )


def with_a_past(weather: Weather) -> Weather:
    """Where only runs are given, their first days stand in for the past."""
    if weather.past is not None or weather.runs is None:
        return weather
    first = weather.runs.reindex(lead=[0]).isel(lead=0, drop=True).mean("member")
    return replace(weather, past=first.rename(init_time="time"))


def past_terms(
    weather: Weather, layout: Layout, record: xr.Dataset, times: pd.DatetimeIndex
) -> dict[str, Floats]:
    if weather.past is None:
        return {}
    weights = interpolation(weather.past, layout, record)
    return terms_at_cells(weather.past.reindex(time=times), PAST_WEATHER, weights, "time")


def runs_between(weather: Weather, times: pd.DatetimeIndex) -> xr.Dataset | None:
    """Return the runs that a forecast from one of these days may read, if there are any."""
    if weather.runs is None:
        return None
    first, last = Step.DAY.shift(times[0], 1 - RUN_DAYS), Step.DAY.shift(times[-1], 1)
    runs = weather.runs.sel(init_time=slice(first, last))
    return runs if runs.sizes["init_time"] else None


def mean_of_finite(values: Floats, axis: int) -> Floats:
    """As `numpy.nanmean`, without its warning where there is nothing to average."""
    seen = np.isfinite(values)
    counts = seen.sum(axis, dtype=np.float32)
    return np.asarray(np.where(seen, values, 0).sum(axis) / np.where(counts, counts, np.nan))


def _wind_patterns(anomalies: Floats, terms: tuple[str, ...]) -> Floats:
    """Return weights that give the wind's leading principal components, each of unit size.

    The sea also feels the wind over other places, which piles water up and brings in other air.
    """
    days = anomalies[np.isfinite(anomalies).any(axis=(1, 2)), :, : len(set(terms) - {AIR})]
    places, count = days.shape[1:]
    patterns = []
    for names, most in PATTERNS.items():
        chosen = np.tile(np.isin(terms[:count], names), (places, 1)) & (places > 1)
        wind = np.nan_to_num(days[:, chosen])
        variances, axes = np.linalg.eigh(wind.T @ wind / len(wind))
        leading = np.flatnonzero(variances > 0.01 * variances.max(initial=0))[-most:]
        patterns.append(np.zeros((places, count, len(leading)), np.float32))
        patterns[-1][chosen] = axes[:, leading] / np.sqrt(variances[leading])
    return np.concatenate(patterns, -1)


def _cycle(weights: Floats, times: pd.DatetimeIndex) -> Floats:
    return np.tensordot(seasons(times).astype(np.float32), weights.astype(np.float32), 1)


def _valid_days(issued: pd.DatetimeIndex, leads: int) -> pd.DatetimeIndex:
    days = np.add.outer(issued.to_numpy(), np.arange(leads).astype("timedelta64[D]"))
    return pd.DatetimeIndex(days.ravel())
