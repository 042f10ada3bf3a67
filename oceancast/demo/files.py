"""Write the simulated sea as the providers write theirs."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

LABEL = {"title": "SIMULATED data for oceancast. Not an observation of any sea."}

COPERNICUS_UNITS = {
    "thetao": "degrees_C",
    "bottomT": "degrees_C",
    "mlotst": "m",
    "so": "1e-3",
    "uo": "m s-1",
    "vo": "m s-1",
    "zos": "m",
}
NASA_PRODUCTS = {  # suite, units, and the scale and offset of those packed as integers
    "chlor_a": ("CHL", "mg m^-3", None),
    "sst": ("SST", "degree_C", (0.005, 0.0)),
    "pic": ("PIC", "mol m^-3", None),
    "poc": ("POC", "mg m^-3", (0.2, 6400.0)),
    "par": ("PAR", "einstein m^-2 day^-1", (0.002, 65.5)),
    "nflh": ("FLH", "W m^-2 um^-1 sr^-1", None),
}


def write_copernicus(physics: xr.Dataset, folder: Path) -> None:
    """One file a year, as the toolbox saves a subset: long axis names, and a depth of one level."""
    folder.mkdir(parents=True, exist_ok=True)
    subset = _with_float32_axes(physics).rename(lat="latitude", lon="longitude")
    for name, units in COPERNICUS_UNITS.items():
        if name in ("thetao", "so", "uo", "vo"):
            subset[name] = subset[name].expand_dims(depth=[np.float32(0.494025)], axis=1)
        subset[name].attrs = {"units": units}
    for year, days in subset.assign_attrs(LABEL).groupby("time.year"):
        days.to_netcdf(folder / f"cmems_mod_glo_phy_my_0.083deg_P1D-m_{year}.nc")


def write_nasa(colour: xr.Dataset, folder: Path, names: Iterable[str] = NASA_PRODUCTS) -> None:
    """One file a month and variable: north first, no time axis, and the month in the name."""
    folder.mkdir(parents=True, exist_ok=True)
    images = _with_float32_axes(colour).isel(lat=slice(None, None, -1))
    for name in names:
        suite, units, packing = NASA_PRODUCTS[name]
        encoding: dict[str, object] = {"_FillValue": -32767}
        if packing:
            scale, offset = map(np.float32, packing)
            encoding |= {"dtype": "int16", "scale_factor": scale, "add_offset": offset}
        for step, month in enumerate(images.indexes["time"]):
            period = f"{month:%Y%m%d}_{month + pd.offsets.MonthEnd():%Y%m%d}"
            image = images[name].isel(time=step, drop=True).assign_attrs(units=units)
            xr.Dataset({name: image}, attrs=LABEL).to_netcdf(
                folder / f"AQUA_MODIS.{period}.L3m.MO.{suite}.{name}.4km.nc",
                encoding={name: encoding},
            )


def _with_float32_axes(record: xr.Dataset) -> xr.Dataset:
    return record.assign_coords(
        lat=record.lat.astype("f4").assign_attrs(units="degrees_north"),
        lon=record.lon.astype("f4").assign_attrs(units="degrees_east"),
    )
