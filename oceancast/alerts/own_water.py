"""Summarise the sites that have a series of their own, from a logger or at a depth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.notices import is_stale
from oceancast.alerts.rules.replay import PastForecast
from oceancast.alerts.rules.summary import SiteSummary, summarise
from oceancast.alerts.rules.water import (
    PAST_DAYS,
    Baseline,
    Observations,
    SiteGroup,
    Trajectories,
    Water,
    calendar_of,
)
from oceancast.alerts.thresholds import Thresholds
from oceancast.alerts.waters import level_water, logger_water
from oceancast.arrays import Floats, Indices
from oceancast.heatwaves import fit_climatology
from oceancast.model_store.site_network import serving_network
from oceancast.models.data.layout import Layout
from oceancast.models.site.baseline import FEWEST_DAYS, carry_baseline
from oceancast.models.site.model import Network, SiteModel
from oceancast.models.site.record import SiteRecord
from oceancast.models.site.weather import SiteWeather
from oceancast.sites import Located, places_of
from oceancast.steps import day_numbers, times_of
from oceancast.storage.own_series import own_series
from oceancast.storage.runs import Run
from oceancast.storage.weather import read_weather

RUN_DAYS = 90  # of past weather forecasts, which say how far to trust today's
LEAD_IN_DAYS = 3652  # of the sea and the weather before the first reading, which give their normals
SITES_AT_ONCE = 64  # that learn together; it bounds memory
OWN_BASELINE = 0.8  # a series with this share of the baseline's days needs none carried over


def with_own_water(
    run: Run,
    sites: list[Located],
    of_cells: list[SiteSummary],
    limits: Thresholds | None,
    *,
    forecast: bool = True,
) -> list[SiteSummary]:
    """Put each such site's summary in the place of its cell's, which it keeps as `sea`."""
    own = {
        summary.site.name: summary
        for water in own_waters(run, sites)
        for summary in water.summaries(limits, forecast=forecast)
    }
    return [
        replace(own[cell.site.name], sea=cell) if cell.site.name in own else cell
        for cell in of_cells
    ]


def own_waters(run: Run, sites: list[Located]) -> Iterator["OwnWater"]:
    """Yield the loggers, and then the levels, each up to its own last day or the sea's."""
    by_name = {located.site.name: located for located in sites}
    for series in own_series(run):
        located = [by_name[name] for name in series.indexes["site"]]
        held = run.archive.contents(run.snapshot)
        sea = held.read_places(run.chain.target, [one.place for one in located])
        days = pd.date_range(run.calendar[0], max(run.calendar[-1], times_of(series)[-1]))
        sea_values = sea.loc[: run.calendar[-1]].reindex(days).to_numpy()
        values = series.reindex(time=days).to_numpy()
        for first in range(0, len(located), SITES_AT_ONCE):
            some = np.s_[first : first + SITES_AT_ONCE]
            record = SiteRecord(days, values[:, some], sea_values[:, some])
            levels = None if located[0].site.logger else series["depth"][some].to_numpy()
            yield OwnWater(run, located[some], record, levels)


