"""The paper's preprocessing: winsorise, then map each variable onto 0 to 1."""

from dataclasses import dataclass

import numpy as np

from oceancast.arrays import Floats

TAIL = 0.001  # the share cut off at each end, which the paper does not give


@dataclass(frozen=True)
class MinMax:
    low: Floats
    high: Floats

    @classmethod
    def fit(cls, training: Floats) -> "MinMax":
        """Fit on training months over [..., variable], with NaN for what was not observed."""
        limits = np.zeros((2, training.shape[-1]), np.float32)
        for variable, values in enumerate(np.moveaxis(training, -1, 0)):
            if len(seen := values[np.isfinite(values)]):
                limits[:, variable] = np.quantile(seen[:: 1 + len(seen) // 10**6], [TAIL, 1 - TAIL])
        return cls(limits[0], np.where(limits[1] > limits[0], limits[1], limits[0] + 1))

    def apply(self, values: Floats) -> Floats:
        return ((values - self.low) / (self.high - self.low)).clip(0, 1)

    def invert(self, scaled: Floats) -> Floats:
        return self.low + scaled * (self.high - self.low)
