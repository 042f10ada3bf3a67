"""A place's past forecasts, as rows like those of the sites' Parquet dataset."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from pyarrow import dataset

from oceancast.arrays import Floats
from oceancast.model_store.serving import serving_model
from oceancast.models.site.model import LEADS, SiteModel
from oceancast.models.site.record import SiteRecord
from oceancast.products.history.encoding import ISSUED, ROOT, fields_of
from oceancast.products.site_skill.place import Place
from oceancast.storage.published import CUBE, SITES, product_folder
from oceancast.storage.store import S3_OPTIONS, Store

# The starts, and over (start, lead, 1) the forecast, its 10% and 90% quantiles, and its anomaly.
Hindcast = tuple[pd.DatetimeIndex, list[Floats]]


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
    """Forecast now, from those of some consecutive starts that allow a fair test."""
    if starts.empty:
        return []
    own, chain = place.own, place.run.chain
    starts, levels = _of_cell(place, starts) if own is None else _of_own(place, own, starts)
    if starts.empty:
        return []
    issued, leads = starts.repeat(chain.horizon), np.tile(np.arange(chain.horizon) + 1, len(starts))
    valid = (chain.step.ordinals(issued) + leads).astype(f"M8[{chain.step.letter}]")
    columns = {name: x.ravel() for name, x in zip(fields_of(chain), levels, strict=False)}
    rows = pd.DataFrame({ISSUED: issued, "lead": leads, "time": valid.astype("M8[ns]"), **columns})
    return [rows.assign(run=issued, run_mode="hindcast")]


def _of_cell(place: Place, starts: pd.DatetimeIndex) -> Hindcast:
    """Use the serving model's validation round, after the last step that it learned."""
    run = place.run
    if (version := serving_model(run)) is None:
        return starts[:0], []
    from oceancast.model_store.files import load_hindcaster  # imports torch
    from oceancast.model_store.inputs import read_inputs

    model = load_hindcaster(run, version)
    if model is None:
        return starts[:0], []
    forecaster, climatology = model.forecaster, model.forecaster.climatology
    starts, layout = starts[starts >= forecaster.trained_until], climatology.layout
    cell = place.take(layout.label(np.arange(layout.size, dtype=float))).item()
    if starts.empty or np.isnan(cell):
        return starts[:0], []
    inputs = read_inputs(replace(run, issued=starts[-1].date()), model, len(starts))
    made = forecaster.prediction(*forecaster.read(inputs, starts), np.array([int(cell)]))
    return starts, [*made.quantiles(climatology.leads).values(), climatology.scale * made.anomaly]


def _of_own(place: Place, own: pd.Series, starts: pd.DatetimeIndex) -> Hindcast:
    """Use the site model, which learns only from the readings before each forecast."""
    starts = starts[starts >= own.index[0]]
    if starts.empty:
        return starts, []
    days = pd.date_range(place.cell.index[0], starts[-1])
    readings, sea = (x.reindex(days).to_numpy()[:, None] for x in (own, place.cell))
    positions = days.get_indexer(starts)
    record = SiteRecord(days, readings, sea, normal_days=int(positions[0]) + 1)
    band = SiteModel(record).hindcast(positions, LEADS)
    return starts, [*band, np.full_like(band.expected, np.nan)]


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
    starts = starts[starts.isin(cube.indexes[ISSUED])]
    if starts.empty or any(x not in cube.indexes.get(dim, ()) for dim, x in place.labels.items()):
        return []
    cell = cube[fields_of(place.run.chain)[:4]].sel({ISSUED: starts, **place.labels})
    return [cell.to_dataframe([ISSUED, "lead"]).reset_index().assign(run=lambda x: x[ISSUED])]
