"""The weather at the sites, as the grid's members see it at their cells."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Flags, Floats, Indices
from oceancast.models.data.layout import Layout
from oceancast.models.data.weather.climatology import WeatherClimatology
from oceancast.models.data.weather.forcing import Forcing
from oceancast.weather import Weather


@dataclass(frozen=True)
class SiteWeather:
    """Anomalies of unit size, which are zero where unknown."""

    past: Floats  # over (day, site, term)
    ahead: Callable[[Indices, int], Floats]  # as expected at a site, over (start, lead, term)
    has_run: Flags  # by day: whether a forecast from it has a weather forecast to read

    @classmethod
    def at(
        cls, places: xr.Dataset, weather: Weather | None, days: pd.DatetimeIndex, known: int | None
    ) -> "SiteWeather | None":
        """Take it at each `site` of `places`, which has the sea's names or positions for them.

        Its normals, and the trust in its runs, come from the first `known` days.
        """
        if weather is None:
            return None
        layout = Layout(xr.DataArray(np.ones(places.sizes["site"], bool), [places["site"]]))
        normals = WeatherClimatology.fit(weather, layout, places, days[:known])
        if normals is None or not normals.forecast_terms:
            return None
        forcing = Forcing.of(normals, weather, layout, places, days)
        each_day, each_site = np.arange(len(days))[:, None], np.arange(layout.size)
        past = forcing.days_from(each_day, each_site, np.zeros(1, int))[:, :, 0]
        return cls(
            past,
            lambda starts, site: forcing.outlook(starts, np.array(site)).expected,
            forcing.newest >= 0,
        )
