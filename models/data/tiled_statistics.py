"""Fit a tiled sea's climatology. All tiles lean on one sample, and so they leave no seams."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from oceancast.arrays import Flags, Floats
from oceancast.models.data.anomalies import BY_CELL, Anomalies, Climatology
from oceancast.models.data.inputs import Inputs
from oceancast.models.data.layout import Layout
from oceancast.models.data.statistics import with_statistics
from oceancast.models.data.tiles import in_order, split, windows

SAMPLED_CELLS = 1500  # if all is sea


def survey(inputs: Inputs, target: str) -> tuple[Layout, xr.Dataset]:
    """Find the sea, and return it with the record at a sample of its cells, as sites."""
    record = inputs.observed
    shape = record.sizes["lat"], record.sizes["lon"]
    sea, tiles = np.zeros(shape, bool), list(windows(shape))
    job = partial(_survey, target=target, stride=max(1, sea.size // SAMPLED_CELLS))
    found = inputs.map(job, [record.isel(window) for window in tiles])
    for window, (seen, _) in zip(tiles, found, strict=True):
        sea[window["lat"], window["lon"]] = seen
    sample = xr.concat([sites for _, sites in found], "site")
    layout = Layout(xr.DataArray(sea, [(dim, record[dim].to_numpy()) for dim in ("lat", "lon")]))
    return layout, sample.assign_coords(site=np.arange(sample.sizes["site"]))


def _survey(record: xr.Dataset, target: str, stride: int) -> tuple[Flags, xr.Dataset]:
    sea = Layout.of(record[target]).sea.to_numpy()
    rows, columns = (at[::stride] for at in np.nonzero(sea))
    sites = {
        name: (("time", "site"), x.transpose("time", "lat", "lon").to_numpy()[:, rows, columns])
        for name, x in record.items()
        if set(x.dims) == {"time", "lat", "lon"}
    }
    return sea, xr.Dataset(sites, {"time": record["time"].to_numpy()})


def fit_in_tiles(sample: Anomalies, layout: Layout, inputs: Inputs, horizon: int) -> Climatology:
    """Fit each cell over the steps, and in the units, that the sample's climatology has."""
    tiles = list(split(layout))
    fitted = inputs.map(
        partial(_fit, sample=sample, horizon=horizon),
        [(tile, inputs.observed.isel(window)) for window, _, tile in tiles],
    )
    fields = in_order([cells for _, cells, _ in tiles], fitted)
    by_name: dict[str, Any] = dict(zip(BY_CELL, fields, strict=True))
    return replace(sample.climatology, layout=layout, **by_name)


def _fit(tile: tuple[Layout, xr.Dataset], sample: Anomalies, horizon: int) -> list[Floats]:
    (layout, record), usual = tile, sample.climatology
    times = sample.times[sample.times <= usual.last]
    weights: list[Floats] = []
    for name in usual.variables[::-1]:  # one at a time, so that only the target is kept
        field = record[[name]].compute()
        own = Climatology.fit(usual.cycle, layout, field, (name,), times)
        weights.insert(0, own.weights[0])
    data = replace(own, scales=usual.scales).anomalies(Inputs(field), sample.times)
    fitted = replace(with_statistics(data, horizon, sample).climatology, weights=np.stack(weights))
    return [getattr(fitted, name) for name in BY_CELL]
