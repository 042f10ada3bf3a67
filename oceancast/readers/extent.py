"""When and where a file's values are."""

from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.config.region import Box
from oceancast.errors import InputError
from oceancast.readers import nasa, space
from oceancast.readers.axes import along_one_axis, decode_stamps, find_axis
from oceancast.readers.sites import site_named_by

Position = tuple[Floats, Floats, tuple[Hashable, ...]]


class Extent:
    """A file's stamps and space, cut to a box, and their places along its own dimensions."""

    def __init__(self, path: Path, given: xr.Dataset, box: Box | None) -> None:
        self.path, self.dataset = path, given
        self.product = nasa.parse_name(f"{path.name} {given.attrs.get('product_name')}")
        self.axes: dict[str, Hashable] = {}  # our name for a dimension: the file's
        self.stamps = self._find_stamps()
        self.places, self.space = self._find_space(box)

    def _find_stamps(self) -> pd.DatetimeIndex:
        name = find_axis(self.dataset, "time")
        if name is not None and self.dataset[name].ndim == 1:
            self.axes["time"] = self.dataset[name].dims[0]
            if not self.dataset[name].size:
                raise InputError("it holds no time step. Export it again.")
        if self.product and (name is None or self.dataset[name].size == 1):
            self.product.require_dated()
            return pd.DatetimeIndex([self.product.start]).as_unit("ns")
        if name is not None:
            return decode_stamps(self.dataset[name])
        span = [self.dataset.attrs.get(f"time_coverage_{end}") for end in ("start", "end")]
        if None in span:
            raise InputError("it has no time axis, and its name is not one of NASA's. Add a time.")
        start, end = decode_stamps(xr.DataArray(span, name="time_coverage_start"))
        return pd.DatetimeIndex([start + (end - start) / 2])

    def _find_space(self, box: Box | None) -> tuple[dict[str, Indices], xr.Dataset]:
        lat_name, lon_name = (find_axis(self.dataset, axis) for axis in ("lat", "lon"))
        if lat_name not in self.dataset.variables or lon_name not in self.dataset.variables:
            return self._find_sites(None, box)
        lat, lon = (along_one_axis(self.dataset[name]) for name in (lat_name, lon_name))
        north, east = (np.atleast_1d(c.to_numpy()) for c in (lat, lon))
        north, east = (c if c.dtype.kind == "f" else c.astype(float) for c in (north, east))
        if (abs(north) > 90).any() or (abs(east) > 720).any():
            raise InputError(f"{lat_name} and {lon_name} are not degrees, or are swapped.")
        if lat.dims == lon.dims:
            return self._find_sites((north, east, lat.dims), box)
        self.axes |= {axis: c.dims[0] for axis, c in (("lat", lat), ("lon", lon)) if c.ndim}
        inside = {
            "lat": np.where(space.within_latitudes(north, box), north, np.nan),
            "lon": space.eastward(east, box),
        }
        places = {axis: space.ascending(values) for axis, values in inside.items()}
        if not all(map(len, places.values())):
            whole = space.describe(xr.Dataset(coords={"lat": north, "lon": east}))
            raise InputError(
                f"none of its {whole} lies in bbox = {list(box or ())}. Mend the bbox."
            )
        return places, xr.Dataset(coords={axis: inside[axis][places[axis]] for axis in places})

    def _find_sites(
        self, position: Position | None, box: Box | None
    ) -> tuple[dict[str, Indices], xr.Dataset]:
        name = find_axis(self.dataset, "site")
        dims = self.dataset[name].dims if name is not None else position[2] if position else ()
        if dims and dims[0] != self.axes.get("time"):
            self.axes["site"] = dims[0]
        elif dims:
            raise InputError("its position changes with time. Give one series for each place.")
        labelled = [
            n
            for n, v in self.dataset.variables.items()
            if v.dims == dims and v.dtype.kind in "OSUT"
        ]
        if name in self.dataset.variables and (name in labelled or not labelled):
            labelled = [name]
        if labelled:
            labels = np.atleast_1d(self.dataset[labelled[0]].to_numpy()).astype(str)
        elif dims:
            labels = self.dataset[dims[0]].to_numpy().astype(str)
        else:
            labels = np.array([site_named_by(self.path)])
        if len(set(labels)) < len(labels):
            raise InputError("two of its sites have the same name. Rename one.")
        sites = xr.Dataset(coords={"site": labels})
        order = np.argsort(labels)
        if position:
            north, east, _ = position
            sites = sites.assign_coords(
                lat=("site", north),
                lon=("site", (east + 180) % 360 - 180 if (east > 180).any() else east),
            )
            if box:
                inside = space.within_latitudes(north, box) & np.isfinite(space.eastward(east, box))
                order = order[(inside | np.isnan(north))[order]]
        if not len(order):
            raise InputError(f"none of its sites lies in bbox = {list(box or ())}. Mend the bbox.")
        return {"site": order}, sites.isel(site=order)
