"""Cut a forecast down to what one client, or the public, may see."""

from dataclasses import replace

import numpy as np
import xarray as xr

from oceancast.arrays import Indices
from oceancast.config import Region
from oceancast.config.alerting import AREA
from oceancast.forecasting.forecast import Forecast
from oceancast.sites import Located, private_series

MARGIN_DEGREES = 1.0  # of sea around a client's sites, for its maps


def audiences(forecast: Forecast) -> list[Forecast]:
    """Return each client's forecast and last the public's, whose pointer marks the run as done."""
    region = forecast.run.region
    if not region.owners():
        return [forecast]
    return [_cut(forecast, view) for view in region.views()]


def _cut(forecast: Forecast, view: Region) -> Forecast:
    sites = [located for located in forecast.sites if located.site.client == view.audience]
    window = _window(forecast, sites, view.audience)
    sea = forecast.sea.isel(window)
    cells = np.cumsum(sea.to_numpy()).reshape(sea.shape) - 1

    def moved(located: Located) -> Located:
        place = {dim: int(window[dim].searchsorted(at)) for dim, at in located.place.items()}
        return replace(located, place=place, cell=int(cells[*place.values()]))

    names = {located.site.name for located in sites} | (set() if view.audience else {AREA})
    return replace(
        forecast,
        run=replace(forecast.run, region=view),
        fields=forecast.fields.isel(window),
        observed=forecast.observed.isel(window),
        sea=sea,
        sites=list(map(moved, sites)),
        outlooks=[summary for summary in forecast.outlooks if summary.site.name in names],
    )


def _window(forecast: Forecast, sites: list[Located], client: str | None) -> dict[str, Indices]:
    """The public keeps a whole grid, and every series of a table that is not only a client's."""
    sea = forecast.sea
    if "site" in sea.dims:
        own = {located.place["site"] for located in sites}
        taken = {located.place["site"] for located in forecast.sites}
        taken |= private_series(forecast.run.region, sea).keys()
        free = set() if client else set(range(sea.size)) - taken
        return {"site": np.array(sorted(own | free), np.int64)}
    return {
        dim: _around(sea[dim], [s.place[dim] for s in sites]) if client else np.arange(size)
        for dim, size in zip(map(str, sea.dims), sea.shape, strict=True)
    }


def _around(axis: xr.DataArray, positions: list[int]) -> Indices:
    degrees = axis.to_numpy()
    low, high = degrees[positions].min(), degrees[positions].max()
    return np.flatnonzero((low - MARGIN_DEGREES <= degrees) & (degrees <= high + MARGIN_DEGREES))
