"""One input file, opened but not yet read."""

import re
from collections.abc import Hashable, Iterable, Mapping
from contextlib import closing, suppress
from functools import cached_property, reduce
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Doubles, Indices, Labelled
from oceancast.errors import InputError
from oceancast.positions import Box
from oceancast.read_options import DEFAULT_OPTIONS, ReadOptions
from oceancast.readers import flags, space, units
from oceancast.readers.extent import Extent
from oceancast.readers.files import find_files, naming
from oceancast.readers.layers import VERSIONS, Layer, member_of
from oceancast.readers.names import plain
from oceancast.readers.opening import IN_MEMORY, Source, open_dataset
from oceancast.readers.screening import Tally, screened
from oceancast.readers.zones import on_clock_of
from oceancast.variables import VARIABLES

PROVISIONAL = re.compile(r"(?<![A-Za-z])(?:NRT|nrt|anfc|GLO12|preliminary)(?![A-Za-z])")
DASK_CHUNK_VALUES = 8_000_000


class SourceFile(Extent):
    """Knows a file's variables, and reads any of its steps as a record."""

    kept_axes: tuple[str, ...] = ()  # besides time and place

    def __init__(
        self,
        source: Source,
        box: Box | None = None,
        *,
        convert: bool = True,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> None:
        self.convert, self.options, self.tally = convert, options, Tally()
        path = source if isinstance(source, Path) else IN_MEMORY
        with naming(path):
            self.kind, dataset = self._open(source)
            self._close = dataset._close  # a dataset's own close() works only once
            super().__init__(path, dataset, box)
            if options.timezone and self.kind != "table" and not self.product:  # rows have moved
                stamps, zone = pd.Series(self.stamps), pd.Series([self.zone] * len(self.stamps))
                self.stamps = pd.DatetimeIndex(on_clock_of(options.timezone, stamps, zone))
        self.member = None if self.kind == "table" else member_of(dataset)
        self._conversions: dict[tuple[str, Hashable], tuple[units.Conversion, str]] = {}
        self._layers: dict[tuple[str, float | None], Layer] = {}
        for wanted, stated in options.units.items():
            for name in self._alike(wanted):
                dataset.variables[name].attrs["units"] = stated
        self.close()

    def _open(self, source: Source) -> tuple[str, xr.Dataset]:
        return open_dataset(source, self.options)

    def close(self) -> None:
        """Let go of the file. Reading opens it again."""
        if self._close:
            self._close()

    @cached_property
    def names(self) -> list[str]:
        """The variables that hold a field for each step, less flags and masks."""
        held = self.dataset.data_vars.variables
        fields = [str(name) for name in held if self._is_field(name)]
        return [
            name
            for name in fields
            if not any(flags.is_flag_of(name, other) for other in fields)
            and not re.search("_(?:bnds|bounds?)$|^palette$", name)
        ]

    @property
    def faults(self) -> dict[str, str]:
        """Why each of a table's unusable columns is so."""
        return dict(self.dataset.attrs["faults"]) if self.kind == "table" else {}

    @property
    def version(self) -> str:
        return str(self.dataset.attrs.get("processing_version", ""))

    @cached_property
    def is_provisional(self) -> bool:
        clues = (self.dataset.attrs.get(key, "") for key in ("product_name", "source", "title"))
        return bool(PROVISIONAL.search(" ".join([self.path.name, *map(str, clues)])))

    def find(self, wanted: str, *, optional: bool = False) -> str | None:
        """Return the file's own spelling of a variable's name, or say why it cannot be read.

        An `optional` variable that lies on other axes counts as absent.
        """
        faults = self.faults | (self.dataset.attrs["keys"] if self.kind == "table" else {})
        alike = self._alike(wanted, *faults)
        if not alike:
            return None
        if optional and self.kind != "table":
            with suppress(InputError):
                return self.find(wanted)
            return None
        with naming(self.path):
            if len(alike) > 1:
                raise InputError(f"{wanted} may be {' or '.join(alike)}. Name one exactly.")
            (name,) = alike
            if name in faults:
                raise InputError(faults[name])
            if not self._is_field(name):
                theirs, ours = self.dataset.variables[name].dims, tuple(self.axes.values())
                raise InputError(f"{name} lies over {theirs}, and needs numbers over {ours}.")
            self.layer(name)
        return name

    def layer(self, name: str) -> Layer:
        """Return the level, member and so on that are read of a variable."""
        key = name, self.options.depth_m
        if key not in self._layers:
            axes = self.axes | {axis: axis for axis in self.kept_axes}
            with closing(self):
                self._layers[key] = Layer(self.dataset, name, axes, self.options)
        return self._layers[key]

    def levels(self, name: str) -> Doubles:
        """Return the depths in metres at which the file has a variable. It may state none."""
        return self.layer(name).levels

    def depths(self, name: str) -> Doubles:
        """Return the depth that is read of the grid, or at each site. NaN is for none stated."""
        depths = self.layer(name).depths
        return depths[self.places["site"]] if depths.ndim else depths

    def conversion(self, ours: str, theirs: str) -> tuple[units.Conversion, str]:
        variable = self.dataset.variables[theirs]
        if not self.convert:
            return units.SAME, str(variable.attrs.get("units", ""))
        if (ours, theirs) not in self._conversions:
            with naming(self.path), closing(self):
                self._conversions[ours, theirs] = units.conversion_for(
                    ours, theirs, variable.attrs, lambda: self._sample(theirs, theirs).to_numpy()
                )
        return self._conversions[ours, theirs]

    def read(self, names: Mapping[str, str], steps: Indices) -> xr.Dataset:
        """Read {our name: the file's} at these places along time. The result has no stamps."""
        fields = {ours: self.field(ours, name, steps) for ours, name in names.items()}
        return xr.Dataset(fields, self.space.coords)

    def field(self, ours: str, theirs: str, steps: Indices, *, lazy: bool = False) -> Labelled:
        """Read one variable over time and place, screened and converted."""
        conversion, unit = self.conversion(ours, theirs)
        with naming(self.path), closing(self):
            field = self._cut(theirs, theirs, steps, lazy)
            marked = flags.marked(
                self.dataset,
                theirs,
                lambda flag: self._cut(flag, theirs, steps, lazy),
                lambda flag: self._sample(flag, theirs),
                self.options,
            )
            part = steps.tobytes(), self.options.depth_m
            values = screened(
                field, self.dataset.variables[theirs], theirs, marked, self.tally, part
            )
        given = self.dataset.variables[theirs].attrs
        attrs = {key: given[key] for key in ("long_name", "standard_name") if key in given}
        if ours in VARIABLES:
            attrs.setdefault("long_name", VARIABLES[ours].long_name)
        attrs |= {"units": unit} if unit else {}
        field = xr.Variable(field.dims, conversion.apply(values), attrs)
        if VERSIONS in field.dims:  # the final one comes first
            versions = (field.isel({VERSIONS: n}) for n in range(field.sizes[VERSIONS]))
            field = reduce(lambda final, early: final.fillna(early), versions)
        dims = ("time", *self.kept_axes, *space.axes_of(self.space))
        return field.transpose(*dims) if field.ndim == len(dims) else field.set_dims(dims).copy()

    def _alike(self, wanted: str, *more: str) -> list[str]:
        """Return the names that match exactly, else up to their serial numbers, else loosely."""
        names = list(dict.fromkeys([*map(str, self.dataset.variables), *more]))
        alike = [name for name in names if plain(name) == plain(wanted)]
        begun = [name for name in alike if name.casefold().startswith(wanted.casefold())]
        return [wanted] if wanted in names else begun or alike

    def _is_field(self, name: Hashable) -> bool:
        variable = self.dataset.variables[name]
        has_axes = variable.ndim > 0 and set(self.axes.values()) <= set(variable.dims)
        return has_axes and variable.dtype.kind in "fiu"

    def _sample(self, name: Hashable, of: str) -> Labelled:
        cells = np.prod([len(places) for places in self.places.values()], dtype=int)
        stride = max(1, len(self.stamps) * cells // units.SAMPLE_VALUES)
        return self._cut(name, of, np.arange(0, len(self.stamps), stride), lazy=False)

    def _cut(self, name: Hashable, of: str, steps: Indices, lazy: bool) -> Labelled:
        """Read a variable where the variable `of` is read, under our names for its axes."""
        stored = self.dataset.variables[name]
        field = stored.isel(self.layer(of).index, missing_dims="ignore")
        ours = {theirs: axis for axis, theirs in self.axes.items() if theirs in field.dims}
        field = field.copy(deep=False)
        field.dims = tuple(ours.get(dim, dim) for dim in field.dims)
        places = {"time": steps, **self.places}
        field = field.isel({a: _as_slice(places[a]) for a in ours.values() if a != "lon"})
        parts = [field]
        if "lon" in ours.values():  # a box across the file's seam is two runs of columns
            seams = np.flatnonzero(abs(np.diff(places["lon"])) > 1) + 1
            edges = [0, *(seams if len(seams) == 1 else ()), len(places["lon"])]
            parts = [field.isel(lon=_as_slice(places["lon"][a:b])) for a, b in pairwise(edges)]
        sides = {ours.get(d, d): n for d, n in stored.encoding.get("preferred_chunks", {}).items()}
        parts = [_chunked(part, sides) if lazy else part.compute() for part in parts]
        return parts[0].concat(parts, "lon") if len(parts) > 1 else parts[0]


Input = Source | xr.DataArray | str | Iterable[Path | str] | Iterable[SourceFile]


def open_inputs(
    inputs: Input,
    box: Box | None = None,
    *,
    convert: bool = True,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> list[SourceFile]:
    """Open files, globs and folders, or take data in memory as a file. Open files are kept."""
    if isinstance(inputs, xr.DataArray):
        inputs = inputs.to_dataset(name=inputs.name or "value")
    if isinstance(inputs, xr.Dataset | pd.DataFrame):
        return [SourceFile(inputs, box, convert=convert, options=options)]
    given = [inputs] if isinstance(inputs, Path | str) else list(inputs)
    return [file for file in given if isinstance(file, SourceFile)] or [
        SourceFile(path, box, convert=convert, options=options)
        for path in find_files(map(str, given))
    ]


def _as_slice(places: Indices) -> slice | Indices:
    """Turn consecutive places into a slice.

    NetCDF reads a slice in one call, and a list of places one by one.
    """
    for stride in (1, -1):
        if len(places) and (np.diff(places) == stride).all():
            stop = int(places[-1]) + stride
            return slice(int(places[0]), stop if stop >= 0 else None, stride)
    return places


def _chunked(field: Labelled, stored: Mapping[Hashable, int]) -> Labelled:
    """Cut in whole `stored` chunks, so each is decompressed once: along time, and then space."""
    chunks: dict[Hashable, int] = {}
    values = field.size
    for dim in (dim for dim in ("time", "lat", "lon") if dim in field.dims):
        across, side = max(1, values // max(1, field.sizes[dim])), stored.get(dim, 1)
        most = DASK_CHUNK_VALUES if dim == "time" else 2 * DASK_CHUNK_VALUES
        chunks[dim] = min(side * max(1, most // (across * side)), field.sizes[dim])
        values = across * chunks[dim]
    return xr.DataArray(field).chunk({dim: n or -1 for dim, n in chunks.items()}).variable
