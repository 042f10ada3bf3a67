"""From a run to its maps of heatwave chances and heat stress, and a summary of each site."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr

from oceancast.alerts.own_water import with_own_water
from oceancast.alerts.past import Past
from oceancast.alerts.patches import areas_of, judge_sea
from oceancast.alerts.rules import area
from oceancast.alerts.rules.chlorophyll import monthly_observations
from oceancast.alerts.rules.summary import SiteSummary, summarise
from oceancast.alerts.rules.water import (
    PAST_DAYS,
    Observations,
    SiteGroup,
    Trajectories,
    Water,
)
from oceancast.alerts.thresholds import NO_THRESHOLDS, Thresholds
from oceancast.alerts.waters import cell_water
from oceancast.arrays import Floats, Indices
from oceancast.config import Region
from oceancast.model_store.records import unread_target
from oceancast.models.data import tiles
from oceancast.models.data.layout import Layout
from oceancast.sites import Located, locate_sites
from oceancast.steps import Step, times_of
from oceancast.storage.runs import Run


@dataclass(frozen=True)
class Outlooks:
    fields: dict[str, xr.DataArray]  # for the forecast file
    summaries: list[SiteSummary]  # each site's in turn, and then the region's
    thresholds: Thresholds | None
    notes: list[str]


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
    layout, past, at = Layout(sea), Past.of(run, PAST_DAYS, sea), cells_of(sites)
    expected, low, high = (layout.gather(forecast[name]).T for name in ("value", "p10", "p90"))
    wanted = layout if past.limits else layout.part(at)
    cells, observed, judged = judge_sea(run, past, wanted, at, ensemble)
    summaries = []
    if sites:
        site_paths = {cell: paths for block in judged for cell, paths in block.paths.items()}
        paths = np.stack([site_paths[cell] for cell in at], axis=1)
        ahead = Trajectories(paths, expected[at], low[at], high[at])
        group = site_group(run.region, sites, past.at(at), ahead)
        of_cells = summarise(group, run.region.heatwaves.watch_days)
        summaries = with_own_water(run, sites, of_cells, past.limits)
    if past.limits is None:
        return Outlooks({}, summaries, None, [NO_THRESHOLDS])
    fields = {}
    for name in list(judged[0].fields):
        (values,) = tiles.in_order(cells, [[block.fields.pop(name)] for block in judged])
        fields[name] = layout.label(values, *["time"][: values.ndim - 1])
    sums = np.sum([block.ahead for block in judged], axis=0)
    summaries += _area_summary(run.region, past, observed, sums, areas_of(layout) @ expected)
    return Outlooks(fields, summaries, past.limits, past.limits.notes)


def observed_summaries(run: Run) -> list[SiteSummary]:
    """Summarise the sites and the region with no model, and so with no forecast."""
    region, reach = run.region, run.region.heatwaves.watch_days
    if run.chain.step is Step.MONTH:
        is_wanted = any(site.chlorophyll for site in region.sites)
        return summarise(monthly_group(run), reach) if is_wanted else []
    layout = observed_layout(_last_year(run))
    past, located = Past.of(run, PAST_DAYS, layout.sea), locate_sites(region, layout.sea)
    at = cells_of(located)
    of_cells = summarise(site_group(region, located, past.at(at)), reach)
    summaries = with_own_water(run, located, of_cells, past.limits, forecast=False)
    if past.limits is None or not has_area(layout):
        return summaries
    observed = judge_sea(run, past, layout, at, None)[1]
    return summaries + _area_summary(region, past, observed, None, np.empty(0))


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


def site_group(
    region: Region, sites: list[Located], past: Observations, ahead: Trajectories | None = None
) -> SiteGroup:
    waters = [cell_water(region, located) for located in sites]
    return SiteGroup([located.site for located in sites], waters, past, ahead)


def cells_of(sites: list[Located]) -> Indices:
    return np.array([located.cell for located in sites], np.int64)


def has_area(layout: Layout) -> bool:
    return layout.is_grid and layout.size >= area.FEWEST_CELLS


def _last_year(run: Run) -> xr.DataArray:
    return unread_target(run, run.calendar[-PAST_DAYS:])


def _area_summary(
    region: Region, past: Past, observed: Floats, ahead: Floats | None, expected: Floats
) -> list[SiteSummary]:
    if past.limits is None or not has_area(Layout(past.sea)):
        return []
    block, water = past.at(np.empty(0, int)), cell_water(region)
    return [area.summarise_area(observed, ahead, expected, block, water, region.heatwaves)]
