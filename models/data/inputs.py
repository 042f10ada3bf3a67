"""All that a forecast may read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import xarray as xr

from oceancast.weather import Weather

ISSUED = "forecast_reference_time"


def in_turn(job: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [job(item) for item in items]


@dataclass(frozen=True, eq=False)
class Inputs:
    """`observed` holds the target and any predictors, over (time, place...).

    `filled` is the same record without gaps. It supplies inputs, and is never learned from or
    scored against. `outside` holds another model's forecasts of the target, over (init_time, lead,
    member, place...), each valid `lead` steps after its `init_time`.
    """

    observed: xr.Dataset
    filled: xr.Dataset | None = None
    outside: xr.DataArray | None = None
    weather: Weather | None = None
    # Runs a job on each tile of a large sea, which `observed` may leave unread until then.
    map: Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]] = in_turn
