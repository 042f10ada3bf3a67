"""Add a batch to the archive, as one commit."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from numpy.typing import NDArray
from zarr.codecs import BloscCodec

from oceancast.arrays import Flags
from oceancast.readers.space import space_of
from oceancast.steps import Step, times_of
from oceancast.storage.archive.contents import (
    FIRST_RECEIVED,
    FORMAT,
    LEDGER,
    PROVIDER,
    PROVIDER_LEADS,
    Contents,
)
from oceancast.storage.archive.reading import Archive
from oceancast.storage.archive.repository import BRANCH, decoding, explained, open_repository
from oceancast.storage.locks import locked
from oceancast.storage.store import state

CHUNK_VALUES = 250_000
CHUNK_SIDE = 256
MOST_CHUNK_STEPS = 512
LEDGER_CHUNK_STEPS = 4096


@dataclass(frozen=True)
class Fields:
    """Some steps of one variable, and a row of the ledger for each."""

    values: xr.DataArray  # float32 over (time, place...), named for the variable
    ledger: pd.DataFrame

    @classmethod
    def of(
        cls, values: xr.DataArray, source: object, version: object, provisional: object
    ) -> "Fields":
        """The last three are each one value, or one for each step."""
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
    provider: xr.DataArray | None = None  # over (time, lead, place...), by issue date
    offsets: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    unreadable: list[tuple[pd.Timestamp, str, str, str]] = field(default_factory=list)
    """The step, variable, source and fault of each field that could not be had."""
    suspects: pd.DataFrame | None = None  # all of the archive's, if they have changed


def commit(archive: Archive, batch: Batch) -> None:
    """The lock matters in a folder, where Icechunk would lose one of two racing commits."""
    with (
        locked(state(archive.region), f"commit-{archive.chain.name}"),
        explained(archive.folder),
        decoding(archive.folder),
    ):
        repository = open_repository(archive.folder, create=True)
        assert repository is not None
        session = repository.writable_session(BRANCH)
        group = zarr.open_group(session.store, mode="a", zarr_format=3)
        _describe(group, batch)
        writer = _Writer(Contents(group, archive.chain, archive.folder))
        writer.write_ledger(batch.fields)
        for fields in batch.fields:
            writer.write(fields.name, fields.values)
        writer.write_live_record(batch)
        tables: dict[str, Any] = {f"offsets/{name}": terms for name, terms in batch.offsets.items()}
        if batch.suspects is not None:
            suspects = batch.suspects.astype({"time": np.int64})
            tables |= {f"suspects/{column}": suspects[column].to_numpy() for column in suspects}
        for name, values in tables.items():
            group.create_array(name, data=values, overwrite=True)
        if not (batch.fields or tables or writer.has_written):
            return
        group.attrs["arrays"] = sorted({*writer.contents.about["arrays"], *writer.arrays, *tables})
        session.commit(f"Ingest {sum(len(fields.times) for fields in batch.fields)} fields")


def _checksum(row: NDArray[np.float32]) -> int:
    """NaN has many bit patterns and zero has two, so both are first given one."""
    if np.isnan(row).all():
        return 0
    plain = np.where(np.isfinite(row), row + np.float32(0), np.float32(np.inf))
    return int.from_bytes(hashlib.sha256(plain.data).digest()[:8]) or 1


def _describe(group: zarr.Group, batch: Batch) -> None:
    about: dict[str, Any] = {"format_version": FORMAT, "arrays": [], "span": [], **group.attrs}
    ends = about["span"] + [f"{f.times[at]:%Y-%m-%d}" for f in batch.fields for at in (0, -1)]
    about["span"] = [min(ends), max(ends)]
    if batch.fields:
        coords = space_of(batch.fields[0].values.to_dataset()).coords
        about["places"] = {
            str(name): [None if pd.isna(place) else place for place in coord.to_numpy().tolist()]
            for name, coord in coords.items()
        }
    group.update_attributes(about)


class _Writer:
    def __init__(self, contents: Contents) -> None:
        self.contents, self.has_written = contents, False
        self.length = int(contents.rows(contents.times[-1:])[0]) + 1
        self.places = tuple(contents.space.sizes[dim] for dim in contents.dims)
        self.arrays = {name: contents.array(name) for name in self._over_time()}
        for name, array in self.arrays.items():
            inner = array.shape[1:]
            if not name.startswith("ledger/"):  # a table may have gained sites
                inner = (*inner[: -len(self.places)], *self.places)
            if array.shape != (self.length, *inner):
                array.resize((self.length, *inner))

    def write(self, name: str, values: xr.DataArray) -> None:
        if name not in self.arrays:
            sides = tuple(min(size, CHUNK_SIDE) for size in values.shape[1:])
            fewest = 32 if self.contents.chain.step is Step.DAY and name != PROVIDER else 4
            steps = int(np.clip(CHUNK_VALUES // np.prod(sides), fewest, MOST_CHUNK_STEPS))
            self._create(name, np.float32, np.nan, values.sizes, (steps, *sides))
        self.arrays[name].oindex[self._index(times_of(values))] = values.to_numpy()
        self.has_written = True

    def write_ledger(self, batch: list[Fields]) -> None:
        if not batch:
            return
        variables = self.contents.chain.variables
        times = pd.DatetimeIndex(np.unique(np.concatenate([fields.times for fields in batch])))
        for column, kind in LEDGER.items():
            name, sizes = f"ledger/{column}", {"time": 0, "variable": len(variables)}
            if name not in self.arrays:
                self._create(name, kind, kind(), sizes, (LEDGER_CHUNK_STEPS, len(variables)))
            table = np.asarray(self.arrays[name].oindex[self._index(times)])
            for fields in batch:
                at = times.get_indexer(fields.times), variables.index(fields.name)
                table[at] = fields.ledger[column].to_numpy()
            self.arrays[name].oindex[self._index(times)] = table

    def write_live_record(self, batch: Batch) -> None:
        """Keep what the provider first said of a day, before and after it."""
        chain = self.contents.chain
        for fields in batch.fields:
            if fields.name == chain.target and chain.step is Step.DAY:
                recent = fields.times > self.contents.times[-1] - pd.Timedelta(days=2)
                provisional = fields.ledger["provisional"].to_numpy()
                self._write_once(FIRST_RECEIVED, fields.values[provisional & recent])
        if batch.provider is not None:
            forecasts = batch.provider.reindex(lead=np.arange(1, PROVIDER_LEADS + 1))
            self._write_once(PROVIDER, forecasts[forecasts.time <= self.contents.times[-1]])

    def _write_once(self, name: str, values: xr.DataArray) -> None:
        if name in self.arrays and len(values):
            held = np.asarray(self.arrays[name].oindex[self._index(times_of(values))])
            values = values[np.isnan(held).reshape(len(held), -1).all(axis=1)]
        if len(values):
            self.write(name, values)

    def _over_time(self) -> list[str]:
        names = self.contents.about["arrays"]
        return [name for name in names if not name.startswith(("offsets/", "suspects/"))]

    def _index(self, times: pd.DatetimeIndex) -> Any:
        rows = self.contents.rows(times)
        return slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows

    def _create(self, name: str, kind: Any, fill: Any, sizes: Any, chunks: tuple[int, ...]) -> None:
        self.arrays[name] = self.contents.group.create_array(
            name,
            shape=(self.length, *list(sizes.values())[1:]),
            dtype=kind,
            chunks=chunks,
            fill_value=fill,
            dimension_names=list(sizes),
            compressors=BloscCodec(cname="lz4", shuffle="shuffle"),
        )
