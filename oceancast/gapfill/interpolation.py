"""Spatial interpolation of what the modes leave over, in time linear in the image's size.

The estimate e of a residual field r solves

    w (e - r) + e / LENGTH^2 - laplacian(e) = 0,    w = GRIP where r is observed, else 0.

That is kriging with a Markov random field as the prior (Lindgren, Rue and Lindstrom 2011). It is
solved on a pyramid of grids, from one cell down to the image, with a few Jacobi sweeps on each.
"""

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.gapfill.kernels import FOUR, ONE, QUARTER, ZERO, kernel

LENGTH = 100.0  # in cells
GRIP = np.float32(16)
# Merging four cells hides the variance within them: ln(2) / (2 pi) for this prior.
OCTAVE_VARIANCE = np.float32(0.11)
WEIGHT, PULL, ESTIMATE, VARIANCE, SPARE = range(5)


def interpolate(fields: Floats, *, rounds: int = 2) -> Floats:
    """Fill the NaNs of (image, y, x) in place, and return the share of variance left unknown."""
    unknown = np.empty_like(fields)
    shapes = [fields.shape[1:]]
    while max(shapes[-1]) > 1:
        shapes.append(tuple((side + 1) // 2 for side in shapes[-1]))
    padded = np.array(shapes, np.int64) + 2
    starts = np.cumulative_sum(5 * padded.prod(axis=1), include_initial=True)
    damping = (4.0 ** np.arange(len(shapes)) / LENGTH**2).astype(np.float32)
    _interpolate(fields, unknown, damping, np.zeros(starts[-1], np.float32), starts, padded, rounds)
    return unknown


@kernel
def _interpolate(
    fields: Floats,
    unknown: Floats,
    damping: Floats,
    memory: Floats,
    starts: Indices,
    padded: Indices,
    rounds: int,
) -> None:
    levels = [
        memory[starts[n] : starts[n + 1]].reshape((5, padded[n, 0], padded[n, 1]))
        for n in range(len(padded))
    ]
    for image in range(len(fields)):
        _load(fields[image], levels[0])
        for n in range(1, len(levels)):
            _coarsen(levels[n - 1], levels[n])
        top = levels[-1]
        top[ESTIMATE] = top[PULL, 1, 1] / (top[WEIGHT, 1, 1] + damping[-1])
        prior = OCTAVE_VARIANCE / (ONE + damping[-1])
        top[VARIANCE] = prior / (ONE + prior * top[WEIGHT, 1, 1])
        for n in range(len(levels) - 2, -1, -1):
            added = OCTAVE_VARIANCE / (ONE + damping[n])
            prior += added
            _refine(levels[n + 1][ESTIMATE], levels[n][ESTIMATE], levels[n][SPARE, 0])
            _refine(levels[n + 1][VARIANCE], levels[n][VARIANCE], levels[n][SPARE, 0])
            _relax(levels[n], damping[n], added, rounds * min(n + 1, 4))
        _store(levels[0], ONE / prior, fields[image], unknown[image])


@kernel
def _load(field: Floats, level: Floats) -> None:
    for y in range(field.shape[0]):
        weight, pull, row = level[WEIGHT, y + 1, 1:], level[PULL, y + 1, 1:], field[y]
        for x in range(len(row)):
            value = row[x]
            weight[x] = GRIP if value == value else ZERO
            pull[x] = GRIP * value if value == value else ZERO


@kernel
def _coarsen(fine: Floats, coarse: Floats) -> None:
    for y in range(1, coarse.shape[1] - 1):
        weight_a, weight_b = fine[WEIGHT, 2 * y - 1, 1:], fine[WEIGHT, 2 * y, 1:]
        pull_a, pull_b = fine[PULL, 2 * y - 1, 1:], fine[PULL, 2 * y, 1:]
        weight, pull = coarse[WEIGHT, y, 1:], coarse[PULL, y, 1:]
        for x in range(coarse.shape[2] - 2):
            total = weight_a[2 * x] + weight_a[2 * x + 1] + weight_b[2 * x] + weight_b[2 * x + 1]
            kept = ONE / (ONE + OCTAVE_VARIANCE * total)
            weight[x] = kept * total
            pulled = pull_a[2 * x] + pull_a[2 * x + 1] + pull_b[2 * x] + pull_b[2 * x + 1]
            pull[x] = kept * pulled


@kernel
def _refine(coarse: Floats, fine: Floats, row: Floats) -> None:
    """Double the resolution bilinearly."""
    for y in range(1, fine.shape[0] - 1):
        near = coarse[(y + 1) // 2]
        far = coarse[(y + 1) // 2 + (-1 if y % 2 else 1)]
        for x in range(len(near)):
            row[x] = near[x] + QUARTER * (far[x] - near[x])
        line = fine[y, 1:]
        for x in range(len(near) - 2):
            line[2 * x] = row[x + 1] + QUARTER * (row[x] - row[x + 1])
            line[2 * x + 1] = row[x + 1] + QUARTER * (row[x + 2] - row[x + 1])


@kernel
def _relax(level: Floats, damping: float, added_variance: float, rounds: int) -> None:
    for _ in range(rounds):
        _sweep(level[ESTIMATE], level[SPARE], level[WEIGHT], level[PULL], damping)
        _sweep(level[SPARE], level[ESTIMATE], level[WEIGHT], level[PULL], damping)
    variance, weight = level[VARIANCE].ravel(), level[WEIGHT].ravel()
    for cell in range(len(variance)):
        prior = variance[cell] + added_variance
        variance[cell] = prior / (ONE + prior * weight[cell])
    _mirror_edges(level[ESTIMATE])
    _mirror_edges(level[VARIANCE])


@kernel
def _sweep(old: Floats, new: Floats, weight: Floats, pull: Floats, damping: float) -> None:
    _mirror_edges(old)
    width = old.shape[1]
    flat, weights, pulls = old.ravel(), weight.ravel()[width:], pull.ravel()[width:]
    west, east, north = flat[width - 1 :], flat[width + 1 :], flat[2 * width :]
    result = new.ravel()[width:]
    for cell in range(len(north)):
        around = flat[cell] + north[cell] + west[cell] + east[cell]
        result[cell] = (pulls[cell] + around) / (weights[cell] + FOUR + damping)


@kernel
def _mirror_edges(grid: Floats) -> None:
    height, width = grid.shape
    for y in range(1, height - 1):
        grid[y, 0] = grid[y, 1]
        grid[y, width - 1] = grid[y, width - 2]
    for x in range(width):
        grid[0, x] = grid[1, x]
        grid[height - 1, x] = grid[height - 2, x]


@kernel
def _store(level: Floats, scale: float, field: Floats, unknown: Floats) -> None:
    for y in range(field.shape[0]):
        estimate, variance = level[ESTIMATE, y + 1, 1:], level[VARIANCE, y + 1, 1:]
        row, shares = field[y], unknown[y]
        for x in range(len(row)):
            value, guess, share = row[x], estimate[x], variance[x] * scale
            row[x] = value if value == value else guess
            shares[x] = ZERO if value == value else share
