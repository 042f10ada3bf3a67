"""Gather what the bulletin shows of one run."""

from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from oceancast.forecasting.forecast import Forecast
from oceancast.heatwaves.calendar import day_numbers
from oceancast.products import labels
from oceancast.products.bulletin.maps import draw_maps
from oceancast.products.bulletin.panel import PANEL, Panel, Series, SitePlume
from oceancast.sites import Located
from oceancast.steps import Step, times_of
from oceancast.storage.published import read_forecast, read_index
from oceancast.storage.registry import ModelVersion
from oceancast.storage.runs import Run
from oceancast.variables import VARIABLES

PAST_STEPS = {Step.DAY: 60, Step.MONTH: 12}
MOST_PLUMES = 100


def write_panel(forecast: Forecast, product: xr.Dataset, tables: list[str], files: Path) -> None:
    """Draw a run's maps and gather its sites' series. `tables` names each site's CSV."""
    run, version = forecast.run, forecast.version
    observed, limits, notes = forecast.observed, forecast.thresholds, forecast.notes
    chain, variable = run.chain, VARIABLES[run.chain.target]
    past = observed[-PAST_STEPS[chain.step] :]
    times = chain.step.calendar(times_of(past)[0], times_of(product)[-1])

    def plume(table: str, located: Located) -> SitePlume:
        value, low, high = (
            _series(product[chain.published_as + end].isel(located.place), len(past))
            for end in ("", "_p10", "_p90")
        )
        return SitePlume(
            name=located.site.name,
            table=table,
            distance_km=located.distance_km,
            observed=_series(past.isel(located.place)),
            forecast=value,
            low=low,
            high=high,
            threshold=_series(limits.fields["thresh"].isel(located.place)[day_numbers(times)])
            if limits
            else [],
        )

    weak = product["lead"].to_numpy()[product["no_better_than_climatology"].to_numpy() > 0]
    if len(weak):
        notes = [*notes, f"No better than climatology at {chain.step} {_runs(weak)}."]
    panel = Panel(
        units=variable.symbol,
        times=list(times.date),
        changes=_changes(run, version, product, variable.symbol),
        maps=draw_maps(product, chain, files, run.region.simulated),
        sites=list(map(plume, tables, forecast.sites[:MOST_PLUMES])),
        notes=[*notes, labels.caveat(run.region, chain), f"{labels.credit(run.region, chain)}."],
        leads=version.leads,
        rmse=version.rmse,
        error_units=variable.error_symbol,
    )
    (files / PANEL).write_text(panel.model_dump_json(), encoding="utf-8")


def _series(values: ArrayLike, after: int = 0) -> Series:
    numbers = np.asarray(values).tolist()
    return [None] * after + [None if np.isnan(x) else float(f"{x:.4g}") for x in numbers]


def _runs(leads: np.ndarray) -> str:
    spans = np.split(leads, np.flatnonzero(np.diff(leads) > 1) + 1)
    return ", ".join(f"{span[0]}" + f"-{span[-1]}" * (len(span) > 1) for span in spans)


def _changes(run: Run, version: ModelVersion, product: xr.Dataset, units: str) -> list[str]:
    earlier = [r for r in read_index(run.region, run.chain).runs if r.issued <= run.issued]
    if not earlier:
        return ["This is the first forecast."]
    last, name = earlier[-1], run.chain.published_as
    published = read_forecast(run.region, run.chain, last)
    if published is None:
        return [f"The last run, of {last.issued}, has been deleted."]
    before = published[name]
    changes = [f"Model {version.number} replaces model {last.model}."] * (
        last.model != version.number
    )
    same_kind = before.dims == product[name].dims
    new, old = xr.align(product[name], before) if same_kind else (before[:0], before[:0])
    steps = min(len(new), 7 if run.chain.step is Step.DAY else 1)
    now, then = new[:steps].to_numpy(), old[:steps].to_numpy()
    if not np.isfinite(now + then).any():
        return [*changes, f"The last run, of {last.issued}, has nothing to compare with."]
    if VARIABLES[run.chain.target].log:
        shift = f"{10 ** np.nanmean(np.log10(now / then)) - 1:+.0%}"
    else:
        shift = f"{np.nanmean(now - then):+.2f} {units}"
    period = f"the next {steps} days" if steps > 1 else f"the next {run.chain.step}"
    return [
        f"Since the run of {last.issued}, the mean forecast for {period} moved by {shift}.",
        *changes,
    ]
