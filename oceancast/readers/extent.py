"""When and where a file's values are."""

from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.errors import InputError
from oceancast.positions import Box, wrapped
from oceancast.readers import nasa, space, times
from oceancast.readers.axes import along_one_axis, find_axis
from oceancast.readers.names import site_named_by

Position = tuple[Floats, Floats, tuple[Hashable, ...]]


class Extent:
    """A file's stamps and space, cut to a box, and their places along its own dimensions."""

    def __init__(self, path: Path, dataset: xr.Dataset, box: Box | None) -> None:
        self.path, self.dataset = path, dataset
        self.product = nasa.parse_name(f"{path.name} {dataset.attrs.get('product_name')}")
        self.axes: dict[str, Hashable] = {}  # our name for a dimension: the file's
        self.calendar, self.zone = "standard", "UTC"
        self.stamps, stated = self._find_stamps()
        self.period = times.spacing(self.stamps) or stated  # in days, where it can be told
        self.places, self.space = self._find_space(box)

    def _find_stamps(self) -> tuple[pd.DatetimeIndex, int | None]:
        name = (
            None if self.product and "time" not in self.dataset else find_axis(self.dataset, "time")
        )
        time = self.dataset.variables.get(name)
        if time is not None and time.ndim:
            self.axes["time"] = time.dims[0]
            if not time.size:
                raise InputError("it holds no time step. Export it again.")
        if self.product and (time is None or time.size == 1):
            self.product.require_dated()
            return pd.DatetimeIndex([self.product.start]).as_unit("ns"), self.product.days
        if time is not None:
            self.calendar, self.zone = times.calendar_of(time), times.zone_of(time)
            return times.bounded_stamps(self.dataset, name)
        span = [self.dataset.attrs.get(f"time_coverage_{end}") for end in ("start", "end")]
        if None in span:
            raise InputError("it has no time axis, and its name is not one of NASA's. Add a time.")
        start, end = times.decode_stamps(xr.Variable("end", span), "time_coverage_start")
        return pd.DatetimeIndex([start + (end - start) / 2]), times.days_of(end - start)

    def _find_space(self, box: Box | None) -> tuple[dict[str, Indices], xr.Dataset]:
        lat_name, lon_name = (find_axis(self.dataset, axis) for axis in ("lat", "lon"))
        if lat_name not in self.dataset.variables or lon_name not in self.dataset.variables:
            return self._find_sites(None, box)
        lat, lon = (along_one_axis(self.dataset.variables[name]) for name in (lat_name, lon_name))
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
        if dims:
            self.axes["site"] = dims[0]
        labelled = [
            n
            for n, v in self.dataset.variables.items()
            if v.dims == dims and v.dtype.kind in "OSUT"
        ]
        if name in self.dataset.variables and (name in labelled or not labelled):
            labelled = [name]
        labelled = [n for n in labelled if n != "expver"]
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
                lon=("site", wrapped(east) if (east > 180).any() else east),
            )
            if box:
                inside = space.within_latitudes(north, box) & np.isfinite(space.eastward(east, box))
                order = order[(inside | np.isnan(north))[order]]
        if not len(order):
            raise InputError(f"none of its sites lies in bbox = {list(box or ())}. Mend the bbox.")
        return {"site": order}, sites.isel(site=order)
