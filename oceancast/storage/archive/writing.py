"""Add a batch to the archive, as one commit."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from numpy.typing import NDArray
from zarr.codecs import BloscCodec

from oceancast.arrays import Flags
from oceancast.errors import require_format
from oceancast.steps import Step, times_of
from oceancast.storage.archive.contents import (
    FIRST_RECEIVED,
    FORECAST_DIMS,
    FORMAT,
    LEDGER,
    RUNS,
    Contents,
)
from oceancast.storage.archive.migration import PROVIDER, take_forecasts
from oceancast.storage.archive.reading import Archive
from oceancast.storage.archive.repository import BRANCH, decoding, explained, open_repository
from oceancast.storage.store import require_leases

CHUNK_VALUES = 250_000
# A daily chunk's side is a tile's, so that a worker decodes little that it does not need.
CHUNK_SIDES = {Step.DAY: 128, Step.MONTH: 256}
MOST_CHUNK_STEPS = 512
RUNS_A_CHUNK = 4
LEDGER_CHUNKS = (4096, 8)


@dataclass(frozen=True)
class Fields:
    """Some steps of one variable, and a row of the ledger for each."""

    values: xr.DataArray  # float32 over (time, place...), named for the variable
    ledger: pd.DataFrame

    @classmethod
    def of(
        cls, values: xr.DataArray, source: object, version: object, provisional: object
    ) -> "Fields":
        """Give values their rows of the ledger.

        The last three are each one value, or one for each step.
        """
        values = values.astype(np.float32, copy=False)
        rows = values.to_numpy().reshape(len(values), -1)
        columns = {
            "checksum": np.array([_checksum(row) for row in rows], np.uint64),
            "coverage": np.isfinite(rows).mean(axis=1),
            "provisional": provisional,
            "source": source,
            "version": version,
        }
        return cls(values, pd.DataFrame(columns, times_of(values)))

    @property
    def name(self) -> str:
        return str(self.values.name)

    @property
    def times(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.ledger.index)

    @property
    def withdrawn(self) -> Flags:
        """The blank steps with no source, which take away what the archive holds."""
        return np.asarray(self.ledger["source"] == "")

    def with_values(self, values: xr.DataArray) -> "Fields":
        return Fields.of(values, *(self.ledger[c] for c in ("source", "version", "provisional")))

    def where(self, keep: Flags) -> "Fields":
        return self if keep.all() else Fields(self.values[keep], self.ledger[keep])


@dataclass
class Batch:
    fields: list[Fields] = field(default_factory=list)
    forecasts: xr.Dataset | None = None  # over (init_time, lead, member, place...)
    offsets: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    unreadable: list[tuple[pd.Timestamp, str, str, str]] = field(default_factory=list)
    """The step, variable, source and fault of each field that could not be had."""
    suspects: pd.DataFrame | None = None  # all of the archive's, if they have changed
    level_m: float | None = None  # the depth of the fields, if they are not of the surface


def commit(archive: Archive, batch: Batch) -> None:
    """Add a batch. An archive of an older format is migrated in the same commit."""
    with archive.committing(), explained(archive.folder), decoding(archive.folder):
        repository = open_repository(archive.folder, create=True)
        assert repository is not None
        session = repository.writable_session(BRANCH)
        group = zarr.open_group(session.store, mode="a", zarr_format=3)
        _describe(Contents(group, archive.feed, archive.folder), batch)
        writer = _Writer(Contents(group, archive.feed, archive.folder))
        for runs in take_forecasts(group, writer.contents.times):
            # They were fetched on the day after their start.
            writer.write_forecasts(runs, runs.indexes["init_time"] + pd.Timedelta(days=1))
        writer.write_batch(batch, pd.Timestamp.now("UTC").tz_localize(None))
        group.attrs["arrays"] = sorted(writer.arrays.keys() - {PROVIDER})
        require_leases()
        session.commit(f"Ingest {sum(len(fields.times) for fields in batch.fields)} fields")


def migrate(archive: Archive) -> None:
    held = archive.newest()
    if held and held.about["format_version"] < FORMAT:
        commit(archive, Batch())


def _checksum(row: NDArray[np.float32]) -> int:
    """Digest a field, as 0 if it is blank.

    NaN has many bit patterns and zero has two, so both are first given one.
    """
    if np.isnan(row).all():
        return 0
    plain = np.where(np.isfinite(row), row + np.float32(0), np.float32(np.inf))
    return int.from_bytes(hashlib.sha256(plain.data).digest()[:8]) or 1


def _describe(before: Contents, batch: Batch) -> None:
    about = before.about if before.group.attrs else {"arrays": [], "span": [], "variables": []}
    require_format(about.get("format_version", FORMAT), FORMAT, before.folder.url)
    ends = about["span"] + [f"{f.times[at]:%Y-%m-%d}" for f in batch.fields for at in (0, -1)]
    about["span"] = [min(ends), max(ends)] if ends else []
    about["variables"] = list(dict.fromkeys(about["variables"] + [f.name for f in batch.fields]))
    if batch.level_m is not None:
        about["level_m"] = batch.level_m
    placed = batch.fields[0].values if batch.fields else batch.forecasts
    if placed is not None:
        about["places"] = {
            str(name): [None if pd.isna(place) else place for place in coord.to_numpy().tolist()]
            for name, coord in placed.coords.items()
            if coord.dims in (("site",), ("lat",), ("lon",))
        }
    before.group.update_attributes(about | {"format_version": FORMAT})


class _Writer:
    def __init__(self, contents: Contents) -> None:
        """Grow every array to the archive's span, and to any new sites and variables."""
        self.contents, about = contents, contents.about
        self.arrays = {name: contents.array(name) for name in about["arrays"]}
        self.sizes: dict[Any, int] = {"variable": len(about["variables"]), **contents.space.sizes}
        if len(contents.times):
            self.sizes["time"] = int(contents.rows(contents.times[-1:])[0]) + 1
        for array in self.arrays.values():
            _grow(array, self.sizes)

    def write_batch(self, batch: Batch, now: pd.Timestamp) -> None:
        if batch.fields:
            self._write_ledger(batch.fields, now)
        for fields in batch.fields:
            self._write(fields.name, fields.values)
            if fields.name == self.contents.feed.target and self.contents.feed.step is Step.DAY:
                self._write_first_received(fields)
        if batch.forecasts is not None:
            self.write_forecasts(batch.forecasts, pd.DatetimeIndex([now]))
        tables: dict[str, Any] = {f"offsets/{name}": terms for name, terms in batch.offsets.items()}
        if batch.suspects is not None:
            suspects = batch.suspects.astype({"time": np.int64})
            tables |= {f"suspects/{column}": suspects[column].to_numpy() for column in suspects}
        for name, values in tables.items():
            self.arrays[name] = self.contents.group.create_array(name, data=values, overwrite=True)

    def write_forecasts(self, runs: xr.Dataset, available: pd.Index) -> None:
        """Write the provider's forecasts.

        A run that is held already is replaced, and keeps its time of arrival.
        """
        leads = np.arange(int(runs["lead"].max()) + 1)
        runs = runs.reindex(lead=leads).transpose(*FORECAST_DIMS, *self.contents.dims)
        runs, init_times = runs.astype(np.float32), pd.DatetimeIndex(runs.indexes["init_time"])
        for name, values in runs.items():
            self._write(f"forecasts/{name}", values)
        whole = runs.to_dataarray().transpose("init_time", ...).to_numpy()
        checksums = np.array([_checksum(run.ravel()) for run in whole], np.uint64)
        self.sizes["init_time"] = int(self.contents.rows(init_times).max()) + 1
        arrived, sums = (self._ledger(f"runs/{column}", ["init_time"]) for column in RUNS)
        at = self._index(init_times)
        seconds = available.to_numpy().astype("datetime64[s]").astype(np.int64)
        arrived.oindex[at] = np.where(sums.oindex[at], arrived.oindex[at], seconds)
        sums.oindex[at] = checksums

    def _write(self, name: str, values: xr.DataArray) -> None:
        """Write along the first dimension. Leads and members that `values` lacks become NaN."""
        times = pd.DatetimeIndex(values.indexes[values.dims[0]])
        length = max(int(self.contents.rows(times).max()) + 1, self.sizes.get(values.dims[0], 0))
        sizes = {**values.sizes, values.dims[0]: length}
        if name not in self.arrays:
            step = self.contents.feed.step
            sides = tuple(min(size, CHUNK_SIDES[step]) for size in values.shape[1:])
            fewest = 32 if step is Step.DAY else 4
            steps = np.clip(CHUNK_VALUES // np.prod(sides), fewest, MOST_CHUNK_STEPS)
            chunks = (int(steps) if "time" in sizes else RUNS_A_CHUNK, *sides)
            self._create(name, np.float32, np.nan, sizes, chunks)
        _grow(array := self.arrays[name], sizes)
        short = [(0, 0), *((0, int(n)) for n in np.subtract(array.shape, values.shape)[1:])]
        padded = (
            np.pad(values.data, short, constant_values=np.nan) if np.any(short) else values.data
        )
        array.oindex[self._index(times)] = padded

    def _write_ledger(self, batch: list[Fields], now: pd.Timestamp) -> None:
        times = pd.DatetimeIndex(np.unique(np.concatenate([fields.times for fields in batch])))
        arrays = {c: self._ledger(f"ledger/{c}", ["time", "variable"]) for c in LEDGER}
        tables = {c: np.asarray(array.oindex[self._index(times)]) for c, array in arrays.items()}
        for fields in batch:
            at = (
                times.get_indexer(fields.times),
                self.contents.about["variables"].index(fields.name),
            )
            was_held = tables["source"][at] != ""
            arrived = np.where(was_held, tables["available"][at], int(now.timestamp()))
            for column, values in fields.ledger.assign(
                available=arrived * ~fields.withdrawn
            ).items():
                tables[str(column)][at] = values.to_numpy()
        for column, array in arrays.items():
            array.oindex[self._index(times)] = tables[column]

    def _write_first_received(self, fields: Fields) -> None:
        recent = fields.times > self.contents.times[-1] - pd.Timedelta(days=2)
        values = fields.values[fields.ledger["provisional"].to_numpy() & recent]
        if FIRST_RECEIVED in self.arrays and len(values):
            held = np.asarray(self.arrays[FIRST_RECEIVED].oindex[self._index(times_of(values))])
            values = values[np.isnan(held).reshape(len(held), -1).all(axis=1)]
        if len(values):
            self._write(FIRST_RECEIVED, values)

    def _ledger(self, name: str, dims: list[str]) -> "zarr.Array[Any]":
        kind, sizes = LEDGER[name.partition("/")[2]], {dim: self.sizes[dim] for dim in dims}
        if name not in self.arrays:
            self._create(name, kind, kind(), sizes, LEDGER_CHUNKS[: len(dims)])
        _grow(self.arrays[name], sizes)
        return self.arrays[name]

    def _index(self, times: pd.DatetimeIndex) -> Any:
        rows = self.contents.rows(times)
        return slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows

    def _create(self, name: str, kind: Any, fill: Any, sizes: Any, chunks: tuple[int, ...]) -> None:
        self.arrays[name] = self.contents.group.create_array(
            name,
            shape=tuple(sizes.values()),
            dtype=kind,
            chunks=chunks,
            fill_value=fill,
            dimension_names=list(sizes),
            compressors=BloscCodec(cname="lz4", shuffle="shuffle"),
        )


def _grow(array: "zarr.Array[Any]", sizes: Mapping[Any, int]) -> None:
    dims = getattr(array.metadata, "dimension_names", None) or [None] * array.ndim
    shape = tuple(max(n, sizes.get(dim, 0)) for dim, n in zip(dims, array.shape, strict=True))
    if shape != array.shape:
        array.resize(shape)
