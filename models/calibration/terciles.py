"""The chance that a month falls in the upper or lower third of its usual range."""

from dataclasses import dataclass

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.calibration import spread
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.statistics import fit_variability

RARELY = 0.25  # of the years
LEVELS = spread.even_levels(200)


@dataclass(frozen=True, eq=False)
class Terciles:
    """Twenty values make a poor tercile, so all cells share one shape, each with its own width."""

    bounds: Floats  # (lower or upper, month, cell), as anomalies
    rarely_observed: Floats  # (month, cell), true or false

    @classmethod
    def fit(cls, data: Anomalies) -> "Terciles":
        months = data.times.month.to_numpy() - 1
        widths = np.exp(fit_variability(data, len(months))[0] / 2)
        cells = data.layout.sample(4096)
        shape = np.nanquantile(data.truth[:, cells] / widths[:, cells][months], [1 / 3, 2 / 3])
        seen = np.stack([np.isfinite(data.truth[months == m]).sum(axis=0) for m in range(12)])
        years = np.bincount(months, minlength=12)[:, None].clip(min=1)
        return cls(np.multiply.outer(shape, widths).astype(np.float16), seen < RARELY * years)

    def chances(
        self, months: Indices, anomaly: Floats, sizes: Floats, quantiles: Floats
    ) -> tuple[Floats, Floats]:
        """Return the chances of the lower and the upper third, over (lead, cell).

        `quantiles` are the error's at `LEVELS`, in units of its size, over (level, lead).
        """
        errors = (self.bounds[:, months - 1] - anomaly) / sizes
        below = np.stack(
            [np.interp(errors[:, lead], quantiles[:, lead], LEVELS) for lead in range(len(months))],
            axis=1,
        ).astype(np.float32)
        return below[0], 1 - below[1]
