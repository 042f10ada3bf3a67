"""Heatwave chances for every cell, and an outlook for each site and for the region."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.area import FEWEST_CELLS, area_past, area_prospect, area_sums
from oceancast.alerts.outlook import Outlook, chances
from oceancast.alerts.survey import Curves, Subject, Survey
from oceancast.arrays import Indices
from oceancast.config.alerting import AREA, CATEGORIES
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves.calendar import DAYS
from oceancast.models.layout import Layout
from oceancast.steps import times_of
from oceancast.tasks.forecasting.thresholds import Thresholds
from oceancast.tasks.runs import Run
from oceancast.tasks.sites import locate_sites

BLOCK_CELLS = 4096


def heatwave_outlooks(
    run: Run,
    observed: xr.DataArray,
    forecast: xr.Dataset,
    sea: xr.DataArray,
    ensemble: Callable[[xr.DataArray], xr.DataArray],
    thresholds: Thresholds | None,
) -> tuple[dict[str, xr.DataArray], list[Outlook]]:
    """`ensemble(mask)` gives the trajectories of some cells, so memory is bounded by a block.

    Without thresholds there are no fields, but the sites' limits are still judged.
    """
    region = run.region
    layout, rules, issued = Layout(sea), region.heatwaves, times_of(observed)[-1]
    sites, days = locate_sites(region, sea), observed.sizes["time"]
    width = np.cos(np.radians(sea["lat"])) if layout.is_grid else 1.0
    areas = layout.gather(sea * width)
    outlooks: list[Outlook] = []
    by_category, limits, past_sums, path_sums = [], [], [], []
    for cells, mask in _blocks(layout):
        subjects = [
            Subject(s.site, s.cell - cells[0], s.distance_km) for s in sites if s.cell in cells
        ]
        if not (thresholds or subjects):
            continue
        curves = (
            thresholds.at(mask) if thresholds else Curves(*np.full((2, len(cells), DAYS), np.nan))
        )
        survey = Survey(at_cells(observed, mask), curves, subjects, rules)
        paths = survey.grade(issued, ensemble(mask).to_numpy())
        ahead = np.s_[:, days : days + paths.temperature.shape[-1]]
        outlooks += survey.outlooks(issued, paths)
        limits.append(survey.threshold[ahead])
        by_category.append(np.where(np.isnan(limits[-1]), np.nan, chances(paths)))
        past_sums.append(area_sums(survey.past, survey.mean[:, :days], areas[cells]))
        path_sums.append(area_sums(paths, survey.mean[ahead], areas[cells]))

    if thresholds is None:
        return {}, outlooks
    if layout.is_grid and layout.size >= FEWEST_CELLS:
        past, share = area_past(np.sum(past_sums, axis=0), rules.area_share)
        prospect = area_prospect(np.sum(path_sums, axis=0), rules.area_share, rules.watch_days)
        settings = fingerprint(thresholds.identity, rules.area_share)
        whole = Outlook(AREA, "area", issued.date(), past, prospect, settings)
        outlooks.append(replace(whole, share=float(share[-1])))

    each = np.concatenate(by_category, axis=1)
    fields = {
        "heatwave_probability": each.sum(axis=0).round(4),
        **{f"heatwave_{c.lower()}_probability": p for c, p in zip(CATEGORIES, each, strict=True)},
        "heatwave_threshold": np.concatenate(limits),
    }
    return {name: layout.label(values.T, "time") for name, values in fields.items()}, outlooks


def at_cells(observed: xr.DataArray, mask: xr.DataArray) -> xr.DataArray:
    values = observed.to_numpy()[:, mask.to_numpy()]
    return xr.DataArray(values, {"time": pd.DatetimeIndex(observed.time)}, ("time", "cell"))


def mask_of(layout: Layout, cells: Indices) -> xr.DataArray:
    chosen = np.isin(np.arange(layout.size), cells)
    return layout.label(chosen, land=False)  # type: ignore[arg-type]


def _blocks(layout: Layout) -> Iterator[tuple[Indices, xr.DataArray]]:
    for first in range(0, layout.size, BLOCK_CELLS):
        cells = np.arange(first, min(first + BLOCK_CELLS, layout.size))
        yield cells, mask_of(layout, cells)
