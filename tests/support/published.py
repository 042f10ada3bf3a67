"""Published runs with made-up values, each of which tells its own date, version and lead."""

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.products.history.encoding import fields_of
from oceancast.spreadsheet import to_csv
from oceancast.storage.published import Release, product_folder, read_index
from oceancast.variables import PHYSICS

FIRST = pd.Timestamp("2020-01-01")
LEADS = np.arange(1, 46)
GRID = {"lat": [-41.0, -40.5], "lon": [147.0, 147.5, 148.0]}


def value(day, version, lead=1):
    return day + version / 10 + lead / 1000


def publish(region, day, mode="live", places=GRID, sites=("Bay",), values=None):
    """Publish the next version of a day, counted from FIRST, in the files of release 0.1.0."""
    folder, index = product_folder(region, PHYSICS), read_index(region, PHYSICS)
    issued = FIRST + pd.Timedelta(days=day)
    version = 1 + sum(run.issued == issued.date() for run in index.runs)
    release = Release(
        issued=issued.date(), version=version, fingerprint="", snapshot="", model=1, mode=mode
    )
    times = issued + pd.to_timedelta(LEADS, "D")
    values = values or dict.fromkeys(fields_of(PHYSICS), value(day, version, LEADS))
    table = pd.DataFrame(values, pd.Index(times, name="time"), dtype="f4")
    forecast = table.to_xarray().expand_dims(places).transpose("time", ...)
    forecast = forecast.assign_coords(lead=xr.Variable("time", LEADS))
    folder.write(f"{release.folder}/forecast.nc", bytes(forecast.to_netcdf(engine="netcdf4")))
    for number, site in enumerate(sites):
        rows = table.reset_index().assign(site=site, issued=issued, lead=LEADS)
        folder.write(f"{release.folder}/sites/{number}.csv", to_csv(rows))
    folder.save(f"{release.folder}/run.json", release)
    index.add(release)
    folder.save("runs.json", index)
