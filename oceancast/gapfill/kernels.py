"""How the hot loops are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

REORDERING = {"contract", "reassoc"}  # lets sums be vectorised
# Bare literals would widen float32 arithmetic to float64, at half the speed.
ZERO, QUARTER, ONE, FOUR = np.float32(0), np.float32(0.25), np.float32(1), np.float32(4)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile once for all runs, free the GIL, and keep NaN meaningful."""
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=REORDERING)
    return cast(Function, compiler(function))
