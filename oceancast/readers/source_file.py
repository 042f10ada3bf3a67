"""One input file, opened but not yet read."""

import re
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.config.region import Box
from oceancast.errors import InputError
from oceancast.readers import space, units
from oceancast.readers.axes import find_axis
from oceancast.readers.extent import Extent
from oceancast.readers.files import find_files, kind_of, naming
from oceancast.readers.sites import open_table
from oceancast.readers.tables import plain
from oceancast.variables import VARIABLES

WORST_SST_QUALITY = 1  # NASA's qual_sst: 0 best, 1 good, 2 questionable, 3 and over bad
FILL_VALUES = (-99, -99.9, -99.99, -999, -999.9, -9999, -32767, -32768, -99999)
HUGE_FILL_VALUE = 1e19
PROVISIONAL = re.compile(r"(?<![A-Za-z])(?:NRT|nrt|anfc|GLO12|preliminary)(?![A-Za-z])")
FLAGS = re.compile(r"^(?:qual_|mask$|palette$)|_(?:bnds|bounds)$")
DASK_CHUNK_VALUES = 8_000_000

Input = xr.Dataset | xr.DataArray | Path | str | Iterable[Path | str]


class SourceFile(Extent):
    """Knows a file's variables, and reads any of its steps as a record."""

    def __init__(
        self, source: Path | xr.Dataset, box: Box | None = None, *, convert: bool = True
    ) -> None:
        self.convert, path = convert, source if isinstance(source, Path) else Path("data")
        with naming(path):
            self.kind = kind_of(source) if isinstance(source, Path) else "memory"
            opened = _open(source, self.kind) if isinstance(source, Path) else source.copy()
            super().__init__(path, opened, box)
        self._conversions: dict[tuple[str, Hashable], tuple[units.Conversion, str]] = {}
        self.close()

    def close(self) -> None:
        """Let go of the file. Reading opens it again."""
        self.dataset.close()

    @cached_property
    def names(self) -> list[str]:
        """The variables that hold a field for each step."""
        return [
            str(name)
            for name, variable in self.dataset.data_vars.items()
            if set(self.axes.values()) <= set(variable.dims)
            and variable.ndim
            and variable.dtype.kind in "fiu"
            and not FLAGS.search(str(name))
            and all(size == 1 or dim == self._vertical for dim, size in self._extra(name).items())
        ]

    @property
    def version(self) -> str:
        return str(self.dataset.attrs.get("processing_version", ""))

    @property
    def is_provisional(self) -> bool:
        clues = (self.dataset.attrs.get(key, "") for key in ("product_name", "source", "title"))
        return bool(PROVISIONAL.search(" ".join([self.path.name, *map(str, clues)])))

    def find(self, wanted: str) -> str | None:
        """Return the file's own spelling of a variable's name."""
        faults = self.dataset.attrs.get("faults", {}) if self.kind == "table" else {}
        names = [*self.names, *faults]
        alike = [name for name in names if plain(name) == plain(wanted)]
        if wanted not in names and len(alike) > 1:
            raise InputError(
                f"{self.path}: {wanted} may be {' or '.join(alike)}. Name one exactly."
            )
        name = wanted if wanted in names else next(iter(alike), None)
        if name in faults:
            raise InputError(f"{self.path}: {faults[name]}")
        return name

    def conversion(self, ours: str, theirs: str) -> tuple[units.Conversion, str]:
        if not self.convert:
            return units.SAME, str(self.dataset[theirs].attrs.get("units", ""))
        if (ours, theirs) not in self._conversions:
            with naming(self.path):
                self._conversions[ours, theirs] = units.conversion_for(ours, self._field(theirs))
        return self._conversions[ours, theirs]

    def read(self, names: Mapping[str, str], steps: Indices, *, lazy: bool = False) -> xr.Dataset:
        """Read {our name: the file's} at these places along time. The result has no stamps."""
        record = xr.Dataset(coords=self.space.coords)
        for ours, theirs in names.items():
            conversion, unit = self.conversion(ours, theirs)
            with naming(self.path):
                field = _without_fill_values(self._cut(theirs, steps, lazy))
                if theirs == "sst" and "qual_sst" in self.dataset:
                    field = field.where(~(self._cut("qual_sst", steps, lazy) > WORST_SST_QUALITY))
            given = self.dataset[theirs].attrs
            attrs = {key: given[key] for key in ("long_name", "standard_name") if key in given}
            if ours in VARIABLES:
                attrs.setdefault("long_name", VARIABLES[ours].long_name)
            attrs |= {"units": unit} if unit else {}
            record[ours] = (field.dims, conversion.apply(field).data, attrs)
        self.close()
        return record

    @cached_property
    def _vertical(self) -> Hashable | None:
        return find_axis(self.dataset, "depth")

    def _extra(self, name: Hashable) -> dict[Hashable, int]:
        return {d: n for d, n in self.dataset[name].sizes.items() if d not in self.axes.values()}

    def _field(self, name: str) -> xr.DataArray:
        """Return the top level of a variable, under our names for its dimensions."""
        top = {
            dim: int(abs(self.dataset[dim]).to_numpy().argmin()) if size > 1 else 0
            for dim, size in self._extra(name).items()
        }
        field = self.dataset[name].isel(top)
        field = field.drop_vars(list(field.coords))
        return field.rename({theirs: ours for ours, theirs in self.axes.items() if ours != theirs})

    def _cut(self, name: str, steps: Indices, lazy: bool) -> xr.DataArray:
        field = self._field(name)
        places = {"time": steps, **self.places}
        field = field.isel({a: _as_slice(places[a]) for a in self.axes if a != "lon"})
        parts = [field]
        if "lon" in self.axes:  # a box across the file's seam is two runs of columns
            seams = np.flatnonzero(abs(np.diff(places["lon"])) > 1) + 1
            edges = [0, *(seams if len(seams) == 1 else ()), len(places["lon"])]
            parts = [field.isel(lon=_as_slice(places["lon"][a:b])) for a, b in pairwise(edges)]
        parts = [_chunked(part, self.dataset[name]) if lazy else part.compute() for part in parts]
        field = xr.concat(parts, "lon") if len(parts) > 1 else parts[0]
        field = field.expand_dims([axis for axis in places if axis not in field.dims])
        return field.transpose("time", *space.axes_of(self.space))


