"""Fill images: the modes' estimate, plus what nearby cells and the images either side add to it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from oceancast.arrays import Floats
from oceancast.gapfill.interpolation import interpolate
from oceancast.gapfill.kernels import ONE, ZERO, kernel

ERROR_BINS = 256


class Estimate(NamedTuple):
    values: Floats  # (image, y, x), at observed cells too
    unknown: Floats  # the share of variance that interpolation leaves


@dataclass(frozen=True, eq=False)
class Reconstructor:
    """All that was learned of one variable. Maps are NaN where nothing was ever observed."""

    terms: Floats  # (time, term)
    regional: Floats  # (time,)
    coefficients: Floats  # (term, y, x)
    spread: Floats  # (y, x): the anomaly's standard deviation
    leverage: Floats  # (time,)
    scarcity: Floats  # (y, x)
    links: Floats  # (time + 1,): how much of a residual passes between an image and the one before
    reach: int  # how many images either side are heard
    in_space: bool
    errors: Floats  # (ERROR_BINS,): the error in spreads, by the root of the unknown share

    def linked(self, weight: float) -> "Reconstructor":
        links = self.links * np.float32(weight)
        return replace(self, links=links, reach=self.reach if weight else 0)

    def around(self, span: slice) -> slice:
        """The images that filling a span reads."""
        return slice(max(span.start - self.reach, 0), min(span.stop + self.reach, len(self.terms)))

    def estimate(self, values: Floats, span: slice) -> Estimate:
        """Estimate the images of `span`, from the values of `around(span)`."""
        around = self.around(span)
        base = np.tensordot(self.terms[around], self.coefficients, 1)
        residuals, spread = np.empty_like(base), self.spread.ravel()
        flat = _flat(values), _flat(base), _flat(residuals)
        by_time = self.regional[around], self.leverage[around]
        _residuals(*flat, *by_time, spread, self.scarcity.ravel())
        known: Floats = base[:0]  # each pass's estimate feeds the next
        first = around.start
        for left in range(self.reach, -1, -1):
            part = replace(self, reach=left).around(span)
            local = slice(part.start - around.start, part.stop - around.start)
            rest = residuals[local].copy() if left else residuals[local]
            passed = _flat(known), self.links[part.start : part.stop + 1], part.start - first
            _shift(_flat(rest), *passed, -ONE)
            unknown = self.interpolate(rest, rounds=1 if left else 2)
            _shift(_flat(rest), *passed, ONE)
            known, first = rest, part.start
        known *= self.spread
        known += base[local]
        return Estimate(known, unknown)

    def interpolate(self, residuals: Floats, rounds: int) -> Floats:
        if self.in_space:
            return interpolate(residuals, rounds=rounds)
        unknown = np.isnan(residuals)
        residuals[unknown] = 0
        return unknown.astype(np.float32)

    def merge(
        self, observed: Floats, guess: Floats, unknown: Floats
    ) -> tuple[Floats, np.ndarray, Floats]:
        """Return the filled images, their flags and their errors. `unknown` is overwritten."""
        filled, flags = guess.astype(observed.dtype, copy=False), np.empty(observed.shape, np.int8)
        _merge(
            _flat(observed),
            _flat(filled),
            _flat(flags),
            _flat(unknown),
            self.spread.ravel(),
            self.errors,
        )
        return filled, flags, unknown


def _flat(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), images.shape[1] * images.shape[2])


@kernel
def _residuals(
    values: Floats,
    base: Floats,
    residuals: Floats,
    regional: Floats,
    leverage: Floats,
    spread: Floats,
    scarcity: Floats,
) -> None:
    """Each residual is in spreads, and as large as it would be had the fit not seen its value."""
    for image in range(len(values)):
        row, fitted, out = values[image], base[image], residuals[image]
        level, lever = regional[image], leverage[image]
        for cell in range(len(row)):
            fitted[cell] += level
            out[cell] = (
                (row[cell] - fitted[cell]) * (ONE + min(lever * scarcity[cell], ONE)) / spread[cell]
            )


@kernel
def _shift(images: Floats, known: Floats, links: Floats, first: int, sign: np.float32) -> None:
    """Add, or take off, what the images either side foretell. `first` is the first's place."""
    for image in range(len(images) if len(known) else 0):
        before = known[max(first + image - 1, 0)]
        after = known[min(first + image + 1, len(known) - 1)]
        row, back, forth = images[image], sign * links[image], sign * links[image + 1]
        for cell in range(len(row)):
            row[cell] += back * before[cell] + forth * after[cell]


@kernel
def _merge(
    observed: Floats, filled: Floats, flags: Floats, unknown: Floats, spread: Floats, errors: Floats
) -> None:
    for image in range(len(observed)):
        row, out, flag, error = observed[image], filled[image], flags[image], unknown[image]
        for cell in range(len(row)):
            value, guess, size = row[cell], out[cell], spread[cell]
            gap = not abs(value) < np.inf
            out[cell] = guess if gap else value
            flag[cell] = gap & (size == size)
            share = min(np.sqrt(error[cell]), ONE)
            error[cell] = size * errors[np.uint8(share * np.float32(255))] if gap else ZERO
