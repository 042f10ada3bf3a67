"""The source's temperature at the depth of each site that has no logger."""

from datetime import date

import pandas as pd
import xarray as xr

from oceancast.config import Region
from oceancast.storage.archive import archives
from oceancast.variables import PHYSICS


def read_levels(region: Region, until: date) -> xr.DataArray | None:
    """Return it over (time, site), with each level's `depth` in metres.

    A site is left out if the source has no level for it, and then only the surface is known.
    """
    series = []
    for archive in archives(region, PHYSICS):
        if archive.feed.site and (held := archive.newest()):
            field = held.read("thetao", held.times[held.times <= pd.Timestamp(until)])
            site = field.squeeze(held.dims, drop=True).expand_dims(
                site=[archive.feed.site.name], axis=1
            )
            series.append(site.assign_coords(depth=("site", [held.about["level_m"]])))
    return xr.concat(series, "site", join="outer") if series else None
