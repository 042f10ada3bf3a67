"""Real records, as the gate's tests use them."""

import pandas as pd
import xarray as xr

JUNE = 890  # 10 June 2015, in `shelf` and `grid`


def table(path):
    rows = pd.read_csv(path, parse_dates=["time"])
    return rows.pivot(index="time", columns=rows.columns[0], values=rows.columns[2]).asfreq("D")


def shelf(data):
    return table(data / "physics/nw_atlantic_glorys.csv").loc["2013":"2015"].copy()


def grid(data):
    with xr.open_dataset(data / "physics/tasmania_oisst.nc") as sea:
        sst = sea.sst.rename(latitude="lat", longitude="lon")
        return sst.sel(time=slice("2013", "2015"))[:, :8, -8:].load()
