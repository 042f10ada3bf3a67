"""Heatwave chances for every cell, and a summary of each site and of the region."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import add

import numpy as np
import xarray as xr

from oceancast.alerts.area import FEWEST_CELLS, AreaSums, summarise_area
from oceancast.alerts.rules import chances, event_levels, grade_paths
from oceancast.alerts.sites import Curves, Observations, SiteGroup, Trajectories, Water
from oceancast.alerts.summary import SiteSummary, summarise
from oceancast.alerts.thresholds import Thresholds, thresholds
from oceancast.arrays import Floats, Indices
from oceancast.config import Region
from oceancast.config.alerting import CATEGORIES
from oceancast.models.data.layout import Layout
from oceancast.sites import Located, locate_sites
from oceancast.steps import times_of
from oceancast.storage.runs import Run

BLOCK_CELLS = 4096
PAST_DAYS = 366


def heatwave_outlooks(
    run: Run,
    observed: xr.DataArray,
    forecast: xr.Dataset,
    sea: xr.DataArray,
    ensemble: Callable[[xr.DataArray], xr.DataArray],
    limits: Thresholds | None,
) -> tuple[dict[str, xr.DataArray], list[SiteSummary]]:
    """Return the forecast file's heatwave fields, and the summaries.

    `ensemble(mask)` gives the trajectories of some cells, so memory is bounded by a block. Without
    thresholds there are no fields, but the sites' limits are still judged.
    """
    layout, sites = Layout(sea), locate_sites(run.region, sea)
    grid, at = observations_of(observed, layout, limits), np.array([s.cell for s in sites], int)
    expected, low, high = (layout.gather(forecast[name]).T for name in ("value", "p10", "p90"))
    site_paths: dict[int, Floats] = {}
    by_category, sums = [], []
    for cells in _blocks(np.arange(layout.size) if limits else np.unique(at)):
        paths = ensemble(mask_of(layout, cells)).to_numpy().transpose(0, 2, 1)
        site_paths |= {c: paths[:, cells.searchsorted(c)].copy() for c in at[np.isin(at, cells)]}
        if limits:
            past = grid.take(cells)
            days = grade_paths(past, paths, len(past.days))
            by_category.append(_category_fields(past, event_levels(days)))
            sums.append(AreaSums.of(past, _areas(layout)[cells], days, expected[cells]))
    summaries = []
    if sites:
        paths = np.stack([site_paths[cell] for cell in at], axis=1)
        ahead = Trajectories(paths, expected[at], low[at], high[at])
        group = site_group(run.region, sites, grid.take(at), ahead)
        summaries = summarise(group, run.region.heatwaves.watch_days)
    fields = {
        name: layout.label(np.concatenate([block[name] for block in by_category]).T, "time")
        for name in (by_category[0] if limits else ())
    }
    return fields, summaries + _area_summary(run.region, layout, grid, sums)


def observed_summaries(run: Run) -> list[SiteSummary]:
    """Summarise the sites and the region with no model, and so with no forecast."""
    observed = run.observations(PAST_DAYS, [run.chain.target])[run.chain.target]
    layout, limits = observed_layout(run), thresholds(run)
    grid, sites = observations_of(observed, layout, limits), locate_sites(run.region, layout.sea)
    sums = [
        AreaSums.of(grid.take(cells), _areas(layout)[cells], None, None)
        for cells in (_blocks(np.arange(layout.size)) if limits else ())
    ]
    group = site_group(run.region, sites, grid.take(np.array([s.cell for s in sites], int)))
    summaries = summarise(group, run.region.heatwaves.watch_days)
    return summaries + _area_summary(run.region, layout, grid, sums)


def observed_layout(run: Run) -> Layout:
    """Take as sea every cell that was seen in the last year, or every site of a table."""
    sea = Layout.of(run.observations(PAST_DAYS, [run.chain.target])[run.chain.target]).sea
    return Layout(xr.ones_like(sea) if "site" in sea.dims else sea)


def observations_of(
    observed: xr.DataArray, layout: Layout, limits: Thresholds | None
) -> Observations:
    curves = limits.at(layout.sea) if limits else Curves.unknown(layout.size)
    return Observations(times_of(observed), layout.gather(observed).T, curves)


def site_group(
    region: Region, sites: list[Located], past: Observations, ahead: Trajectories | None = None
) -> SiteGroup:
    waters = [_water(region, located.distance_km) for located in sites]
    return SiteGroup([located.site for located in sites], waters, past, ahead)


def mask_of(layout: Layout, cells: Indices) -> xr.DataArray:
    chosen = np.isin(np.arange(layout.size), cells)
    return layout.label(chosen, land=False)  # type: ignore[arg-type]


def _water(region: Region, distance_km: float | None = None) -> Water:
    return Water(region.physics.description if region.physics else "", distance_km)


def _category_fields(past: Observations, levels: np.ndarray) -> dict[str, Floats]:
    threshold = past.threshold[:, len(past.days) :][:, : levels.shape[-1]]
    at_least = np.where(np.isnan(threshold), np.nan, chances(levels, len(CATEGORIES)))
    exactly = (-np.diff(at_least, axis=0, append=0)).astype(np.float32) + 0  # and never -0
    return {
        "heatwave_probability": at_least[0].astype(np.float32),
        **{
            f"heatwave_{c.lower()}_probability": p for c, p in zip(CATEGORIES, exactly, strict=True)
        },
        "heatwave_threshold": threshold,
    }


def _area_summary(
    region: Region, layout: Layout, grid: Observations, sums: list[AreaSums]
) -> list[SiteSummary]:
    if not sums or not layout.is_grid or layout.size < FEWEST_CELLS:
        return []
    return [summarise_area(reduce(add, sums), grid, _water(region), region.heatwaves)]


def _areas(layout: Layout) -> Floats:
    width = np.cos(np.radians(layout.sea["lat"])) if layout.is_grid else 1.0
    return layout.gather(layout.sea * width)


def _blocks(cells: Indices) -> Iterator[Indices]:
    return (cells[first : first + BLOCK_CELLS] for first in range(0, len(cells), BLOCK_CELLS))
