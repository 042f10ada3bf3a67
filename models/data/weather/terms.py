"""Bring weather to the sea's places, and turn it into the terms that force the sea."""

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.spatial import KDTree

from oceancast.arrays import Floats
from oceancast.errors import InputError
from oceancast.models.data.layout import Layout
from oceancast.names import name_key

AIR = "t2m"
NEAREST = 4  # places, between which the weather is interpolated
FARTHEST = 300 / 6371  # in radians: weather from farther away is not the sea's


def forcing_terms(values: dict[str, Floats]) -> dict[str, Floats]:
    """Add wind speed, its square and the wind stress, as far as the variables allow.

    They are worked out for each member, since the mean of gales from opposite sides is a calm.
    """
    terms = dict(values)
    if "u10" in terms and "v10" in terms:
        speed = np.hypot(terms["u10"], terms["v10"])
        speed = terms.setdefault("wind_speed", speed)
        terms["east_stress"], terms["north_stress"] = speed * terms["u10"], speed * terms["v10"]
    if "wind_speed" in terms:
        terms["mixing"] = terms["wind_speed"] ** 2
    return terms


def interpolation(weather: xr.Dataset, layout: Layout, record: xr.Dataset) -> sparse.csr_array:
    """Return weights over (the layout's cell, the weather's place), the latter in C order.

    Sites are matched by name, and all else by position. One series serves every cell, and a lone
    site without a position takes the mean of all places.
    """
    count = int(np.prod([weather.sizes[dim] for dim in _dims(weather)]))
    if "site" in weather.dims and "site" in layout.dims:
        ours = layout.sea["site"].to_numpy()[layout.positions]
        keys = [[name_key(str(x)) for x in names] for names in (ours, weather["site"].to_numpy())]
        if (same := np.equal.outer(*keys)).any():
            return sparse.csr_array(same.astype(np.float32))
    cells = _positions(layout.sea if layout.is_grid else record)
    places = _positions(weather)
    if cells is None or places is None:
        if 1 in (count, layout.size) and (count == 1 or "site" not in weather.dims):
            return sparse.csr_array(np.ones((layout.size, count), np.float32))
        raise InputError(
            "The weather cannot be placed on the sea. Give its sites the names of the sea's, "
            "or give both a lat and a lon."
        )
    cells = cells[layout.positions]
    ranks = list(range(1, min(NEAREST, count) + 1))
    distance, nearest = map(np.asarray, KDTree(places).query(cells, ranks))
    weights = np.where(distance <= FARTHEST, 1 / (distance**2 + 1e-12), 0)
    if not weights.any():
        raise InputError("The weather lies over 300 km from the sea. Check both their positions.")
    at = np.repeat(np.arange(len(cells)), len(ranks)), nearest.ravel()
    return sparse.csr_array((weights.ravel().astype(np.float32), at), (len(cells), count))


def terms_at_cells(
    weather: xr.Dataset, names: tuple[str, ...], weights: sparse.csr_array, *leading: str
) -> dict[str, Floats]:
    """Return the forcing terms of the named variables, each over (leading..., cell)."""
    values = {}
    for name in names:
        if name in weather:
            field = weather[name].transpose(*leading, *_dims(weather)).to_numpy()
            rows = field.reshape(-1, weights.shape[1]).T.astype(np.float32)
            seen = np.isfinite(rows)
            total, weight = weights @ np.where(seen, rows, 0), weights @ seen.astype(np.float32)
            means = total / np.where(weight > 0, weight, np.nan)
            values[name] = means.T.reshape(*field.shape[: len(leading)], weights.shape[0])
    return forcing_terms(values)


def _dims(weather: xr.Dataset) -> tuple[str, ...]:
    return ("site",) if "site" in weather.dims else ("lat", "lon")


def _positions(field: xr.Dataset | xr.DataArray) -> Floats | None:
    """Return each place as a point on the unit sphere, where no meridian is an edge."""
    if "lat" not in field.coords or "lon" not in field.coords:
        return None
    lat, lon = (np.radians(x.to_numpy()).ravel() for x in xr.broadcast(field["lat"], field["lon"]))
    points = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    return points if np.isfinite(points).all() else None
