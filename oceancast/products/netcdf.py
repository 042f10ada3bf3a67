"""The forecast file: CF-1.11 and ACDD-1.3, with skill and provenance inside."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from oceancast import __version__
from oceancast.alerts.rules.summary import SiteSummary
from oceancast.arrays import Indices
from oceancast.forecasting.forecast import Forecast
from oceancast.models.forecaster import Forecaster
from oceancast.products import fields, labels
from oceancast.steps import times_of
from oceancast.storage.published import Release
from oceancast.storage.runs import Run

SCHEMA_VERSION = 1
TIME = {"units": "days since 1970-01-01", "calendar": "standard", "dtype": "float64"}
SCORES = ("rmse", "bias", "anomaly_correlation", "crps", "coverage")
STAMP = "%Y-%m-%dT%H:%M:%SZ"


def build_product(forecast: Forecast) -> xr.Dataset:
    run, release, version = forecast.run, forecast.release, forecast.version
    whole = forecast.forecaster.sea.indexes  # of which an audience may see only a part
    window = {str(dim): whole[dim].get_indexer(own) for dim, own in forecast.sea.indexes.items()}
    product = forecast.fields.assign(_skill(forecast.forecaster, window))
    product = _with_limits(_with_axes(product, run, window), forecast.outlooks)
    for key, attrs in fields.descriptions(run.chain).items():
        if key in product.variables:
            is_flag = "flag_values" in attrs
            product[key] = product[key].astype(np.int8) if is_flag else product[key]
            product[key].attrs = attrs
    share = float(product["input_filled"].sum() / max(int(forecast.sea.sum()), 1))
    product.attrs |= _discovery(run, release, product) | {
        "comment": " ".join([labels.caveat(run.region, run.chain), *forecast.notes]),
        "schema_version": SCHEMA_VERSION,
        "simulated": str(run.region.simulated).lower(),
        "run_mode": release.mode or run.mode,
        "archive_snapshot": release.snapshot,
        "model_version": version.number,
        "model_sha256": version.forecaster,
        "sensor": run.archive.contents(run.snapshot)
        .ledger("source")
        .loc[str(run.issued), run.chain.target],
        "filled_share": round(share, 4),
    }
    return product


def write_product(product: xr.Dataset, path: Path) -> None:
    encoding: dict[Any, dict[str, Any]] = {}
    for name, variable in product.variables.items():
        if variable.dtype.kind == "M":
            encoding[name] = TIME | {"_FillValue": None}
        elif variable.dtype.kind in "OUT":
            encoding[name] = {"dtype": "S1"}  # CF wants a coordinate to be numbers, or characters
        elif name in product.coords:
            encoding[name] = {"_FillValue": None}
        elif variable.dtype.kind in "fi":
            encoding[name] = {"zlib": True, "complevel": 1}
    product.to_netcdf(path, engine="netcdf4", encoding=encoding, unlimited_dims=["time"])


def _skill(forecaster: Forecaster, window: dict[str, Indices]) -> dict[str, Any]:
    skill = forecaster.skill
    weights = forecaster.weights.reindex(model=skill["model"], fill_value=0.0)
    tables = {f"skill_{score}": skill[score] for score in SCORES} | {"blend_weight": weights}
    by_cell = forecaster.rmse_by_place.isel(window)
    return {
        "model_name": ("model", skill["model"].to_numpy().astype(str)),
        **{
            key: (("time", "model"), table.to_numpy().T.astype("f4"))
            for key, table in tables.items()
        },
        "skill_rmse_by_place": (("time", *by_cell.dims[1:]), by_cell.to_numpy().astype("f4")),
    }


def _with_limits(product: xr.Dataset, summaries: list[SiteSummary]) -> xr.Dataset:
    """Add each day's chance of passing each limit. Sites differ in how many they have."""
    first, leads = times_of(product)[0].date(), product.sizes["time"]
    limits, chances = [], []
    for site in summaries:
        for outlook in (outlook for outlook in site.outlooks if outlook.limits):
            later = (site.day_ahead(0) - first).days  # a logger can be ahead of the sea
            for level, limit in enumerate(outlook.limits):
                daily = outlook.chances.daily[level] if outlook.chances else np.empty(0)
                padded = np.concatenate([np.full(max(later, 0), np.nan), daily[max(-later, 0) :]])
                chances.append(np.append(padded, np.full(leads, np.nan))[:leads])
                limits.append((outlook.site, "below" if outlook.rule == "cold" else "above", limit))
    if not limits:
        return product
    names = "limit_site", "limit_side", "limit_degc"
    coords = {
        name: ("limit", list(x)) for name, x in zip(names, zip(*limits, strict=True), strict=True)
    }
    chance = ("time", "limit"), np.array(chances, np.float32).T
    return product.assign(limit_probability=chance).assign_coords(coords)


def _with_axes(product: xr.Dataset, run: Run, window: dict[str, Indices]) -> xr.Dataset:
    times, issued = times_of(product), pd.Timestamp(run.issued)
    ends = run.chain.step.calendar(times[0], run.chain.step.shift(times[-1], 1))[1:]
    product["time_bounds"] = ("time", "bounds"), np.stack([times, ends], axis=1)
    product = product.assign_coords(run.archive.contents(run.snapshot).space.isel(window).coords)
    return product.set_coords("model_name").assign_coords(
        lead=product["lead"].astype(np.int32),
        forecast_period=("time", (times - issued).days.to_numpy(np.int32)),
    )


def _discovery(run: Run, release: Release, product: xr.Dataset) -> dict[str, Any]:
    region, chain, who = run.region, run.chain, run.region.publisher
    now, times = f"{datetime.now(UTC):{STAMP}}", times_of(product)
    attrs: dict[str, Any] = {
        "Conventions": "CF-1.11, ACDD-1.3",
        "standard_name_vocabulary": "CF Standard Name Table v93",
        "title": labels.title(region, chain),
        "summary": f"{labels.title(region, chain)}, 1 to {len(times)} {chain.step}s ahead.",
        "keywords": f"ocean, forecast, {chain.product}",
        "id": f"{region.name}-{chain.product}-{release.issued}-v{release.version}",
        "naming_authority": "oceancast",
        "product_version": f"v{release.version}",
        "source": f"oceancast {__version__}: a blend of neural networks and statistical baselines",
        "history": f"{now} made by oceancast {__version__}",
        "date_created": now,
        "project": "oceancast",
        "processing_level": "model output",
        "acknowledgement": labels.credit(region, chain),
        "license": who.license,
        "institution": who.name,
        "time_coverage_start": f"{times[0]:{STAMP}}",
        "time_coverage_end": f"{times[-1]:{STAMP}}",
        "time_coverage_duration": f"P{len(times)}{chain.step.letter}",
        "time_coverage_resolution": f"P1{chain.step.letter}",
    }
    for role in ("creator", "publisher"):
        attrs |= {f"{role}_{key}": getattr(who, key) for key in ("name", "url", "email")}
    if "lat" in product.coords and product["lat"].count():
        south, north, west, east = (
            float(end)
            for axis in ("lat", "lon")
            for end in (product[axis].min(), product[axis].max())
        )
        corners = [(south, west), (north, west), (north, east), (south, east), (south, west)]
        attrs |= {
            "geospatial_lat_min": south,
            "geospatial_lat_max": north,
            "geospatial_lon_min": west,
            "geospatial_lon_max": east,
            "geospatial_bounds": f"POLYGON (({', '.join(f'{y:g} {x:g}' for y, x in corners)}))",
            "geospatial_bounds_crs": "EPSG:4326",
        }
    return attrs
