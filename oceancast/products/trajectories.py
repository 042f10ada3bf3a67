"""The sites' trajectories: the very ones that their chances and alerts were counted from."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.rules.summary import SiteSummary
from oceancast.products.fields import descriptions
from oceancast.products.netcdf import TIME
from oceancast.variables import Chain

TRAJECTORIES = "trajectories.nc"
# Thousandths of a degree from -11 to 53 degC, in half the bytes. Noise does not compress.
PACKING = {"dtype": "int16", "scale_factor": 0.001, "add_offset": 21.0, "_FillValue": -32768}
MEMBER = {"standard_name": "realization", "long_name": "trajectory number", "units": "1"}
SHARED = ("id", "history", "acknowledgement", "license", "simulated", "run_mode")


def write_trajectories(
    summaries: list[SiteSummary], product: xr.Dataset, chain: Chain, files: Path
) -> None:
    """Write them over (site, member, time). A logger that is ahead of the sea starts later."""
    sites = [(site, site.paths) for site in summaries if site.paths is not None]
    if not sites:
        return
    issued = pd.to_datetime([site.issued for site, _ in sites])
    delays, (members, leads) = (issued - issued.min()).days, sites[0][1].shape
    values = np.full((len(sites), members, leads + delays.max()), np.nan, np.float32)
    for row, ((_, paths), delay) in enumerate(zip(sites, delays, strict=True)):
        values[row, :, delay : delay + leads] = paths
    name, attrs = chain.published_as, descriptions(chain)
    trajectories = xr.Dataset(
        {name: (("site", "member", "time"), values)},
        {
            "member": ("member", np.arange(members, dtype="i4"), MEMBER),
            "time": pd.date_range(issued.min(), periods=values.shape[2] + 1)[1:],
            "site": [site.site.name for site, _ in sites],
            "forecast_reference_time": ("site", issued),
            "water": ("site", [site.water.description for site, _ in sites]),
        },
        {
            "Conventions": "CF-1.11",
            "title": f"{product.title}: equally likely trajectories at the sites",
        }
        | {key: product.attrs[key] for key in SHARED},
    )
    trajectories["water"].attrs["long_name"] = "which water is forecast"
    for key in attrs.keys() & trajectories.variables.keys():
        trajectories[key].attrs = {k: v for k, v in attrs[key].items() if k != "bounds"}
    encoding: dict[str, Any] = {
        name: PACKING,
        **dict.fromkeys(("time", "forecast_reference_time"), TIME | {"_FillValue": None}),
        **{key: {"dtype": "S1"} for key in ("site", "water")},
    }
    trajectories.to_netcdf(files / TRAJECTORIES, engine="netcdf4", encoding=encoding)
