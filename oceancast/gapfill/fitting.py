"""From a record to a `Reconstructor` for each variable. All variables share the modes in time.

Everything is fitted twice in one pass over the data: with the validation clouds, to learn how far
to trust each part and how large the errors are, and without them, for the fill itself.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Any

import numpy as np
from dask.base import compute
from dask.delayed import delayed
from scipy.ndimage import gaussian_filter

from oceancast.arrays import Flags, Floats
from oceancast.errors import InputError
from oceancast.gapfill.clouds import Clouds
from oceancast.gapfill.field import Field, Scale
from oceancast.gapfill.images import ERROR_BINS, Reconstructor
from oceancast.gapfill.modes import Modes, find_modes
from oceancast.gapfill.regression import PRIOR_COUNT, Basis, Fit, NormalEquations
from oceancast.gapfill.sampling import Sample
from oceancast.gapfill.settings import Settings
from oceancast.gapfill.validation import CrossValidation

log = logging.getLogger(__name__)

# Where anomalies last, as in daily temperature, images further off still tell of a gap.
LONG_MEMORY, FAR_REACH = 0.7, 3


@dataclass(frozen=True)
class FittedField:
    reconstructor: Reconstructor
    fit: Fit
    mode_weight: float
    memory: float  # the anomaly's correlation from one step to the next
    validation_rmse: float  # under the validation clouds, in the scale that is filled


def fit_fields(fields: Sequence[Field], settings: Settings) -> list[FittedField]:
    times = fields[0].observed.indexes["time"]
    days = ((times - times[0]) / np.timedelta64(1, "D")).to_numpy()
    random = np.random.default_rng(settings.seed)
    samples = [Sample.draw(field, len(fields), settings, random) for field in fields]
    for field, sample in zip(fields, samples, strict=True):
        if not sample.values.size:
            usable = "positive value, which log10 needs" if field.scale.log else "value"
            raise InputError(f"{field.observed.name} holds no {usable}. Check the variable.")
    clouds = [
        Clouds.choose(sample.values, field.observed.size // len(times), random)
        for field, sample in zip(fields, samples, strict=True)
    ]
    anomalies = [sample.anomalies() for sample in samples]
    clouded = np.hstack([one.hide(values) for one, values in zip(clouds, anomalies, strict=True)])
    modes = find_modes(clouded, np.hstack(anomalies), days, settings)
    log.info("Modes chosen by cross-validation: %d", modes[1].vectors.shape[1])
    return [
        _fit_field(*parts, modes, days, settings)
        for parts in zip(fields, samples, clouds, strict=True)
    ]


def _fit_field(
    field: Field,
    sample: Sample,
    clouds: Clouds,
    modes: tuple[Modes, Modes],
    days: Floats,
    settings: Settings,
) -> FittedField:
    memory = sample.memory()
    reach = FAR_REACH if memory > LONG_MEMORY else 1
    validation = CrossValidation.read(field, clouds, reach)
    clouded_fit, fit = _regress(field, [sample.basis(one) for one in modes], validation)
    shape = field.cube.shape[1:]
    spread, coverage = _spread(fit, shape, field.is_grid), 1 - np.isnan(sample.values).mean(axis=1)
    # Across a longer step less is passed on.
    links = np.r_[0, memory ** (np.diff(days) / np.median(np.diff(days)) - 1).clip(min=0), 0]

    def reconstructor(fit: Fit, weight: float) -> Reconstructor:
        basis, coefficients = fit.basis, np.float32(weight) * fit.with_modes
        coefficients[: basis.seasonal] += np.float32(1 - weight) * fit.seasons_alone
        alone, both = (basis.leverage(coverage, n) for n in (basis.seasonal, len(coefficients)))
        used = len(coefficients) if weight else basis.seasonal
        return Reconstructor(
            basis.terms[:, :used],
            basis.regional,
            coefficients[:used].reshape(-1, *shape),
            spread,
            alone + np.float32(weight) * (both - alone),
            fit.scarcity.reshape(shape),
            links.astype(np.float32),
            reach,
            field.is_grid and not settings.classic,
            np.ones(ERROR_BINS, np.float32),
        )

    plain, with_modes = (reconstructor(clouded_fit, weight).linked(0) for weight in (0, 1))
    weight, link, errors, rmse = validation.weigh(
        with_modes if settings.classic else plain,
        with_modes,
        None if settings.classic else lambda weight: reconstructor(clouded_fit, weight),
    )
    return FittedField(
        replace(reconstructor(fit, weight).linked(link), errors=errors), fit, weight, memory, rmse
    )


def _regress(field: Field, bases: list[Basis], validation: CrossValidation) -> list[Fit]:
    """Fit every cell to the first basis under the validation clouds, and to the second without."""
    cube, tiles, top = field.cube, [], 0
    firsts = np.cumulative_sum(field.time_chunks, include_initial=True).tolist()
    heights, widths = getattr(cube, "chunks", (None, None, cube.shape[2:]))[1:]
    shared = delayed(bases, traverse=False)
    for number, row in enumerate(field.columns()):
        left, height = 0, heights[number] if heights else row[0][0].shape[1]
        for blocks, width in zip(row, widths, strict=True):
            window = np.s_[top : top + height, left : left + width]
            parts = [
                delayed(_sums)(
                    block, field.scale, shared, first, validation.hidden(first, last, window)
                )
                for block, first, last in zip(blocks, firsts, firsts[1:], strict=False)
            ]
            tiles.append((window, delayed(_solved)(_total(parts), shared)))
            left += width
        top += height
    rows = np.empty(
        (2, sum(bases[0].terms.shape[1:]) + bases[0].seasonal + 2, *cube.shape[1:]), "f4"
    )
    for (window, _), solved in zip(tiles, compute(*(tile for _, tile in tiles)), strict=True):
        for whole, part in zip(rows, solved, strict=True):
            whole[:, *window] = part.reshape(whole[:, *window].shape)
    return [Fit(one.reshape(len(one), -1), basis) for one, basis in zip(rows, bases, strict=True)]


def _sums(
    block: Floats, scale: Scale, bases: list[Basis], first: int, hidden: dict[int, Flags]
) -> list[NormalEquations]:
    values = np.ascontiguousarray(scale.apply(block))
    whole = NormalEquations.of(values.reshape(len(values), -1), bases[1], first)
    for image, mask in hidden.items():
        np.putmask(values[image - first], mask, np.nan)
    return [NormalEquations.of(values.reshape(len(values), -1), bases[0], first), whole]


def _total(parts: list[Any]) -> Any:
    """Add in pairs, so that few partial sums are alive at once."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return delayed(_added)(_total(parts[:half]), _total(parts[half:]))


def _added(earlier: list[NormalEquations], later: list[NormalEquations]) -> list[NormalEquations]:
    return list(map(add, earlier, later))


def _solved(sums: list[NormalEquations], bases: list[Basis]) -> list[Floats]:
    return [one.solve(basis).rows for one, basis in zip(sums, bases, strict=True)]


def _spread(fit: Fit, shape: tuple[int, ...], is_grid: bool) -> Floats:
    """Return each cell's anomaly deviation, steadied by its neighbours' and the region's."""
    counts = fit.counts.reshape(shape)
    squares, freedom = fit.anomaly_squares.reshape(shape), (counts - 1).clip(min=0)
    regional = (squares.sum() + 1e-12) / (freedom.sum() + 1e-6)
    if is_grid:
        squares, freedom = gaussian_filter(squares, 1.0), gaussian_filter(freedom, 1.0)
    prior = PRIOR_COUNT if is_grid else 1e-3  # sites may differ in kind
    variance = (squares + prior * regional) / (freedom + prior)
    return np.where(counts > 0, np.sqrt(variance), np.nan).astype(np.float32)
