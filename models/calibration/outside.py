"""The worth of another model's forecast of the sea, such as Copernicus's.

It is scored beside our blend on dates that the blend never trained on, and is mixed in at each lead
where it has helped.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.calibration.blend import error_products, fit_blend
from oceancast.models.calibration.hindcasts import Hindcasts
from oceancast.models.data.anomalies import Anomalies

STARTS_A_BLOCK = 10
BLOCKS_NEEDED = 5


@dataclass(frozen=True, eq=False)
class OutsideSkill:
    products: Floats  # (block, lead, 2, 2): of our errors and theirs
    counts: Floats  # (block, lead)

    @classmethod
    def empty(cls, horizon: int) -> "OutsideSkill":
        return cls(np.zeros((0, horizon, 2, 2)), np.zeros((0, horizon)))

    def updated(self, new: Hindcasts, ours: Floats) -> "OutsideSkill":
        """Score both forecasts wherever both can be verified."""
        if (theirs := _anomalies(new.data, new.starts, new.cells)) is None:
            return self
        errors = np.stack([ours, theirs]) - new.truth
        seen = np.isfinite(errors.sum(axis=0))
        shared = np.asarray(seen.any(axis=(1, 2)))
        if not shared.any():
            return self
        blocks = np.arange(shared.sum()) // STARTS_A_BLOCK
        products = error_products(errors[:, shared], np.outer(blocks, np.ones(seen.shape[1], int)))
        counts = [seen[shared][blocks == block].sum(axis=(0, 2)) for block in range(len(products))]
        return OutsideSkill(np.vstack([self.products, products]), np.vstack([self.counts, counts]))

    @cached_property
    def shares(self) -> Floats:
        """Their weight at each lead."""
        earned = (self.counts > 0).sum(axis=0) >= BLOCKS_NEEDED
        return np.where(earned, fit_blend(self.products, np.array([1.0, 0.0]))[:, 1], 0)

    def scores(self, scale: float) -> dict[str, tuple[str, Floats]]:
        """Return both RMSEs by lead, on the dates and cells that both forecast, if any."""
        if not self.counts.any():
            return {}
        with np.errstate(invalid="ignore"):
            squares = np.einsum("blmm->ml", self.products) / self.counts.sum(axis=0)
        ours, theirs = scale * np.sqrt(squares)
        return {"provider_rmse": ("lead", theirs), "rmse_beside_provider": ("lead", ours)}

    def mix(
        self, ours: Floats, sizes: Floats, data: Anomalies, starts: Indices, cells: Indices
    ) -> tuple[Floats, Floats]:
        """Return the joint anomaly and its error's size. Where theirs is missing, ours stands."""
        if not self.shares.any() or (theirs := _anomalies(data, starts, cells)) is None:
            return ours, sizes
        weights, products = np.stack([1 - self.shares, self.shares], 1), self.products.sum(axis=0)
        joint = np.einsum("lm,lmn,ln->l", weights, products, weights)
        narrowing = np.sqrt((joint + 1e-12) / (products[:, 0, 0] + 1e-12)).astype(np.float32)
        given = np.isfinite(theirs)
        shift = self.shares[:, None].astype(np.float32) * np.where(given, theirs - ours, 0)
        return ours + shift, sizes * np.where(given, narrowing[:, None], 1)


def _anomalies(data: Anomalies, starts: Indices, cells: Indices) -> Floats | None:
    """Return the mean of their members over (start, lead, cell), with NaN where there is none."""
    if (runs := data.inputs.outside) is None:
        return None
    data.layout.require_same_places(runs)
    leads, runs = data.climatology.leads, runs.reindex(init_time=data.times[starts])
    values = data.layout.gather(runs.mean("member").transpose("init_time", "lead", ...))[..., cells]
    at = runs.indexes["lead"].get_indexer(leads)
    values = np.where(at[:, None] >= 0, values[:, at], np.nan)
    return (values - data.normal(starts, leads, cells)) / data.scale
