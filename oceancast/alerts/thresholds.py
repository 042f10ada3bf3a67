"""The climatologies of a run, each worked out once and kept in the store."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.rules.water import Baseline, calendar_of
from oceancast.cluster import on_dask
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
from oceancast.model_store.records import open_record
from oceancast.models.data import tiles
from oceancast.steps import day_numbers, times_of
from oceancast.storage.runs import Run
from oceancast.storage.store import state

USUAL_YEARS = 30
NO_THRESHOLDS = f"No heatwave is judged or alerted without {MIN_YEARS} whole years of data."


@dataclass(frozen=True)
class Thresholds:
    calendar: pd.DatetimeIndex
    curves: dict[int, xr.Dataset]  # for each year of it: seas and thresh over (doy, place...)
    mmm: xr.DataArray | None  # only where corals are asked for
    years: Years  # of today's baseline
    notes: list[str]
    identity: str

    def at(self, mask: xr.DataArray) -> Baseline:
        """Return the baseline at a mask's places, in C order."""
        inside, numbers = mask.to_numpy(), day_numbers(self.calendar)
        series = np.empty((2, inside.sum(), len(numbers)), np.float32)
        for year, curves in self.curves.items():
            days = np.flatnonzero(self.calendar.year == year)
            for row, name in zip(series, ("seas", "thresh"), strict=True):
                row[:, days[0] : days[-1] + 1] = curves[name].to_numpy()[numbers[days]][:, inside].T
        mmm = np.full(inside.shape, np.nan, np.float32) if self.mmm is None else self.mmm.to_numpy()
        return Baseline(series[0], series[1], mmm[inside], self.identity)


def wants_coral(region: Region) -> bool:
    return region.heatwaves.coral_maps or any(site.coral for site in region.sites)


def thresholds(run: Run, days: pd.DatetimeIndex) -> Thresholds | None:
    """Return what is usual on some observed days and on a forecast's, or None for a short record.

    With a moving baseline each day keeps that of its own year, so New Year revises no past day.
    """
    rules, calendar, cache = run.region.heatwaves, calendar_of(days), _Cache(run)
    try:
        years, note = _baseline(run, run.issued.year)
    except InputError:
        return None

    def curves_of(year: int) -> xr.Dataset:
        own = _baseline(run, min(year, run.issued.year))[0]
        return cache.fitted(
            (own, rules.percentile),
            lambda observed: fit_climatology(observed, own, percentile=rules.percentile)[
                ["seas", "thresh"]
            ],
        )

    curves, mmm, notes = {year: curves_of(year) for year in calendar.year.unique()}, None, [note]
    if wants_coral(run.region):
        span = coral.mmm_years(run.calendar[0], run.calendar[-1])
        mmm = cache.fitted((span, "mmm"), partial(_mmm, years=span))["mmm"]
        notes.append(coral.mmm_note(span))
    cache.drop_unused()
    unusual = rules.model_dump(
        include={"moving_baseline_years", "percentile"}, exclude_defaults=True
    )
    identity = fingerprint(run.archive.name, rules.baseline, *unusual.items())
    return Thresholds(calendar, curves, mmm, years, list(filter(None, notes)), identity)


def _mmm(observed: xr.DataArray, years: Years) -> xr.Dataset:
    places, series = (
        observed.isel(time=0, drop=True),
        observed.to_numpy().reshape(len(observed), -1),
    )
    mmm = coral.maximum_monthly_mean(series.T, times_of(observed), years)
    return places.copy(data=mmm.reshape(places.shape)).to_dataset(name="mmm")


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
    used: dict[tuple[Years, object], tuple[str, xr.Dataset]] = field(default_factory=dict)
    has_grown: bool = False

    def fitted(
        self, what: tuple[Years, object], fit: Callable[[xr.DataArray], xr.Dataset]
    ) -> xr.Dataset:
        """Fit to some years, unless the same was fitted to the same values before."""
        if what in self.used:
            return self.used[what][1]
        run, reach, (first, last) = self.run, pd.Timedelta(days=REACH), what[0]
        calendar, target = run.calendar, run.chain.target
        start, end = pd.Timestamp(first, 1, 1) - reach, pd.Timestamp(last, 12, 31) + reach
        times = calendar[(start <= calendar) & (calendar <= end)]
        digest = run.archive.digest(run.snapshot, [target], times[-1], start=times[0])
        places = run.archive.contents(run.snapshot).space.sizes
        store, key = (
            state(run.region) / "thresholds",
            f"{fingerprint(what, digest, dict(places))}.nc",
        )
        try:
            fields = xr.load_dataset(store.read(key) or b"", engine="netcdf4")
        except (OSError, RuntimeError, ValueError):  # it is absent or damaged, and is only a cache
            observed = open_record(run, times, [target])[target]
            if tiles.is_tiled(observed, run.chain.step):
                observed = observed.chunk(lat=tiles.SIDE, lon=tiles.SIDE)
            with on_dask(run.region.operations.dask_address):
                fields = fit(observed).astype(np.float32).compute()
            store.write(key, bytes(fields.to_netcdf(engine="netcdf4")))
            self.has_grown = True
        self.used[what] = key, fields
        return fields

    def drop_unused(self) -> None:
        """Delete the climatologies that this run did not use, once a new one is stored.

        Another is a second's work, if an earlier date is run again.
        """
        store = state(self.run.region) / "thresholds"
        for name in store.names() if self.has_grown else ():
            if name not in (key for key, _ in self.used.values()):
                store.delete(name)
