"""Each cell's share of the seasons and modes, by ridge regression on the times it was observed.

Given the modes in time, cells are independent, so any tiling of space gives the same answer. A
block adds its products with the basis and one bit for each value, and then is dropped.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.gapfill.kernels import ZERO, kernel

LANES = 256  # cells solved side by side
PRIOR_COUNT = 2


@dataclass(frozen=True)
class Basis:
    """Terms in time. The first `seasonal` are the mean and harmonics, and the rest are modes."""

    terms: Floats  # (time, term)
    seasonal: int
    prior: Floats  # (term,): the region's coefficients, which each cell's are drawn towards
    ridge: Floats

    @property
    def regional(self) -> Floats:
        return self.terms @ self.prior

    def leverage(self, coverage: Floats, count: int) -> Floats:
        """By what share of itself a typical residual grows if its value is left out of the fit."""
        terms = self.terms[:, :count].astype(float)
        gram = (terms.T * coverage) @ terms + np.diag(self.ridge[:count])
        own = np.einsum("tk,kt->t", terms, np.linalg.solve(gram, terms.T))
        return np.asarray((own / (1 - coverage * own)).astype(np.float32))


@dataclass(frozen=True)
class NormalEquations:
    """What a run of images says of each cell, once the region's cycle is taken off."""

    products: Floats  # (term, cell), and a last row of squares
    seen: np.ndarray  # (time / 8, cell), as bits
    times: np.ndarray  # the step of each bit; -1 pads the last byte

    @classmethod
    def of(cls, values: Floats, basis: Basis, first: int = 0) -> Self:
        times = np.arange(first, first + len(values))
        departures = np.empty_like(values)
        products = np.zeros((basis.terms.shape[1] + 1, values.shape[1]), np.float32)
        seen = np.zeros((-(-len(values) // 8), values.shape[1]), np.uint8)
        _depart(values, basis.terms[times] @ basis.prior, departures, products[-1], seen)
        np.matmul(basis.terms[times].T, departures, out=products[:-1])
        return cls(products, seen, np.r_[times, np.full(-len(times) % 8, -1)])

    def __add__(self, later: Self) -> Self:
        seen, times = np.vstack([self.seen, later.seen]), np.r_[self.times, later.times]
        return type(self)(self.products + later.products, seen, times)

    def solve(self, basis: Basis) -> "Fit":
        counts = np.bitwise_count(self.seen).sum(axis=0, dtype=np.float32)
        size, sea = basis.terms.shape[1], np.flatnonzero(counts)
        terms = np.vstack([basis.terms, np.zeros(size, np.float32)])[self.times].T
        row, column = np.tril_indices(size)
        pairs = terms[row] * terms[column]
        solved = np.zeros((size + basis.seasonal + 1, len(counts)), np.float32)
        _solve_cells(pairs, self.seen, self.products, basis.ridge, sea, solved)
        return Fit(np.vstack([solved, counts]), basis)


@dataclass(frozen=True)
class Fit:
    rows: Floats  # over (row, cell), as the properties below divide them
    basis: Basis

    @property
    def with_modes(self) -> Floats:
        return self.rows[: -self.basis.seasonal - 2]

    @property
    def seasons_alone(self) -> Floats:
        return self.rows[-self.basis.seasonal - 2 : -2]

    @property
    def anomaly_squares(self) -> Floats:
        squares: Floats = self.rows[-2].clip(min=0)
        return squares

    @property
    def counts(self) -> Floats:
        counts: Floats = self.rows[-1]
        return counts

    @property
    def scarcity(self) -> Floats:
        """How much more than a typical cell's fit each cell's leans on one value."""
        typical = self.counts.sum() / max(int(np.count_nonzero(self.counts)), 1)
        return np.asarray((typical + PRIOR_COUNT) / (self.counts + PRIOR_COUNT))


@kernel
def _depart(
    values: Floats, prior: Floats, departures: Floats, squares: Floats, seen: np.ndarray
) -> None:
    for step in range(len(values)):
        row, out, bits, bit = (
            values[step],
            departures[step],
            seen[step // 8],
            np.uint8(1 << step % 8),
        )
        level = prior[step]
        for cell in range(len(row)):
            value = row[cell]
            departure = value - level if value == value else ZERO
            out[cell] = departure
            squares[cell] += departure * departure
            bits[cell] |= bit if value == value else np.uint8(0)


@kernel
def _solve_cells(
    pairs: Floats, seen: np.ndarray, products: Floats, ridge: Floats, sea: Indices, solved: Floats
) -> None:
    size = len(ridge)
    seasonal = len(solved) - size - 1
    mask, bits = np.empty((8 * len(seen), LANES), np.float32), np.zeros(LANES, np.uint8)
    gram, right = np.empty((len(pairs), LANES), np.float32), np.zeros((size + 1, LANES), np.float32)
    for start in range(0, len(sea), LANES):
        cells = sea[start : start + LANES]
        for byte in range(len(seen)):
            for lane in range(len(cells)):
                bits[lane] = seen[byte, cells[lane]]
            for bit in range(8):
                line, flag = mask[8 * byte + bit], np.uint8(1 << bit)
                for lane in range(LANES):
                    line[lane] = np.float32(1) if bits[lane] & flag else ZERO
        for term in range(size + 1):
            for lane in range(len(cells)):
                right[term, lane] = products[term, cells[lane]]
        np.dot(pairs, mask, gram)
        _factorise(gram, ridge, right)
        for term in range(seasonal):
            _subtract(right[size], right[term], right[term])
        alone = right[:seasonal].copy()
        _substitute(gram, alone, seasonal)
        _substitute(gram, right, size)
        for term in range(len(solved)):
            row = alone[term - size] if size <= term < size + seasonal else right[min(term, size)]
            for lane in range(len(cells)):
                solved[term, cells[lane]] = row[lane]


@kernel
def _factorise(gram: Floats, ridge: Floats, right: Floats) -> None:
    """Cholesky's method on packed lower triangles, with the forward substitution on the way.

    The diagonal keeps reciprocals. A leading block of the factor is that of the leading terms.
    """
    for i in range(len(ridge)):
        row = i * (i + 1) // 2
        for j in range(i + 1):
            other, entry = j * (j + 1) // 2, gram[row + j]
            for k in range(j):
                _subtract(entry, gram[row + k], gram[other + k])
            if j < i:
                _scale(entry, gram[other + j])
                _subtract(right[i], entry, right[j])
        entry = gram[row + i]
        for lane in range(LANES):
            entry[lane] = np.float32(1) / np.sqrt(max(entry[lane], ZERO) + ridge[i])
        _scale(right[i], entry)


@kernel
def _substitute(factor: Floats, right: Floats, size: int) -> None:
    for i in range(size - 1, -1, -1):
        row = i * (i + 1) // 2
        _scale(right[i], factor[row + i])
        for j in range(i):
            _subtract(right[j], factor[row + j], right[i])


@kernel
def _subtract(total: Floats, first: Floats, second: Floats) -> None:
    for lane in range(LANES):
        total[lane] -= first[lane] * second[lane]


@kernel
def _scale(values: Floats, factors: Floats) -> None:
    for lane in range(LANES):
        values[lane] *= factors[lane]
