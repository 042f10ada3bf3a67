"""A second product's offset from the first, by cell and season, measured on their overlap."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from oceancast.arrays import Doubles
from oceancast.steps import harmonics, times_of
from oceancast.storage.archive.contents import Contents
from oceancast.variables import VARIABLES

Terms = NDArray[np.float32]  # a mean, a sine and a cosine, over (term, place...)

PRIOR_STEPS = 2.0  # under clouds, the region's offset counts for this many of a cell's own steps


def stored_offset(held: Contents | None, name: str) -> Terms | None:
    key = f"offsets/{name}"
    return np.asarray(held.array(key)[:]) if held and held.has(key) else None


def fit_offset(reference: xr.DataArray, other: xr.DataArray) -> Terms:
    """Fit how far `other` lies above `reference`.

    An overlap of under ten calendar months gives a mean alone. Concentrations get a ratio.
    """
    reference, other = xr.align(reference, other)
    times = times_of(reference)
    gaps = (_scaled(other) - _scaled(reference)).reshape(len(times), -1)
    seen = np.isfinite(gaps)
    basis = harmonics(times, 1)[:, : 3 if times.month.nunique() >= 10 else 1]
    count = basis.shape[1]
    grams = (seen.T @ np.einsum("ti,tj->tij", basis, basis).reshape(len(times), -1)).reshape(
        -1, count, count
    )
    sums = np.where(seen, gaps, 0).T @ basis
    regional = np.linalg.solve(grams.sum(axis=0) + 1e-6 * np.eye(count), sums.sum(axis=0))
    prior = PRIOR_STEPS * (1 - seen.mean(axis=0))[:, None] + 1e-6
    fitted = np.linalg.solve(
        grams + prior[..., None] * np.eye(count), (sums + prior * regional)[..., None]
    )
    terms = np.zeros((3, *reference.shape[1:]), np.float32)
    terms[:count] = fitted[..., 0].T.reshape(count, *reference.shape[1:])
    return terms


def remove_offset(field: xr.DataArray, terms: Terms) -> xr.DataArray:
    offset = np.tensordot(harmonics(times_of(field), 1), terms, axes=1).astype(np.float32)
    variable, values = VARIABLES[str(field.name)], field.to_numpy()
    moved = values * 10**-offset if variable.log else values - offset
    # A bad value stays bad, for the gate to find.
    return field.copy(
        data=np.where(variable.excludes(values), values, moved.clip(*variable.limits))
    )


def _scaled(field: xr.DataArray) -> Doubles:
    variable, values = VARIABLES[str(field.name)], field.to_numpy().astype(np.float64)
    values = np.where(variable.excludes(values), np.nan, values)
    return np.log10(np.where(values > 0, values, np.nan)) if variable.log else values
