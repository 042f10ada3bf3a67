"""The tests that one reading can fail, under the names that QARTOD gives them."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint8]  # a `Flag` for each reading


class Flag(IntEnum):
    """The test that a reading failed. The numbers are stored."""

    GOOD = 0
    GROSS_RANGE = 1
    FLAT_LINE = 2
    SPIKE = 3
    RATE_OF_CHANGE = 4
    CLIMATOLOGY = 5
    NEIGHBOURS = 6


FLAG_REASONS = {
    Flag.GROSS_RANGE: "no sea has such a temperature",
    Flag.FLAT_LINE: "it is stuck at one value",
    Flag.SPIKE: "it changed suddenly, and no later reading confirms that",
    Flag.RATE_OF_CHANGE: "it changed faster than this water can",
    Flag.CLIMATOLOGY: "it is far from what this water has been at this season",
    Flag.NEIGHBOURS: "it changed suddenly, and the water around it did not",
}