def open_inputs(inputs: Input, box: Box | None = None, *, convert: bool = True) -> list[SourceFile]:
    """Open files, globs and folders, or take xarray data as if it were one file."""
    if isinstance(inputs, xr.DataArray):
        inputs = inputs.to_dataset(name=inputs.name or "value")
    if isinstance(inputs, xr.Dataset):
        return [SourceFile(inputs, box, convert=convert)]
    paths = find_files([inputs] if isinstance(inputs, Path | str) else inputs)
    return [SourceFile(path, box, convert=convert) for path in paths]


def _open(path: Path, kind: str) -> xr.Dataset:
    if kind == "table":
        return open_table(path)
    try:
        return xr.open_dataset(
            path,
            engine="zarr" if kind == "zarr" else "netcdf4",
            decode_times=False,
            decode_timedelta=False,
            cache=False,
            create_default_indexes=False,
            backend_kwargs={"consolidated": False} if kind == "zarr" else {},
        )
    except (ValueError, KeyError) as error:
        raise InputError(f"cannot be read ({error}). Export it again.") from None


def _as_slice(places: Indices) -> slice | Indices:
    """NetCDF reads a slice in one call, and a list of places one by one."""
    for stride in (1, -1):
        if len(places) and (np.diff(places) == stride).all():
            stop = int(places[-1]) + stride
            return slice(int(places[0]), stop if stop >= 0 else None, stride)
    return places


def _chunked(field: xr.DataArray, stored: xr.DataArray) -> xr.DataArray:
    """Cut along time, in whole stored chunks, so that each is decompressed once."""
    if "time" not in field.dims:
        return field.chunk()
    depth = next(
        (
            n
            for d, n in stored.encoding.get("preferred_chunks", {}).items()
            if str(d).lower() == "time"
        ),
        1,
    )
    cells = max(1, field.size // field.sizes["time"])
    steps = depth * max(1, DASK_CHUNK_VALUES // (cells * depth))
    rows = {"lat": "auto"} if "lat" in field.dims else {}
    return field.chunk({"time": steps, **rows})


def _without_fill_values(field: xr.DataArray) -> xr.DataArray:
    """Mask the usual stand-ins for "no value", which files often fail to declare."""
    field = field if field.dtype.kind == "f" else field.astype("float64")
    masked: xr.DataArray = xr.apply_ufunc(
        _mask_fill_values, field, dask="parallelized", output_dtypes=[field.dtype]
    )
    return masked


def _mask_fill_values(values: Floats) -> Floats:
    suspect = (values <= FILL_VALUES[0]) | (values >= HUGE_FILL_VALUE)
    if not suspect.any():
        return values
    is_fill = np.isin(values, np.array(FILL_VALUES, values.dtype)) | (
        abs(values) >= HUGE_FILL_VALUE
    )
    return np.where(is_fill, np.nan, values)
