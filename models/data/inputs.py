"""All that a forecast may read."""

from dataclasses import dataclass

import xarray as xr

from oceancast.weather import Weather

ISSUED = "forecast_reference_time"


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
