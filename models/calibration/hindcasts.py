"""The members' forecasts from past starts, beside what then happened."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oceancast.arrays import Floats, Indices
from oceancast.models.calibration.blend import error_products
from oceancast.models.data.anomalies import Anomalies

BLOCKS_A_YEAR = 6  # errors two months apart are taken as independent


@dataclass(frozen=True, eq=False)
class Hindcasts:
    data: Anomalies
    starts: Indices
    cells: Indices
    forecasts: Floats  # (member, start, lead, cell)
    truth: Floats  # (start, lead, cell), with NaN for what is not to be verified

    @classmethod
    def of(
        cls,
        data: Anomalies,
        starts: Indices,
        cells: Indices,
        forecasts: Floats,
        verified: range | None = None,
    ) -> "Hindcasts":
        """Verify forecasts at every step that they reach, or only at the steps in `verified`."""
        leads, verified = data.climatology.leads, verified or range(len(data.times))
        truth = data.targets(starts, leads, cells, verified.stop)
        truth[np.add.outer(starts, leads) < verified.start] = np.nan
        return cls(data, starts, cells, forecasts, truth)

    def block_of(self, steps: Indices, origin: pd.Timestamp) -> Indices:
        """Number the blocks of dates that these steps fall in. The first begins at `origin`."""
        step = self.data.climatology.step
        since = (steps - step.between(self.data.times[0], origin)).clip(min=0)
        return np.asarray(since // (step.per_year // BLOCKS_A_YEAR))

    def products(self, origin: pd.Timestamp) -> Floats:
        """Sum the products of the members' errors by the block in which they became known."""
        known = np.add.outer(self.starts, np.arange(self.truth.shape[1])).clip(max=self.starts[-1])
        return error_products(self.forecasts - self.truth, self.block_of(known, origin))

    def blended(self, weights: Floats) -> Floats:
        """Blend with weights over (lead, member), or over (start, lead, member)."""
        by_member = np.moveaxis(weights.astype(np.float32), -1, 0)[..., None]
        return np.asarray(sum(w * made for w, made in zip(by_member, self.forecasts, strict=True)))
