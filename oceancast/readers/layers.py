"""Which level, member or other layer of a variable is read."""

from collections.abc import Hashable, Mapping

import numpy as np
import xarray as xr

from oceancast.arrays import Doubles, Flags, Labelled
from oceancast.errors import InputError
from oceancast.read_options import ReadOptions
from oceancast.readers import units
from oceancast.readers.axes import find_axis
from oceancast.readers.names import named, plain

VERSIONS = "expver"  # ERA5's final and early values lie side by side on this axis
MEMBER = ("member", "ensemble_member", "number", "realization", "ens")
NEAR_M = 2.0  # a level stands for a depth within this, or within half of the depth


class Layer:
    """A place on each of a variable's axes besides time and place."""

    def __init__(
        self, dataset: xr.Dataset, name: str, axes: Mapping[str, Hashable], options: ReadOptions
    ) -> None:
        self.index: dict[Hashable, int | Labelled] = {}
        self.levels, self.depths = np.empty(0), np.array(np.nan)
        self._field, self._site = dataset.variables[name], axes.get("site")
        self._name, self._wanted = name, options.depth_m
        chosen = {plain(key): label for key, label in options.select.items()}
        extra = [dim for dim in self._field.dims if dim not in axes.values()]
        for dim in extra:
            if plain(dim) in chosen:
                self.index[dim] = _position(dataset[dim], chosen[plain(dim)])
            elif (vertical := find_axis(dataset, "depth", dim)) and _is_numeric(dataset[vertical]):
                self._choose_level(dataset[vertical], dim, is_grid="lat" in axes)
            elif dataset.sizes[dim] == 1:
                self.index[dim] = 0
            elif dim != VERSIONS:
                unplaced = "" if axes.keys() - {"time"} else ", or mark its latitude and longitude"
                raise InputError(
                    f"{name} also lies over the axis {dim}, with {dataset.sizes[dim]} values. "
                    f"Choose one, as in --select {dim}={dataset[dim].to_numpy()[0]}{unplaced}."
                )
        if not extra and (heading := named(dataset.variables, ["depth"])):
            single = dataset[heading]  # of the whole file, or of each site
            if _is_numeric(single) and set(single.dims) <= {self._site}:
                self._choose_level(single.expand_dims("level"), "level", is_grid=True)

    def _choose_level(self, vertical: xr.DataArray, dim: Hashable, is_grid: bool) -> None:
        """Take the level nearest the wanted depth; at a site, among those that have values."""
        name, stated = plain(vertical.name), str(vertical.attrs.get("units", ""))
        is_length = stated.lower().startswith(("dbar", "decibar")) or units.between(stated, "m")
        from_floor = "floor" in str(vertical.attrs.get("standard_name"))
        is_depth = is_length if stated else name.startswith(("dep", "sensor", "z", "alt", "elev"))
        if from_floor or not is_depth:
            if self._wanted:
                raise InputError(
                    f"the levels of {self._name}, along {dim}, are not depths. Choose one, as in "
                    f"--select {dim}={vertical.to_numpy().flat[0]}."
                )
            numbers = vertical.to_numpy().ravel()[: vertical.sizes[dim]]
            rises = from_floor or vertical.attrs.get("positive") == "up" or name in ("s_rho", "s_w")
            self.index[dim] = int(numbers.argmax() if rises else abs(numbers).argmin())
            return
        depth = abs(vertical.variable.astype(float)) * units.to_metres(stated)
        depth = depth.median([d for d in depth.dims if d not in (dim, self._site)])
        distance = abs(depth - (self._wanted or 0)).fillna(1e5)
        cells = self._field.size // max(self._field.shape) // depth.sizes[dim]
        if depth.sizes[dim] > 1 and (not is_grid or cells == 1):
            others = [d for d in self._field.dims if d not in (dim, self._site)]
            distance = distance + 1e6 * self._field.isnull().all(others)
        nearest = distance.argmin(dim)
        self.index[dim] = nearest if nearest.ndim else int(nearest)
        self.levels = np.unique(depth.to_numpy()[depth.notnull().to_numpy()])
        self.depths = depth.isel({dim: nearest}).to_numpy()
        if (
            self._wanted is not None
            and len(self.levels)
            and is_far(self.depths, self._wanted).all()
        ):
            held = ", ".join(f"{level:.4g}" for level in self.levels[:30])
            raise InputError(f"{self._name} has no level near {self._wanted:g} m. It has {held} m.")


def _is_numeric(axis: xr.DataArray) -> bool:
    return axis.dtype.kind in "fiu"


def member_of(dataset: xr.Dataset) -> str | None:
    """Return the ensemble member that a whole file says it holds, as CMIP's and ECMWF's do."""
    labels = (dataset.variables.get(name) for name in MEMBER)
    single = [
        str(label.to_numpy().item()) for label in labels if label is not None and label.size == 1
    ]
    return dataset.attrs.get("variant_label") or (single[0] if single else None)


def is_far(depths: Doubles, wanted: float) -> Flags:
    return abs(depths - wanted) > max(NEAR_M, wanted / 2)


def _position(axis: xr.DataArray, wanted: object) -> int:
    labels = [label.removesuffix(".0") for label in axis.to_numpy().astype(str)]
    if (label := str(wanted).removesuffix(".0")) not in labels:
        raise InputError(f"{axis.name} has no {wanted}. Choose from: {', '.join(labels[:30])}.")
    return labels.index(label)
