"""The one tally of skill, for training, hindcasts and the scoreboard.

It holds sums, so tallies of different days or places add up to the tally of them all.
"""

from typing import NamedTuple

import numpy as np

from oceancast.arrays import Flags, Floats

Sum = Floats | float


class Tally(NamedTuple):
    """Sums over observed values. With the last three left out, their two scores are NaN."""

    values: Sum
    error: Sum
    squared_error: Sum
    climatology_squared_error: Sum
    inside_interval: Sum
    observed: Sum = np.nan
    squared_forecast: Sum = np.nan
    crps: Sum = np.nan

    @classmethod
    def of(cls, forecast: Floats, observed: Floats, inside: Flags, crps: Sum = np.nan) -> "Tally":
        """Add anomalies up over their first axis. `inside` tells which fell in their interval."""
        seen = np.isfinite(observed)
        f, o = np.where(seen, forecast, 0), np.where(seen, observed, 0)
        terms = seen, f - o, (f - o) ** 2, o * o, inside & seen, o, f * f, crps * seen
        return cls(*(term.sum(axis=0, dtype=f.dtype) for term in terms))

    def scores(self, scale: float = 1.0) -> dict[str, Floats]:
        """Return the scores. `scale` is one unit of the anomalies, in the units to report."""
        with np.errstate(invalid="ignore", divide="ignore"):
            _, bias, mse, oo, coverage, o, ff, crps = (np.divide(x, self.values) for x in self)
            f = o + bias
            variances = (ff - f**2) * (oo - o**2)
            covariance = (ff + oo - mse) / 2 - f * o
            correlation = covariance / np.sqrt(np.where(variances > 1e-12, variances, np.nan))
        return {
            "rmse": scale * np.sqrt(mse),
            "climatology_rmse": scale * np.sqrt(oo),
            "bias": scale * bias,
            "anomaly_correlation": correlation.clip(-1, 1),
            "crps": scale * crps,
            "coverage": coverage,
        }
