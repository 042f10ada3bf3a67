"""DINEOF itself (Beckers and Rixen 2003), on a sample of cells: the record's modes in time.

A sweep finds the leading modes of the filled matrix, and fills the gaps again from them. One step
of subspace iteration stands in for the eigenproblem, as the matrix hardly changes between sweeps.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from oceancast.arrays import Floats
from oceancast.gapfill.kernels import kernel
from oceancast.gapfill.settings import Settings

RANKS = (1, 2, 3, 4, 6, 8, 11, 15, 20, 25, 30, 40, 55, 75, 100)
FILTER_STEPS = 3  # DINEOF's numit
MOST_SWEEPS = 12
TOLERANCE = 5e-3  # the RMS change of the fill, over that of the observations
RISES = 3  # of the validation error, which end the search
WORTHWHILE = 0.99  # more modes must lower it to this share
SPARE = 2  # vectors carried beyond the rank; the first tells the level of the noise


@dataclass(frozen=True)
class Modes:
    vectors: Floats  # (time, mode), each of mean square 1
    ridge: Floats  # the variance that the modes leave, over each mode's own


def time_filter(days: Floats, strength: float) -> sparse.csr_array:
    """Diffuse along uneven times, with no flux at the ends (Alvera-Azcarate et al. 2009)."""
    gaps = np.diff(days)
    identity = sparse.eye_array(len(days), format="csr")
    if not len(gaps):
        return identity
    widths = (np.r_[gaps[0], gaps] + np.r_[gaps, gaps[-1]]) / 2
    difference = identity[1:] - identity[:-1]
    flux = sparse.diags_array(strength * gaps.min() ** 2 / gaps) @ difference
    step = identity - sparse.diags_array(1 / widths) @ difference.T @ flux
    return sparse.csr_array(sparse.linalg.matrix_power(step, FILTER_STEPS), dtype=np.float32)


def find_modes(
    clouded: Floats, whole: Floats, days: Floats, settings: Settings
) -> tuple[Modes, Modes]:
    """Return the modes of `clouded`, and of `whole`, at the rank that best restores what it hides.

    Both hold anomalies over (time, cell), with NaN for gaps.
    """
    most = min(settings.max_modes, len(days) // 3, len(days) - 1 - SPARE, clouded.shape[1])
    hidden = np.flatnonzero(np.isnan(clouded) & ~np.isnan(whole))
    if most < 1 or not len(hidden) or np.isnan(clouded).all():
        none = Modes(np.empty((len(days), 0), np.float32), np.empty(0, np.float32))
        return none, none
    search, truth = _Sweeper(days, most, settings, np.nan_to_num(clouded)), whole.ravel()[hidden]
    errors: list[float] = []
    for rank in sorted({min(rank, most) for rank in RANKS}):
        modes = search.converge(clouded, rank)
        error = float(np.square(search.filled.ravel()[hidden] - truth).mean())
        if not errors or error < WORTHWHILE * min(errors):
            best, kept, rises = modes, (search.filled.copy(), search.subspace.copy()), 0
        elif (rises := rises + 1) == RISES:
            break
        errors.append(error)
    search.filled, search.subspace = np.where(np.isnan(whole), kept[0], whole), kept[1]
    final = search.converge(whole, best.vectors.shape[1])
    if settings.classic:
        return best, final
    return _bridged(best, clouded, days), _bridged(final, whole, days)


class _Sweeper:
    def __init__(self, days: Floats, most: int, settings: Settings, filled: Floats) -> None:
        self.filter, self.shrink = time_filter(days, settings.time_filter), not settings.classic
        self.backwards, self.filled = self.filter.T.tocsr(), filled
        start = np.random.default_rng(settings.seed).standard_normal((len(days), most + SPARE))
        self.subspace = start.astype(np.float32)

    def converge(self, observed: Floats, rank: int) -> Modes:
        power = float(np.nanmean(np.square(observed))) + 1e-20
        gaps = np.isnan(observed).sum()
        loadings = self.filled.T @ self.subspace[:, : rank + SPARE]
        for sweep in range(MOST_SWEEPS):
            advanced = self.filter @ (self.filled @ loadings)
            vectors = linalg.qr(advanced, mode="economic", check_finite=False)[0]
            loadings = self.filled.T @ (self.backwards @ vectors)
            strengths, turn = (x[..., ::-1] for x in np.linalg.eigh(loadings.T @ loadings))
            vectors, loadings = vectors @ turn, loadings @ turn
            strengths = strengths.clip(min=1e-6 * power)
            kept = 1 - self.shrink * strengths[rank] / strengths[:rank]
            rebuilt = (vectors[:, :rank] * kept) @ loadings[:, :rank].T
            change, misfit = _refill(observed.ravel(), rebuilt.ravel(), self.filled.ravel())
            if sweep > 1 and change <= TOLERANCE**2 * power * gaps:
                break
        self.subspace[:, : rank + SPARE] = vectors
        noise = misfit / (observed.size - gaps) + 1e-3 * power
        ridge = noise * observed.size / strengths[:rank]
        return Modes(vectors[:, :rank] * np.float32(len(vectors) ** 0.5), ridge)


@kernel
def _refill(observed: Floats, rebuilt: Floats, filled: Floats) -> tuple[float, float]:
    """Put the modes' values in the gaps. Return the squared change there, and misfit elsewhere."""
    change = misfit = np.float32(0)
    for cell in range(len(observed)):
        value, guess = observed[cell], rebuilt[cell]
        square = (guess - filled[cell]) * (guess - filled[cell])
        change += np.float32(0) if value == value else square
        misfit += square if value == value else np.float32(0)
        filled[cell] = value if value == value else guess
    return float(change), float(misfit)


def _bridged(modes: Modes, observed: Floats, days: Floats) -> Modes:
    """Give empty images the value that each mode's own memory expects, from those around them."""
    seen = np.asarray(~np.isnan(observed).all(axis=1))
    if seen.all() or not (pairs := seen[1:] & seen[:-1]).any():
        return modes
    vectors, steps = modes.vectors.copy(), np.diff(days) / np.median(np.diff(days))
    for vector in vectors.T:
        memory = vector[1:][pairs] @ vector[:-1][pairs] / (vector[seen] @ vector[seen] + 1e-20)
        carried = np.clip(memory * seen.sum() / pairs.sum(), 0, 0.999) ** steps
        tie = carried / (1 - carried**2)  # the precision matrix of an AR(1) is tridiagonal
        diagonal = 1 + np.r_[0, carried * tie] + np.r_[carried * tie, 0] + 1e8 * seen
        vector[:] = linalg.solveh_banded([np.r_[0, -tie], diagonal], 1e8 * seen * vector)
    return Modes(vectors, modes.ridge)
