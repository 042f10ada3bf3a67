"""A forecast's distribution, and the quantiles and trajectories that are drawn from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.models.calibration import spread
from oceancast.models.calibration.calibration import Calibration
from oceancast.models.calibration.ensemble import MEMBERS, draw_errors
from oceancast.models.data.anomalies import Climatology, is_logged
from oceancast.models.data.inputs import ISSUED
from oceancast.variables import VARIABLES
from oceancast.weather import WeatherUsed

OVERSHOOT = 0.05  # of the physical range


@dataclass(frozen=True, eq=False)
class Prediction:
    """The arrays are over (start, lead, cell), the last two in units of the anomaly's scale."""

    climatology: Climatology
    calibration: Calibration
    issued: pd.DatetimeIndex
    cells: Indices
    normal: Floats
    anomaly: Floats
    sizes: Floats  # the expected absolute error
    # (a start's row, cells) -> each weather member's effect over (member, lead, cell), if any
    weather_effects: Callable[[int, Indices], Floats | None] = lambda row, cells: None
    weather_used: WeatherUsed | None = None  # at the first start, if the model reads weather

    def quantiles(self, leads: Indices) -> dict[str, Floats]:
        """Return `value`, `p10` and `p90` at some leads, in the target's units."""
        at, scale = leads - 1, self.climatology.scale
        centre, sizes = self.normal[:, at] + scale * self.anomaly[:, at], self.sizes[:, at]
        low, high = scale * self.calibration.interval[:, at, None]
        return {
            "value": self._in_units(centre, OVERSHOOT),
            "p10": self._in_units(centre + low * sizes),
            "p90": self._in_units(centre + high * sizes),
        }

    def ensembles(
        self, members: int = MEMBERS, where: xr.DataArray | None = None
    ) -> Iterator[xr.DataArray]:
        """Yield each start's trajectories, over (member, time, place...).

        With a mask `where`, its sea cells come on one last axis, `cell`, in C order.
        """
        layout = self.climatology.layout
        cells = self.cells if where is None else np.flatnonzero(layout.gather(where))
        for issued, paths in zip(self.issued, self.trajectories(members, cells), strict=True):
            yield (
                layout.label(paths, "member", "time")
                if where is None
                else xr.DataArray(paths, dims=("member", "time", "cell"))
            ).assign_coords(self.time_coords(issued))

    def trajectories(
        self, members: int, cells: Indices, leads: int | None = None
    ) -> Iterator[Floats]:
        """Yield each start's trajectories over (member, lead, cell), or only their first leads."""
        climatology, calibration = self.climatology, self.calibration
        at, scale = self.cells.searchsorted(cells), climatology.scale
        quantiles = scale * calibration.quantiles(spread.even_levels(members))
        correlation, patterns = calibration.lead_correlation, climatology.patterns
        draw = partial(draw_errors, quantiles, correlation, patterns, cells)
        without_weather = cache(draw)
        centres = self.normal[..., at] + scale * self.anomaly[..., at]
        for row, centre in enumerate(centres):
            size, effects = self.sizes[row][:, at], self.weather_effects(row, cells)
            deviation = np.float32(np.sqrt(np.pi / 2)) * size
            errors = without_weather() if effects is None else draw(effects / deviation)
            yield self._in_units(errors[:, :leads] * size[:leads] + centre[:leads])

    def time_coords(self, issued: pd.Timestamp) -> xr.Coordinates:
        step, leads = self.climatology.step, self.climatology.leads
        times = step.calendar(issued, step.shift(issued, len(leads)))
        return xr.Coordinates({"time": times[1:], "lead": ("time", leads), ISSUED: times[0]})

    def _in_units(self, values: Floats, overshoot: float = np.inf) -> Floats:
        """Undo the logarithm, and bring back what passes a physical limit by up to `overshoot`.

        An anomaly added to a normal can lie a little below seawater's freezing. A forecast far
        outside is a fault, which is left for the output check to see.
        """
        target = self.climatology.variables[0]
        values = 10**values if is_logged(target) else values
        if target not in VARIABLES:
            return values
        low, high = VARIABLES[target].limits
        inside = values.clip(low, high)
        if overshoot == np.inf:
            return inside
        return np.where(abs(values - inside) <= overshoot * (high - low), inside, values)
