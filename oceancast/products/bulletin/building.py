"""Gather what the bulletin shows of one run, into that run's local folder."""

import math
from pathlib import Path

import numpy as np
import xarray as xr

from oceancast.alerts.rules.summary import LIKELY
from oceancast.forecasting.forecast import Forecast
from oceancast.products.bulletin import site_panels
from oceancast.products.bulletin.maps import draw_maps
from oceancast.products.bulletin.panel import PANEL, Panel, Place, SitePanel, newest_panel
from oceancast.products.bulletin.quantity import Quantity
from oceancast.sites import Located
from oceancast.storage.published import Release, product_folder, read_forecast


def write_panel(forecast: Forecast, product: xr.Dataset, tables: list[str], files: Path) -> None:
    """Draw a run's maps and gather its sites' series. `tables` names each site's CSV."""
    run, quantity = forecast.run, Quantity(forecast.run.chain)
    sites = _sites(forecast, product, tables, quantity)
    last, before = newest_panel(product_folder(run.region, run.chain), run.issued) or (None, None)
    # Replays are no evidence of how live forecasts have done, nor the other way round.
    known = before.sites if before and last and last.mode == run.mode else []
    site_panels.remember(sites, {site.name: site for site in known}, quantity)
    label = "SIMULATED. " if run.region.simulated else "REPLAY. " if run.as_of else ""
    places = [site.place for site in sites if site.place]
    grid, pictures = draw_maps(product, places, quantity, files, label)
    weather = product.attrs.get("weather", "")
    panel = Panel(
        format_version=Panel.FORMAT,
        issued=run.issued,
        horizon=product.sizes["time"],
        reach=run.region.heatwaves.watch_days,
        sites=sites,
        grid=grid,
        pictures=pictures,
        unskilled=(np.flatnonzero(product["no_better_than_climatology"]) + 1).tolist(),
        filled_share=product.attrs["filled_share"],
        leanings=_leanings(product) if grid else [],
        changes=_changes(forecast, product, last, quantity),
        notes=[note for note in forecast.notes if note != weather],
        weather=weather,
        weather_is_amiss=weather in forecast.notes
        or ("SIMULATED" in weather and not run.region.simulated),
        baseline=product.attrs.get("heatwave_baseline", ""),
        leads=forecast.version.leads,
        rmse=forecast.version.rmse,
    )
    (files / PANEL).write_text(panel.model_dump_json(exclude_defaults=True), encoding="utf-8")


def _sites(
    forecast: Forecast, product: xr.Dataset, tables: list[str], quantity: Quantity
) -> list[SitePanel]:
    located = forecast.sites
    leads = np.array(forecast.version.leads) - 1
    sites = [site_panels.daily_site(one, leads) for one in forecast.outlooks if quantity.is_daily]
    if not located:
        return sites
    if not quantity.is_daily:
        sites = site_panels.monthly_sites(product, forecast, quantity)
    by_name = {site.name: site for site in sites}
    errors = site_panels.at_sites(product["skill_rmse_by_place"].isel(time=leads), located)
    filled, cells = site_panels.at_sites(product["input_filled"], located), _cells(product, located)
    for n, one in enumerate(located):
        site, own = by_name[one.site.name], one.site
        site.table, site.depth_m, site.cell = tables[n], own.depth_m, cells[n]
        site.place = cells[n] if own.lat is None or own.lon is None else (own.lat, own.lon)
        if not site.sea:  # or the site has water of its own, of which the cell's errors say nothing
            site.errors, site.filled = site_panels.figures(errors[n]), bool(filled[n])
    for summary in () if quantity.is_daily else forecast.outlooks:
        site_panels.add_monthly_baseline(by_name[summary.site.name], summary, quantity)
    return sites


def _cells(product: xr.Dataset, located: list[Located]) -> list[Place | None]:
    """Return where each site's cell lies. A table may not say."""
    if "lat" not in product.coords:
        return [None] * len(located)
    axes = xr.broadcast(product["lat"], product["lon"])
    cells = np.column_stack([site_panels.at_sites(axis, located) for axis in axes]).astype(float)
    return [None if math.isnan(lat + lon) else (lat, lon) for lat, lon in cells.round(4).tolist()]


def _leanings(product: xr.Dataset) -> list[tuple[int, int]]:
    """For each month, the share of the sea where the upper, and the lower, third is likely."""
    if "upper_tercile_probability" not in product:
        return []
    upper, lower = (
        product[f"{third}_tercile_probability"].to_numpy() for third in ("upper", "lower")
    )
    sea = np.isfinite(upper).sum(axis=(1, 2)).clip(1)
    high, low = (site_panels.per_cent((p >= LIKELY).sum(axis=(1, 2)) / sea) for p in (upper, lower))
    return list(zip(high, low, strict=True))


def _changes(
    forecast: Forecast, product: xr.Dataset, last: Release | None, quantity: Quantity
) -> list[str]:
    if last is None:
        return ["This is the first forecast."]
    run, number, name = forecast.run, forecast.version.number, quantity.chain.published_as
    changes = [f"Model {number} replaces model {last.model}."] if last.model != number else []
    steps = site_panels.COMPARED_STEPS[run.chain.step]
    published, move = read_forecast(run.region, run.chain, last), np.empty(0)
    if published is not None and published[name].dims == product[name].dims:
        now, then = (x.to_numpy() for x in xr.align(product[name][:steps], published[name]))
        move, steps = np.log10(now / then) if quantity.is_log else now - then, len(now)
    that_run = f"the run of {quantity.dated(last.issued)}"
    if not np.isfinite(move).any():
        return [f"There is nothing to compare with in {that_run}.", *changes]
    period = quantity.span(steps).removeprefix("1 ")
    shift = quantity.shift(float(np.nanmean(move)))
    return [
        f"Since {that_run}, the mean forecast for the next {period} moved by {shift}.",
        *changes,
    ]
