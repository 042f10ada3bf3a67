"""A place's past forecasts, as rows like those of the sites' Parquet dataset."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from pyarrow import dataset

from oceancast.model_store.serving import serving_model
from oceancast.products.history.encoding import ISSUED, ROOT, fields_of
from oceancast.products.site_skill.place import Place
from oceancast.storage.published import CUBE, SITES, product_folder
from oceancast.storage.store import S3_OPTIONS, Store


def published(place: Place, starts: pd.DatetimeIndex) -> list[pd.DataFrame]:
    """Take a site's own published numbers, and its cell's from runs that did not have the site."""
    region, chain = place.run.region, place.run.chain
    folder = product_folder(region.view(place.site.client if place.site else None), chain)
    own = _site_rows(folder, place.name, starts)
    if "site" not in place.labels:
        folder = product_folder(region.view(None), chain)
    others = starts[~starts.isin(own[0]["run"])] if own else starts
    return [*own, *_cell_rows(folder, place, others)]


def hindcast(place: Place, starts: pd.DatetimeIndex) -> list[pd.DataFrame]:
    """Forecast now from those starts that the serving model's validation round did not learn."""
    run = place.run
    if starts.empty or (version := serving_model(run)) is None:
        return []
    from oceancast.model_store.files import load_hindcaster  # imports torch
    from oceancast.model_store.inputs import read_inputs

    model = load_hindcaster(run, version)
    if model is None or (starts := starts[starts >= model.forecaster.trained_until]).empty:
        return []
    forecaster, name, step = model.forecaster, run.chain.published_as, run.chain.step
    layout, leads = forecaster.climatology.layout, forecaster.climatology.leads
    cell = place.take(layout.label(np.arange(layout.size, dtype=float))).item()
    if np.isnan(cell):
        return []
    then = replace(run, issued=starts[-1].date())
    inputs = read_inputs(then, model, step.between(starts[0], starts[-1]) + 1)
    made = forecaster.prediction(*forecaster.read(inputs, starts), np.array([int(cell)]))
    levels = made.quantiles(leads) | {"anomaly": forecaster.climatology.scale * made.anomaly}
    issued, ahead = starts.repeat(len(leads)), np.tile(leads, len(starts))
    valid = (step.ordinals(issued) + ahead).astype(f"M8[{step.letter}]").astype("M8[ns]")
    columns = {f"{name}_{key}".removesuffix("_value"): x.ravel() for key, x in levels.items()}
    rows = pd.DataFrame({ISSUED: issued, "run": issued, "lead": ahead, "time": valid, **columns})
    return [rows.assign(run_mode="hindcast")]


def _site_rows(folder: Store, site: str, starts: pd.DatetimeIndex) -> list[pd.DataFrame]:
    names = sorted({f"{day:%Y-%m-%d}.parquet" for day in starts} & set(folder.names(SITES)))
    if not names:
        return []
    with folder.reach(SITES) as (fs, path):
        files = dataset.dataset([f"{path}/{name}" for name in names], filesystem=fs)
        rows = files.to_table(filter=dataset.field("site") == site)
    return [rows.to_pandas()] if len(rows) else []


def _cell_rows(folder: Store, place: Place, starts: pd.DatetimeIndex) -> list[pd.DataFrame]:
    if starts.empty or not folder.exists(f"{CUBE}/{ROOT}"):
        return []
    options = None if folder.is_local else S3_OPTIONS
    cube = xr.open_zarr(folder.locate(CUBE), chunks=None, storage_options=options)
    starts = starts.intersection(cube.indexes[ISSUED])
    if starts.empty or any(x not in cube.indexes.get(dim, ()) for dim, x in place.labels.items()):
        return []
    cell = cube[fields_of(place.run.chain)[:4]].sel({ISSUED: starts, **place.labels})
    return [cell.to_dataframe([ISSUED, "lead"]).reset_index().assign(run=lambda x: x[ISSUED])]
