"""Some cells' observed days, graded once, and their outlooks from any issue date."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.outlook import (
    JOINED_DAYS,
    Graded,
    Outlook,
    grade_past,
    grade_paths,
    rules_of,
    site_past,
    site_prospect,
)
from oceancast.arrays import Floats
from oceancast.config.alerting import Heatwaves, Site
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves.calendar import day_numbers
from oceancast.steps import times_of

LONGEST_FORECAST_DAYS = 45


@dataclass(frozen=True)
class Curves:
    """Over (cell, day of the year)."""

    mean: Floats
    threshold: Floats
    identity: str = ""  # changes when the baseline or the archive does


@dataclass(frozen=True)
class Subject:
    site: Site
    cell: int
    distance_km: float | None = None


class Survey:
    def __init__(
        self, observed: xr.DataArray, curves: Curves, subjects: Sequence[Subject], rules: Heatwaves
    ) -> None:
        """`observed` holds consecutive days over (time, cell)."""
        times, self.rules = times_of(observed), rules
        self.times = pd.date_range(times[0], periods=len(times) + LONGEST_FORECAST_DAYS)
        self.months, days = self.times.month.to_numpy(), day_numbers(self.times)
        self.mean, self.threshold = (
            c[:, days].astype(np.float32) for c in (curves.mean, curves.threshold)
        )
        self.given, known = observed.to_numpy().T, np.s_[:, : len(times)]
        self.past = grade_past(self.given, self.mean[known], self.threshold[known])
        self.subjects = [
            (
                s,
                rule,
                site_past(
                    s.site,
                    rule,
                    self.past,
                    s.cell,
                    self.given[s.cell],
                    self.mean[known][s.cell],
                    times,
                ),
                _settings(s.site, rule, curves),
            )
            for s in subjects
            for rule in rules_of(s.site)
        ]

    def grade(self, issued: pd.Timestamp, paths: Floats) -> Graded:
        """Grade an ensemble over (member, lead, cell)."""
        end = self._end(issued)
        start = max(end - JOINED_DAYS, 0)
        recent = self.past.temperature[:, start:end].copy()
        # A gap that runs up to the issue date was bridged, if at all, from days still to come.
        unseen = np.isnan(self.given[:, start:end])[:, ::-1]
        recent[np.logical_and.accumulate(unseen, axis=1)[:, ::-1]] = np.nan
        span = np.s_[:, start : end + paths.shape[1]]
        return grade_paths(recent, paths.transpose(0, 2, 1), self.mean[span], self.threshold[span])

    def outlooks(self, issued: pd.Timestamp, paths: Graded) -> Iterator[Outlook]:
        end = self._end(issued)
        months = self.months[end : end + paths.temperature.shape[-1]]
        for subject, rule, past, settings in self.subjects:
            site, so_far = subject.site, past[:end]
            # Only in a replay can the last day be bridged, and it must not look past the gap.
            if not past.seen[end - 1] and np.isfinite(past.temperature[end - 1]):
                continue
            ahead = site_prospect(site, rule, paths, subject.cell, months, self.rules.watch_days)
            yield Outlook(
                site.name,
                rule,
                issued.date(),
                so_far,
                ahead,
                settings,
                site.limit_degc,
                subject.distance_km,
                has_threshold=rule == "limit" or not np.isnan(self.threshold[subject.cell, end]),
            )

    def _end(self, issued: pd.Timestamp) -> int:
        return (issued - self.times[0]).days + 1


def _settings(site: Site, rule: str, curves: Curves) -> str:
    if rule == "limit":
        return fingerprint(site.lat, site.lon, site.limit_degc)
    return fingerprint(
        curves.identity, site.lat, site.lon, site.months, site.min_category, site.min_degc
    )
