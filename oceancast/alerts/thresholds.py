"""The climatologies of a run, each worked out once and kept in the store."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.rules.water import Baseline, calendar_of
from oceancast.alerts.stored_fit import StoredFit
from oceancast.arrays import Floats
from oceancast.cluster import in_parallel
from oceancast.config import Region
from oceancast.errors import InputError
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves import coral, fit_climatology
from oceancast.heatwaves.calendar import (
    MIN_YEARS,
    Years,
    covered_years,
    moving_baseline,
    shortfall,
)
from oceancast.heatwaves.climatology import REACH
from oceancast.model_store.records import cluster_for, unread_target
from oceancast.models.data import tiles
from oceancast.models.data.layout import Layout
from oceancast.steps import day_numbers, times_of
from oceancast.storage.runs import Run
from oceancast.storage.store import state

USUAL_YEARS = 30
NO_THRESHOLDS = f"No heatwave is judged or alerted without {MIN_YEARS} whole years of data."


@dataclass(frozen=True)
class Thresholds:
    calendar: pd.DatetimeIndex
    curves: dict[int, StoredFit]  # for each year of it: the mean and threshold by day of the year
    mmm: StoredFit | None  # only where corals are asked for
    years: Years  # of today's baseline
    notes: list[str]
    identity: str

    def at(self, layout: Layout) -> Baseline:
        """Return the baseline at a layout's cells."""
        numbers = day_numbers(self.calendar)
        series = np.empty((2, layout.size, len(numbers)), np.float32)
        by_cell = cache(partial(_by_cell, layout))  # years may share their curves
        for year, curves in self.curves.items() if layout.size else ():
            days = np.flatnonzero(self.calendar.year == year)
            series[..., days[0] : days[-1] + 1] = by_cell(curves)[:, numbers[days]].swapaxes(1, 2)
        return Baseline(series[0], series[1], self.mmm_at(layout), self.identity)

    def curves_at(self, layout: Layout, year: int) -> Floats:
        """Return the mean and the threshold, each over (day of the year, cell)."""
        return _by_cell(layout, self.curves[year])

    def mmm_at(self, layout: Layout) -> Floats:
        if self.mmm is None or not layout.size:
            return np.full(layout.size, np.nan, np.float32)
        return _by_cell(layout, self.mmm)


def _by_cell(layout: Layout, fit: StoredFit) -> Floats:
    parts = list(tiles.split(layout))
    read = [[tile.pick(fit.read(window))] for window, _, tile in parts]
    return tiles.in_order([cells for _, cells, _ in parts], read)[0]


def wants_coral(region: Region) -> bool:
    return region.heatwaves.coral_maps or any(site.coral for site in region.sites)


def thresholds(run: Run, days: pd.DatetimeIndex) -> Thresholds | None:
    """Return what is usual on some observed days and on a forecast's, or None for a short record.

    With a moving baseline each day keeps that of its own year, so New Year revises no past day.
    """
    rules, calendar, stored = run.region.heatwaves, calendar_of(days), _Cache(run)
    try:
        years, note = _baseline(run, run.issued.year)
    except InputError:
        return None

    def curves_of(year: int) -> StoredFit:
        own = _baseline(run, min(year, run.issued.year))[0]
        fit = partial(_curves, years=own, percentile=rules.percentile)
        return stored.fit((own, rules.percentile), fit)

    curves, mmm, notes = {year: curves_of(year) for year in calendar.year.unique()}, None, [note]
    if wants_coral(run.region):
        span = coral.mmm_years(run.calendar[0], run.calendar[-1])
        mmm = stored.fit((span, "mmm"), partial(_mmm, years=span))
        notes.append(coral.mmm_note(span))
    stored.drop_unused()
    unusual = rules.model_dump(
        include={"moving_baseline_years", "percentile"}, exclude_defaults=True
    )
    identity = fingerprint(run.archive.name, rules.baseline, *unusual.items())
    return Thresholds(calendar, curves, mmm, years, list(filter(None, notes)), identity)


def _curves(observed: xr.DataArray, years: Years, percentile: float) -> Floats:
    fitted = fit_climatology(observed, years, percentile=percentile)
    return np.stack([fitted["seas"], fitted["thresh"]], dtype=np.float32)


def _mmm(observed: xr.DataArray, years: Years) -> Floats:
    series = observed.to_numpy().reshape(len(observed), -1).T
    return coral.maximum_monthly_mean(series, times_of(observed), years).reshape(observed.shape[1:])


def _baseline(run: Run, year: int) -> tuple[Years, str | None]:
    """A record that misses the baseline uses its own first years, and the note says so."""
    rules, start, end = run.region.heatwaves, run.calendar[0], run.calendar[-1]
    if length := rules.moving_baseline_years:
        years = moving_baseline(year, length, start, end)
        return years, shortfall((year - length, year - 1), years)
    try:
        years = covered_years(rules.baseline, start, end)
    except InputError:
        years = covered_years((start.year, start.year + USUAL_YEARS), start, end)
        note = "The record misses the baseline {}-{}, so thresholds come from {}-{}."
        return years, note.format(*rules.baseline, *years)
    return years, shortfall(rules.baseline, years)


@dataclass
class _Cache:
    run: Run
    used: dict[tuple[Years, object], tuple[str, StoredFit]] = field(default_factory=dict)
    has_grown: bool = False

    def fit(self, what: tuple[Years, object], fit: Callable[[xr.DataArray], Floats]) -> StoredFit:
        """Fit to some years, unless the same was fitted to the same values before."""
        if what in self.used:
            return self.used[what][1]
        run, reach, (first, last) = self.run, pd.Timedelta(days=REACH), what[0]
        calendar, target = run.calendar, run.chain.target
        start, end = pd.Timestamp(first, 1, 1) - reach, pd.Timestamp(last, 12, 31) + reach
        times = calendar[(start <= calendar) & (calendar <= end)]
        digest = run.archive.digest(run.snapshot, [target], times[-1], start=times[0])
        places = run.archive.contents(run.snapshot).space.sizes
        store, key = state(run.region) / "thresholds", fingerprint(what, digest, dict(places))
        stored = StoredFit(store / key, unread_target(run, times), fit)
        if not store.names(key):
            windows = list(tiles.windows(stored.observed.shape[1:]))
            in_parallel(cluster_for(run), stored.prepare, windows)
            self.has_grown = True
        self.used[what] = key, stored
        return stored

    def drop_unused(self) -> None:
        """Delete the climatologies that this run did not use, once a new one is stored.

        Another is a second's work, if an earlier date is run again.
        """
        store = state(self.run.region) / "thresholds"
        for name in store.names() if self.has_grown else ():
            if name not in (key for key, _ in self.used.values()):
                store.delete(name)
