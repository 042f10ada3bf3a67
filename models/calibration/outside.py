"""What only live running can teach: the provider's own forecast, and how its data get revised.

The provider's model knows the coming weather, and ours do not. Its forecasts are scored beside our
blend on dates that the blend never trained on, and are mixed in at each lead where they helped.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.models.calibration.blend import error_products, fit_blend
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.design import ISSUED

STARTS_A_BLOCK = 10
BLOCKS_NEEDED = 5


@dataclass(frozen=True, eq=False)
class LiveRecord:
    products: Floats  # (block, lead, 2, 2): of our errors and the provider's
    counts: Floats  # (block, lead)
    revision: Floats  # a scalar: the RMS change of first-received values, in the target's units

    @classmethod
    def empty(cls, horizon: int) -> "LiveRecord":
        return cls(np.zeros((0, horizon, 2, 2)), np.zeros((0, horizon)), np.array(0.0))

    def extended(
        self,
        ours: Callable[[Anomalies, Indices, Indices], Floats],
        theirs: xr.DataArray,
        data: Anomalies,
        starts: Indices,
        cells: Indices,
        new: int,
    ) -> "LiveRecord":
        """Score both from the starts that they share, as far as they verify from step `new` on."""
        starts = starts[data.times[starts].isin(theirs.indexes[ISSUED])]
        if not len(starts):
            return self
        leads = np.arange(1, self.counts.shape[1] + 1)
        theirs = theirs.sel({ISSUED: data.times[starts]}).reindex(lead=leads)
        given = _as_anomalies(theirs.transpose(ISSUED, "lead", ...), data, starts, cells)
        errors = np.stack([ours(data, starts, cells), given]) - data.targets(starts, leads, cells)
        seen = np.isfinite(errors).all(axis=0) & (np.add.outer(starts, leads) >= new)[..., None]
        errors[:, ~seen] = 0
        blocks = np.arange(len(starts)) // STARTS_A_BLOCK
        products = error_products(errors, np.repeat(blocks[:, None], len(leads), axis=1))
        counts = [seen[blocks == block].sum(axis=(0, 2)) for block in range(len(products))]
        return replace(
            self,
            products=np.concatenate([self.products, products]),
            counts=np.concatenate([self.counts, counts]),
        )

    @cached_property
    def shares(self) -> Floats:
        """The provider's weight at each lead."""
        earned = (self.counts > 0).sum(axis=0) >= BLOCKS_NEEDED
        return np.where(earned, fit_blend(self.products)[:, 1], 0)

    def scores(self, scale: float) -> dict[str, tuple[str, Floats]]:
        """Return both RMSEs by lead, on the dates and cells that both forecast, if any."""
        if not self.counts.any():
            return {}
        with np.errstate(invalid="ignore"):
            squares = np.einsum("blmm->ml", self.products) / self.counts.sum(axis=0)
        ours, theirs = scale * np.sqrt(squares)
        return {"provider_rmse": ("lead", theirs), "rmse_beside_provider": ("lead", ours)}

    def mix(
        self, ours: Floats, sizes: Floats, forecast: xr.DataArray, data: Anomalies, cells: Indices
    ) -> tuple[Floats, Floats]:
        """Return the joint anomaly from the last step, and its error size.

        Where the provider's forecast is missing, ours stands.
        """
        step, issued = data.climatology.design.step, data.times[-1]
        times = step.calendar(issued, step.shift(issued, len(self.shares)))[1:]
        forecast = forecast.reindex(time=times).expand_dims(ISSUED)
        theirs = _as_anomalies(forecast, data, np.array([len(data.times) - 1]), cells)
        weights, products = np.stack([1 - self.shares, self.shares], 1), self.products.sum(axis=0)
        joint = np.einsum("lm,lmn,ln->l", weights, products, weights)
        narrowing = np.sqrt((joint + 1e-12) / (products[:, 0, 0] + 1e-12)).astype(np.float32)
        given = np.isfinite(theirs)
        shift = self.shares[:, None].astype(np.float32) * np.where(given, theirs - ours, 0)
        return ours + shift, sizes * np.where(given, narrowing[:, None], 1)

    def widen(self, sizes: Floats, scale: float) -> Floats:
        """Add the revision error's variance, as if a forecast inherited all of it."""
        if not self.revision:
            return sizes
        widened: Floats = np.hypot(sizes, np.float32(np.sqrt(2 / np.pi) * self.revision / scale))
        return widened


def _as_anomalies(
    forecasts: xr.DataArray, data: Anomalies, starts: Indices, cells: Indices
) -> Floats:
    data.layout.require_same_places(forecasts)
    values = data.layout.gather(forecasts)[..., cells]
    return (values - data.normal(starts, np.arange(1, values.shape[1] + 1), cells)) / data.scale
