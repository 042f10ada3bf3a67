"""From a run to its maps of heatwave chances and heat stress, and a summary of each site."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from oceancast.alerts.own_water import with_own_water
from oceancast.alerts.rules import area
from oceancast.alerts.rules.chlorophyll import monthly_observations
from oceancast.alerts.rules.coral import coral_fields, observed_coral_fields
from oceancast.alerts.rules.heatwave import JOINED_DAYS, grade_paths, heatwave_fields
from oceancast.alerts.rules.summary import SiteSummary, summarise
from oceancast.alerts.rules.water import (
    BRIDGED_DAYS,
    PAST_DAYS,
    Baseline,
    Observations,
    SiteGroup,
    Trajectories,
    Water,
)
from oceancast.alerts.thresholds import NO_THRESHOLDS, Thresholds, thresholds
from oceancast.alerts.waters import cell_water
from oceancast.arrays import Floats, Indices
from oceancast.cluster import in_parallel
from oceancast.config import Region
from oceancast.heatwaves.coral import HELD_DAYS, WINDOW_DAYS
from oceancast.models.data.layout import Layout
from oceancast.sites import Located, locate_sites
from oceancast.steps import Step, times_of
from oceancast.storage.runs import Run

BLOCK_CELLS = 2048


@dataclass(frozen=True)
class Outlooks:
    fields: dict[str, xr.DataArray]  # for the forecast file
    summaries: list[SiteSummary]  # each site's in turn, and then the region's
    thresholds: Thresholds | None
    notes: list[str]


@dataclass(frozen=True, eq=False)
class _Block:
    cells: Indices
    draw: Callable[[], Floats]
    past: Observations | None  # without thresholds, nothing is graded
    areas: Floats

    def judge(
        self, kept: Indices, *, coral: bool
    ) -> tuple[dict[int, Floats], dict[str, Floats], Floats]:
        """Return the trajectories at the cells in `kept`, the fields, and sums for the region."""
        cells, past, paths = self.cells, self.past, self.draw().transpose(0, 2, 1)
        own = {c: paths[:, cells.searchsorted(c)].copy() for c in np.intersect1d(kept, cells)}
        if past is None:
            return own, {}, np.empty(0)
        days = grade_paths(past, paths, len(past.days))
        fields = heatwave_fields(past, days)
        if coral:
            fields |= coral_fields(past, past.baseline.mmm, paths) | observed_coral_fields(past)
        return own, fields, area.forecast_sums(days, self.areas)


def forecast_outlooks(
    run: Run,
    forecast: xr.Dataset,
    sea: xr.DataArray,
    sites: list[Located],
    ensemble: Callable[[Indices], Callable[[], Floats]],
) -> Outlooks:
    """Apply the rules to a forecast's `value`, `p10` and `p90`, and to its trajectories.

    `ensemble(cells)` gives a job that draws those of a block, on whichever worker judges it.
    Without thresholds there are no fields, but the sites' limits are still judged.
    """
    if run.chain.step is Step.MONTH:
        return Outlooks({}, observed_summaries(run), None, [])
    layout, observed = Layout(sea), _last_year(run)
    limits = thresholds(run, times_of(observed))
    grid, at = observations_of(observed, layout, limits), cells_of(sites)
    expected, low, high = (layout.gather(forecast[name]).T for name in ("value", "p10", "p90"))
    areas, coral = areas_of(layout), limits is not None and limits.mmm is not None
    recent = grid.last(BRIDGED_DAYS + (WINDOW_DAYS + HELD_DAYS if coral else JOINED_DAYS))
    work = [
        _Block(cells, ensemble(cells), recent.take(cells) if limits else None, areas[cells])
        for cells in _blocks(np.arange(layout.size) if limits else np.unique(at))
    ]
    job = partial(_Block.judge, kept=at, coral=coral)
    judged = in_parallel(run.region.operations.dask_address, job, work)
    del work
    site_paths = {cell: paths for kept, _, _ in judged for cell, paths in kept.items()}
    blocks, sums = [fields for _, fields, _ in judged], [sums for _, _, sums in judged]
    summaries = []
    if sites:
        paths = np.stack([site_paths[cell] for cell in at], axis=1)
        ahead = Trajectories(paths, expected[at], low[at], high[at])
        group = site_group(run.region, sites, grid.take(at), ahead)
        of_cells = summarise(group, run.region.heatwaves.watch_days)
        summaries = with_own_water(run, sites, of_cells, limits)
    if limits is None:
        return Outlooks({}, summaries, None, [NO_THRESHOLDS])
    joined = {name: np.concatenate([block[name] for block in blocks]).T for name in blocks[0]}
    fields = {name: layout.label(x, *["time"][: x.ndim - 1]) for name, x in joined.items()}
    summaries += _area_summary(run.region, layout, grid, np.sum(sums, axis=0), areas @ expected)
    return Outlooks(fields, summaries, limits, limits.notes)


def observed_summaries(run: Run) -> list[SiteSummary]:
    """Summarise the sites and the region with no model, and so with no forecast."""
    region, reach = run.region, run.region.heatwaves.watch_days
    if run.chain.step is Step.MONTH:
        is_wanted = any(site.chlorophyll for site in region.sites)
        return summarise(monthly_group(run), reach) if is_wanted else []
    observed = _last_year(run)
    layout, limits = observed_layout(observed), thresholds(run, times_of(observed))
    grid, located = observations_of(observed, layout, limits), locate_sites(region, layout.sea)
    of_cells = summarise(site_group(region, located, grid.take(cells_of(located))), reach)
    summaries = with_own_water(run, located, of_cells, limits, forecast=False)
    return summaries + (_area_summary(region, layout, grid, None, np.empty(0)) if limits else [])


def monthly_group(run: Run, choose: Callable[[Layout], list[Located]] | None = None) -> SiteGroup:
    """Gather the whole monthly record at the sites with chlorophyll alerts, or at chosen ones."""
    observed = run.observations(names=[run.chain.target])[run.chain.target]
    layout = observed_layout(observed)
    sites = choose(layout) if choose else locate_sites(run.region, layout.sea)
    sites = [located for located in sites if located.site.chlorophyll]
    values = layout.gather(observed)[:, cells_of(sites)].T
    past = monthly_observations(times_of(observed), values, run.archive.name)
    waters = [Water("satellite ocean colour", located.distance_km) for located in sites]
    return SiteGroup([located.site for located in sites], waters, past)


def observed_sites(run: Run) -> list[Located]:
    """Place the region's sites with no model, on the sea as the last year showed it."""
    return locate_sites(run.region, observed_layout(_last_year(run)).sea)


