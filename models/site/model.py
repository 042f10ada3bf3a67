"""The site model as a whole. But for a network, it learns in a moment and is never stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oceancast.arrays import Doubles, Floats, Indices
from oceancast.models.calibration.ensemble import MEMBERS, draw_errors, fit_lead_correlation
from oceancast.models.site.correction import Correction
from oceancast.models.site.offset import track_offsets
from oceancast.models.site.predictors import Predictors
from oceancast.models.site.record import HORIZON, KNOTS, SiteRecord, between_knots
from oceancast.models.site.spread import LEVELS, Unrest, error_sizes, fit_quantiles

LEADS = np.arange(1, HORIZON + 1)
FREEZING_DEGC = -2.0  # of sea water, which gets no colder
RELEARN_DAYS = 90  # in a hindcast; the service learns at every cycle
CORRELATION_DAYS = 730
FEWEST_ERRORS = 300

Network = Callable[["SiteModel"], Doubles]  # shifts the filter's forecasts, over (day, knot, site)


class Band(NamedTuple):
    """A forecast and its 10% and 90% quantiles, each over (start, lead, site)."""

    expected: Floats
    low: Floats
    high: Floats


class SiteModel:
    """The filter's run over a record, whose errors the rest of the model learns from."""

    def __init__(self, record: SiteRecord, network: Network | None = None) -> None:
        self.record, self.offsets = record, track_offsets(record)
        self.unrest = Unrest.of(self.offsets)
        self.predictors = Predictors.of(self.offsets, self.unrest)
        days = np.arange(len(record.days))
        self.sizes = error_sizes(self.offsets, self.unrest, days, KNOTS)
        self.shifts = network(self) if network else np.zeros_like(self.sizes)
        errors = record.outcomes(days, KNOTS) - self.offsets.forecast(days, KNOTS) - self.shifts
        self.errors = np.where(np.isfinite(record.logger)[:, None], errors, np.nan)

    def learn(self, until: int | None = None, *, has_run: bool | None = None) -> "Learned":
        """Learn from the first `until` days, or from all, to forecast from the last of them.

        Forecasts that can read the coming weather are learned apart, and get a band of their own.
        """
        days = np.arange(until or len(self.record.days))
        has_run = self.record.has_run[days[-1]] if has_run is None else has_run
        is_known = (days[:, None] + KNOTS < len(days))[..., None]
        errors, sizes = np.where(is_known, self.errors[days], np.nan), self.sizes[days]
        weather = self.record.weather if has_run else None
        correction = Correction.fit(self.predictors, errors, sizes, weather)
        scored = days[np.isfinite(errors).any(axis=(1, 2))]
        if len(scored):
            left = errors[scored] - correction.predict(scored, KNOTS)
            errors[scored] = correction.optimism * left / sizes[scored]
        alike = errors[self.record.has_run[days]] if has_run else errors
        return Learned(self, correction, errors, fit_quantiles(alike))

    def relearning(self, starts: Indices) -> Iterator[tuple["Learned", Indices]]:
        """Split consecutive days into spells, and yield each with what was learned before it."""
        for season in np.split(starts, range(RELEARN_DAYS, len(starts), RELEARN_DAYS)):
            has_run, until = self.record.has_run[season], int(season[0]) + 1
            learned = {case: self.learn(until, has_run=case) for case in set(has_run.tolist())}
            for spell in np.split(season, np.flatnonzero(np.diff(has_run)) + 1):
                yield learned[self.record.has_run[spell[0]]], spell

    def hindcast(self, starts: Indices, leads: Indices) -> Band:
        bands = [learned.forecast(spell, leads) for learned, spell in self.relearning(starts)]
        return Band(*map(np.concatenate, zip(*bands, strict=True)))


@dataclass(frozen=True)
class Learned:
    model: SiteModel
    correction: Correction
    errors: Doubles  # that remain, in their expected sizes, over (day, knot, site)
    quantiles: Doubles  # of those, over (site, knot, level)

    def forecast(self, starts: Indices, leads: Indices = LEADS) -> Band:
        expected, sizes = self._expected(starts, leads)
        deciles = np.apply_along_axis(lambda q: np.interp([0.1, 0.9], LEVELS, q), 2, self.quantiles)
        errors = np.moveaxis(sizes[..., None] * self._at_age(deciles, starts, leads), -1, 0)
        values = expected, expected + errors[0].clip(max=0), expected + errors[1].clip(min=0)
        return Band(*(value.clip(min=FREEZING_DEGC).astype(np.float32) for value in values))

    def trajectories(self, starts: Indices) -> Floats:
        """Return equally likely futures over (start, member, site, lead), true to the band."""
        expected, sizes = self._expected(starts, LEADS)
        quantiles = self._at_age(self.quantiles, starts, LEADS)
        errors = np.take_along_axis(quantiles, self._ranks[None], axis=3)
        paths = (expected[..., None] + sizes[..., None] * errors).clip(min=FREEZING_DEGC)
        return np.asarray(paths.transpose(0, 3, 2, 1), np.float32)

    def rmse(self) -> list[Doubles | None]:
        """Return each site's past error by lead, from readings as old as its last now is.

        A site with under a year of them has none, since its errors change with the season.
        """
        squares, found = (self.errors * self.model.sizes[: len(self.errors)]) ** 2, []
        for own, age in zip(squares.T, self.model.record.age[len(squares) - 1], strict=True):
            is_tried = np.isfinite(own).sum(axis=1).min() >= FEWEST_ERRORS
            at_age = between_knots(age + LEADS)
            found.append(at_age @ np.sqrt(np.nanmean(own, axis=1)) if is_tried else None)
        return found

    @cached_property
    def _ranks(self) -> Indices:
        """Each member's rank over (lead, site, member). They move from day to day as errors did."""
        past = np.arange(len(self.errors))[-CORRELATION_DAYS:]
        expected, sizes = self._expected(past, LEADS)
        missed = (self.model.record.outcomes(past, LEADS) - expected) / sizes
        missed[past[:, None] + LEADS > past[-1]] = np.nan
        ranks = np.tile(np.arange(MEMBERS, dtype=np.float32)[:, None], HORIZON)
        drawn = [
            draw_errors(ranks, fit_lead_correlation(own), np.ones((1, 1)), np.zeros(1, int))
            for own in np.split(missed, missed.shape[2], axis=2)
        ]
        return np.dstack(drawn).transpose(1, 2, 0).astype(int)

    def _expected(self, starts: Indices, leads: Indices) -> tuple[Doubles, Doubles]:
        """Return the forecast, and the size of its error."""
        offsets = self.model.offsets
        expected = offsets.forecast(starts, leads) + self.correction.predict(starts, leads)
        expected += between_knots(leads) @ self.model.shifts[starts]
        return expected, error_sizes(offsets, self.model.unrest, starts, leads)

    def _at_age(self, quantiles: Doubles, starts: Indices, leads: Indices) -> Doubles:
        """Take quantiles, over (start, lead, site, level), at the days since the last reading."""
        reach = self.model.record.age[starts, None] + leads[:, None]
        return np.asarray(
            np.einsum("slpk,pkq->slpq", between_knots(reach), quantiles, optimize=True)
        )
