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
        at, scale, target = leads - 1, self.climatology.scale, self.climatology.variables[0]
        centre, sizes = self.normal[:, at] + scale * self.anomaly[:, at], self.sizes[:, at]
        low, high = scale * self.calibration.interval[:, at, None]
        return {
            "value": _in_units(centre, target, OVERSHOOT),
            "p10": _in_units(centre + low * sizes, target),
            "p90": _in_units(centre + high * sizes, target),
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
        draw = self._drawing(members, cells)
        without_weather = cache(draw)
        for row in range(len(self.issued)):
            target, centre, size, effects = self._at(row, cells)
            own = without_weather if effects is None else draw
            yield _trajectories(own, target, centre, size, effects, leads)

    def deferred(self, cells: Indices, members: int = MEMBERS) -> Callable[[], Floats]:
        """Return a job that draws the first start's trajectories, and holds only what they need."""
        return partial(_trajectories, self._drawing(members, cells), *self._at(0, cells))

    def time_coords(self, issued: pd.Timestamp) -> xr.Coordinates:
        step, leads = self.climatology.step, self.climatology.leads
        times = step.calendar(issued, step.shift(issued, len(leads)))
        return xr.Coordinates({"time": times[1:], "lead": ("time", leads), ISSUED: times[0]})

    def _drawing(self, members: int, cells: Indices) -> Callable[..., Floats]:
        climatology, calibration = self.climatology, self.calibration
        quantiles = climatology.scale * calibration.quantiles(spread.even_levels(members))
        patterns = climatology.patterns[:, cells]
        return partial(
            draw_errors, quantiles, calibration.lead_correlation, patterns, np.arange(len(cells))
        )

    def _at(self, row: int, cells: Indices) -> tuple[str, Floats, Floats, Floats | None]:
        at, climatology = self.cells.searchsorted(cells), self.climatology
        centre = self.normal[row][:, at] + climatology.scale * self.anomaly[row][:, at]
        effects = self.weather_effects(row, cells)
        return climatology.variables[0], centre, self.sizes[row][:, at], effects


def _trajectories(
    draw: Callable[..., Floats],
    target: str,
    centre: Floats,
    size: Floats,
    effects: Floats | None,
    leads: int | None = None,
) -> Floats:
    deviation = np.float32(np.sqrt(np.pi / 2)) * size
    errors = draw() if effects is None else draw(effects / deviation)
    return _in_units(errors[:, :leads] * size[:leads] + centre[:leads], target)


def _in_units(values: Floats, target: str, overshoot: float = np.inf) -> Floats:
    """Undo the logarithm, and bring back what passes a physical limit by up to `overshoot`.

    An anomaly added to a normal can lie a little below seawater's freezing. A forecast far
    outside is a fault, which is left for the output check to see.
    """
    values = 10**values if is_logged(target) else values
    if target not in VARIABLES:
        return values
    low, high = VARIABLES[target].limits
    inside = values.clip(low, high)
    if overshoot == np.inf:
        return inside
    return np.where(abs(values - inside) <= overshoot * (high - low), inside, values)