def observed_layout(observed: xr.DataArray) -> Layout:
    """Take as sea every cell that was seen, or every site of a table."""
    sea = Layout.of(observed).sea
    return Layout(xr.ones_like(sea) if "site" in sea.dims else sea)


def observations_of(
    observed: xr.DataArray, layout: Layout, limits: Thresholds | None
) -> Observations:
    days = times_of(observed)
    baseline = limits.at(layout.sea) if limits else Baseline.unknown(layout.size, days)
    return Observations(days, layout.gather(observed).T, baseline)


def site_group(
    region: Region, sites: list[Located], past: Observations, ahead: Trajectories | None = None
) -> SiteGroup:
    waters = [cell_water(region, located) for located in sites]
    return SiteGroup([located.site for located in sites], waters, past, ahead)


def cells_of(sites: list[Located]) -> Indices:
    return np.array([located.cell for located in sites], np.int64)


def areas_of(layout: Layout) -> Floats:
    """Return each cell's share of the sea."""
    width = np.cos(np.radians(layout.sea["lat"])) if layout.is_grid else 1.0
    areas = layout.gather(layout.sea * width)
    shares: Floats = areas / areas.sum()
    return shares


def has_area(layout: Layout) -> bool:
    return layout.is_grid and layout.size >= area.FEWEST_CELLS


def _last_year(run: Run) -> xr.DataArray:
    return run.observations(PAST_DAYS, [run.chain.target])[run.chain.target]


def _area_summary(
    region: Region, layout: Layout, grid: Observations, ahead: Floats | None, expected: Floats
) -> list[SiteSummary]:
    if not has_area(layout):
        return []
    areas, blocks = areas_of(layout), _blocks(np.arange(layout.size))
    observed = np.sum([area.observed_sums(grid.take(c), areas[c]) for c in blocks], axis=0)
    return [
        area.summarise_area(observed, ahead, expected, grid, cell_water(region), region.heatwaves)
    ]


def _blocks(cells: Indices) -> Iterator[Indices]:
    return (cells[first : first + BLOCK_CELLS] for first in range(0, len(cells), BLOCK_CELLS))
