"""Sorting networks, which order the values of many cells side by side.

A network is a fixed list of pairs of rows to put in order. It has no branches, so the processor
compares several cells in one instruction.
"""

from functools import cache

import numpy as np
from numba import njit

from oceancast.arrays import Doubles, Indices

LANES = 64  # cells side by side: few enough that a network's rows stay in the fastest cache


@cache
def sorting_network(rows: int) -> Indices:
    """Return Batcher's odd-even merge sort of so many rows."""
    pairs = []
    for run in _powers_of_two_below(rows):
        for stride in reversed(_powers_of_two_below(2 * run)):
            pairs += [
                (row, row + stride)
                for row in range(stride % run, rows - stride)
                if (row - stride % run) & stride == 0
                and row // (2 * run) == (row + stride) // (2 * run)
            ]
    return np.array(pairs, np.uint32).reshape(-1, 2)


@cache
def bitonic_network(rows: int) -> Indices:
    """Return the shorter network that sorts values which first fall and then rise."""
    pairs = [
        (row, row + stride)
        for stride in reversed(_powers_of_two_below(rows))
        for row in range(rows - stride)
        if row & stride == 0
    ]
    return np.array(pairs, np.uint32).reshape(-1, 2)


def _powers_of_two_below(limit: int) -> list[int]:
    return [1 << power for power in range((limit - 1).bit_length())]


@njit(cache=True, nogil=True)
def sort_rows(values: Doubles, network: Indices) -> None:
    """Put values over (row, lane) in ascending order, in place.

    Adding zero stops the compiler from making the stores conditional, which is thrice as slow.
    """
    for pair in range(len(network)):
        low, high = network[pair, 0], network[pair, 1]
        for lane in range(LANES):
            first, second = values[low, lane], values[high, lane]
            values[low, lane] = (min(second, first)) + 0.0
            values[high, lane] = (max(second, first)) + 0.0


@njit(cache=True, nogil=True)
def keep_largest(kept: Doubles, others: Doubles, bitonic: Indices) -> None:
    """Of two ascending lists over (row, lane), leave the larger half in the first, in order."""
    for row in range(len(kept)):
        opposite = np.uint32(len(kept) - 1 - row)
        for lane in range(LANES):
            own, other = kept[row, lane], others[opposite, lane]
            kept[row, lane] = (max(other, own)) + 0.0
    sort_rows(kept, bitonic)