@dataclass(frozen=True)
class OwnWater:
    run: Run
    sites: list[Located]
    record: SiteRecord
    levels: Floats | None  # the depth of each, unless they are loggers

    def group(self, limits: Thresholds | None, count: int = PAST_DAYS) -> SiteGroup:
        """Gather the last `count` days, with no forecast."""
        days = self.record.days[-count:]
        baseline = (
            self._baseline(limits, days) if limits else Baseline.unknown(len(self.sites), days)
        )
        past = Observations(days, self.record.logger[-count:].T, baseline)
        return SiteGroup([located.site for located in self.sites], self._waters(), past)

    def summaries(self, limits: Thresholds | None, *, forecast: bool) -> list[SiteSummary]:
        group, reach = self.group(limits), self.run.region.heatwaves.watch_days
        if not forecast:
            return summarise(group, reach)
        days, is_logged = self.record.days, self.levels is None
        network = serving_network(self.run.region, days[-1].date()) if is_logged else None
        model = self.model(days[-RUN_DAYS:], network=network)
        learned, last = model.learn(), np.array([len(model.record.days) - 1])
        band = (values[0].T for values in learned.forecast(last))
        ahead = Trajectories(learned.trajectories(last)[0], *band)
        made = summarise(replace(group, trajectories=ahead), reach)
        return [replace(one, rmse=rmse) for one, rmse in zip(made, learned.rmse(), strict=True)]

    def past_forecasts(self, starts: pd.DatetimeIndex) -> Iterator[PastForecast]:
        """Forecast from consecutive past days, each from the readings up to it."""
        model = self.model(starts, normals_until=starts[0])
        for learned, spell in model.relearning(model.record.days.get_indexer(starts)):
            expected = learned.forecast(spell).expected.swapaxes(1, 2)
            days = model.record.days[spell].date
            yield from map(PastForecast, days, learned.trajectories(spell), expected)

    def model(
        self,
        with_runs: pd.DatetimeIndex,
        *,
        normals_until: pd.Timestamp | None = None,
        network: Network | None = None,
    ) -> SiteModel:
        """Give the model the readings, the past weather, and the weather forecasts of some days."""
        run, whole = self.run, self.record
        first_reading = np.isfinite(whole.logger).any(axis=1).argmax()
        used = np.s_[max(first_reading - LEAD_IN_DAYS, 0) :]
        days = whole.days[used]
        normal_days = int((days <= normals_until).sum()) if normals_until else None
        places = places_of(run.archive.contents(run.snapshot).space, self.sites)
        weather = SiteWeather.at(places, read_weather(run, with_runs, days), days, normal_days)
        record = SiteRecord(days, whole.logger[used], whole.sea[used], weather, normal_days)
        return SiteModel(record, network)

    def _waters(self) -> list[Water]:
        if self.levels is not None:
            return list(map(level_water, self.sites, self.levels.tolist()))
        run, days = self.run, self.record.days
        return [
            logger_water(
                located.site,
                is_late=is_stale(run.region, run.chain, days[-1 - age].date(), days[-1].date()),
                sea_is_late=is_stale(run.region, run.chain, run.issued, days[-1].date()),
            )
            for located, age in zip(self.sites, self.record.age[-1].tolist(), strict=True)
        ]

    def _baseline(self, limits: Thresholds, days: pd.DatetimeIndex) -> Baseline:
        held = self.run.archive.contents(self.run.snapshot)
        layout, cells = _layout_of(self.sites, {dim: held.space.sizes[dim] for dim in held.dims})
        of_sea, sea_mmm = limits.curves_at(layout, self.run.issued.year), limits.mmm_at(layout)
        curves, mmm = [], []
        for column, cell in enumerate(cells):
            mean, threshold = of_sea[..., cell]
            curves.append(self._curves(column, limits, mean, threshold))
            mmm.append(sea_mmm[cell] + curves[-1][0].max() - mean.max())
        by_day = np.array(curves, np.float32)[..., day_numbers(calendar_of(days))]
        return Baseline(by_day[:, 0], by_day[:, 1], np.array(mmm, np.float32), limits.identity)

    def _curves(
        self, column: int, limits: Thresholds, mean: Floats, threshold: Floats
    ) -> tuple[Floats, Floats]:
        """Return a site's mean and threshold by day of the year.

        A carried baseline learns once a month, so that it does not shift under a standing alert.
        """
        days, own = self.record.days, self.record.logger[:, column]
        percentile, (first, last) = self.run.region.heatwaves.percentile, limits.years
        if np.isfinite(own[days.slice_indexer(str(first), str(last))]).mean() >= OWN_BASELINE:
            fitted = fit_climatology(
                xr.DataArray(own, {"time": days}), (first, last), percentile=percentile
            )
            return fitted["seas"].to_numpy(), fitted["thresh"].to_numpy()
        enough = np.isfinite(own).cumsum().searchsorted(FEWEST_DAYS) + 1
        known = np.s_[: max(len(days) - days[-1].day, enough)]
        sea = self.record.sea[known, column]
        return carry_baseline(days[known], own[known], sea, mean, threshold, percentile)


def _layout_of(sites: list[Located], sizes: dict[str, int]) -> tuple[Layout, Indices]:
    """Take as sea just the sites' places, and give each site's cell among them."""
    places = tuple([one.place[dim] for one in sites] for dim in sizes)
    mask = np.zeros(tuple(sizes.values()), bool)
    mask[places] = True
    layout = Layout(xr.DataArray(mask, dims=tuple(sizes)))
    return layout, layout.numbers[places]
