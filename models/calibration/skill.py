"""Skill on held-out dates, kept as sums so that later dates can be added.

A member has no interval of its own. For its CRPS and coverage it borrows the blend's distribution,
widened by the ratio of their RMSEs.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from oceancast.arrays import Flags, Floats, Indices
from oceancast.models.calibration.spread import CENTRES, to_bins
from oceancast.models.data.anomalies import Climatology
from oceancast.models.data.layout import Layout
from oceancast.verification import scores

SUMS = ("count", "f", "o", "ff", "oo", "squared_error", "crps", "covered")
REFERENCES = ("climatology", "damped", "linear")


@dataclass(frozen=True)
class Distribution:
    """The error's distribution in units of its size, as the scores need it."""

    crps: Floats  # (lead, bin): the score if the error falls in that bin
    interval: Floats  # (2, lead): the 10% and 90% quantiles

    @classmethod
    def of(cls, even_quantiles: Floats, interval: Floats) -> "Distribution":
        table = scores.crps(even_quantiles[..., None], CENTRES.astype(np.float32), axis=())
        return cls(table.astype(np.float32), interval)


def add_up(forecast: Floats, sizes: Floats, truth: Floats, distribution: Distribution) -> Floats:
    """Sum anomalies over (start, lead, cell) to (SUMS, lead, cell), where the truth is known."""
    seen = np.isfinite(truth)
    f, o = forecast * seen, np.where(seen, truth, 0)
    error = o - f
    standard = error / sizes
    low, high = distribution.interval[..., None]
    crps = distribution.crps[np.arange(truth.shape[1])[:, None], to_bins(standard)] * sizes
    covered = (low <= standard) & (standard <= high) & seen
    terms = seen, f, o, f * f, o * o, error * error, crps * seen, covered
    return np.stack([term.sum(axis=0, dtype=np.float32) for term in terms])


def _scores(sums: Floats, scale: float) -> dict[str, Floats]:
    """Turn sums over (model, SUMS, ...) into scores over (model, ...)."""
    with np.errstate(invalid="ignore", divide="ignore"):
        _, f, o, ff, oo, squared_error, crps, covered = (sums / sums[:, :1]).swapaxes(0, 1)
        variances = (ff - f**2) * (oo - o**2)
        covariance = (ff + oo - squared_error) / 2 - f * o
        correlation = covariance / np.sqrt(np.where(variances > 1e-12, variances, np.nan))
    return {
        "rmse": scale * np.sqrt(squared_error),
        "bias": scale * (f - o),
        "anomaly_correlation": correlation.clip(-1, 1),
        "crps": scale * crps,
        "coverage": covered,
    }


def summarise(
    members: list[str], by_block: Floats, by_cell: Floats, climatology: Climatology, cells: Indices
) -> xr.Dataset:
    """Return the scores by model and lead, with maps and intervals. The blend is the first model.

    `by_block` is over (block, model, SUMS, lead) and `by_cell` over (model, SUMS, lead, cell).
    """
    models, axes = ["blend", *members], ("model", "lead")
    layout, scale = climatology.layout, float(climatology.scales[0])
    skill = xr.Dataset(
        {name: (axes, value) for name, value in _scores(by_block.sum(axis=0), scale).items()},
        {"model": models, "lead": np.arange(1, by_block.shape[-1] + 1), **layout.sea.coords},
    )
    skill["count"] = "lead", by_block[:, 0, 0].sum(axis=0).astype(np.int64)
    nearest = _nearest_scored(layout, cells)
    for name, value in _scores(by_cell, scale).items():
        skill[f"{name}_by_cell"] = (*axes, *layout.dims), layout.scatter(value[..., nearest])

    references = [name for name in REFERENCES if name in models]
    intervals = np.reshape(
        [_rmse_difference(by_block, models.index(name)) for name in references],
        (len(references), 3, len(models), by_block.shape[-1]),
    )
    skill.coords["reference"] = np.array(references, str)
    for suffix, value in zip(("", "_low", "_high"), intervals.swapaxes(0, 1), strict=True):
        skill[f"rmse_difference{suffix}"] = ("reference", *axes), scale * value
    return skill


def beats(by_block: Floats, models: list[str], reference: str) -> Flags:
    """Tell by lead whether the first model's RMSE is lower, beyond the bootstrap interval."""
    if reference not in models:
        return np.zeros(by_block.shape[-1], bool)
    lower: Flags = _rmse_difference(by_block, models.index(reference)).high[0] < 0
    return lower


def _rmse_difference(by_block: Floats, reference: int) -> scores.Interval:
    counts, squares = by_block[:, :, 0], by_block[:, :, SUMS.index("squared_error")]
    # Blocks hold unequal counts. Dividing by the mean count keeps each one's true weight.
    with np.errstate(invalid="ignore"):
        losses = squares / counts.mean(axis=0)
    return scores.paired_difference(
        losses, losses[:, [reference]], block=1, axis=(), root=True, resamples=400
    )


def _nearest_scored(layout: Layout, cells: Indices) -> Indices:
    """A large grid is scored at a sample of cells, and each cell shows the nearest of those."""
    if len(cells) == layout.size:
        return cells
    from scipy.spatial import KDTree

    places = np.argwhere(layout.sea.to_numpy())
    return np.asarray(KDTree(places[cells]).query(places)[1])
