"""A feed's archive, and what a run asks of it."""

import hashlib
import uuid
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property, lru_cache

import icechunk
import numpy as np
import pandas as pd
import xarray as xr
import zarr

from oceancast.config import Region
from oceancast.config.feeds import Feed
from oceancast.errors import StoreError, require_format
from oceancast.fingerprint import fingerprint
from oceancast.storage.archive.contents import FIRST_RECEIVED, FORMAT, ORIGIN, Contents
from oceancast.storage.archive.repository import BRANCH, explained, open_repository
from oceancast.storage.locks import locked
from oceancast.storage.store import Store, state
from oceancast.variables import Chain

REVISED_DAYS = 16  # Copernicus rewrites a day for up to two weeks


@dataclass(frozen=True)
class Archive:
    region: Region
    chain: Chain
    role: str = "sea"

    @cached_property
    def feed(self) -> Feed:
        return self.region.feeds(self.chain)[self.role]

    @property
    def name(self) -> str:
        feed = self.feed
        return f"{feed.name}-{fingerprint(feed.source, feed.bbox, *feed.identity)[:8]}"

    @property
    def folder(self) -> Store:
        return state(self.region) / "archive" / self.name

    @property
    def seen_key(self) -> str:
        """Where, in the region's state, a source of files notes which of them it has read."""
        return f"files/{self.name}.json"

    def head(self) -> str | None:
        """Return the newest snapshot's id, or None before the first ingest."""
        repository = open_repository(self.folder)
        if repository is None:
            return None
        with explained(self.folder):
            snapshot = repository.lookup_branch(BRANCH)
            return snapshot if repository.lookup_snapshot(snapshot).parent_id else None

    def contents(self, snapshot: str) -> Contents:
        return _contents(self.folder, snapshot, self.feed)

    def newest(self) -> Contents | None:
        snapshot = self.head()
        return self.contents(snapshot) if snapshot else None

    def variables(self, snapshot: str, until: date) -> list[str]:
        """Name the configured variables that have any field by a date, the target first."""
        held = self.contents(snapshot).checksums.loc[: pd.Timestamp(until)].any()
        others = [n for n in self.feed.variables if n != self.chain.target]
        return [self.chain.target, *(name for name in others if held[name])]

    def read(self, snapshot: str, names: list[str], times: pd.DatetimeIndex) -> xr.Dataset:
        return xr.Dataset({name: self.contents(snapshot).read(name, times) for name in names})

    def steps(self, snapshot: str, until: date | None) -> pd.DatetimeIndex:
        """Return the steps that hold the target and had ended by `until`."""
        steps = self.contents(snapshot).steps_of(self.chain.target)
        return steps if until is None else steps[steps <= self.feed.step.ended_by(until)]

    def digest(self, snapshot: str, names: list[str], end: date, start: date = ORIGIN) -> str:
        """Digest the values in a period. Nothing outside it has any effect."""
        contents, digest = self.contents(snapshot), hashlib.sha256(self.name.encode())
        period = contents.checksums.loc[pd.Timestamp(start) : pd.Timestamp(end)]
        for name in names:
            held = period[name][period[name] != 0]
            digest.update(contents.rows(pd.DatetimeIndex(held.index)).tobytes())
            digest.update(held.to_numpy().tobytes())
        return digest.hexdigest()[:16]

    def forecasts(self, snapshot: str, init_times: pd.DatetimeIndex) -> xr.Dataset | None:
        return self.contents(snapshot).forecasts(init_times)

    def revision_error(self, snapshot: str, until: date) -> float | None:
        """Return how far the target moved after it was first received, as an RMS over a year."""
        contents = self.contents(snapshot)
        if not contents.has(FIRST_RECEIVED):
            return None
        settled = self.steps(snapshot, until - pd.Timedelta(days=REVISED_DAYS))[-365:]
        change = contents.read(self.chain.target, settled) - contents.read(FIRST_RECEIVED, settled)
        return float(np.sqrt((change**2).mean())) if change.count() else None

    def committing(self) -> AbstractContextManager[None]:
        """Hold the lock without which, in a folder, Icechunk loses one of two racing commits."""
        return locked(state(self.region), f"commit-{self.feed.name}")

    def keep(self, snapshot: str) -> None:
        """Spare a snapshot from expiry, since a product cites it."""
        repository = _existing(self.folder)
        with explained(self.folder), self.committing():
            if not any(tag.startswith(snapshot) for tag in repository.list_tags()):
                # A deleted tag's name can never be used again, hence the suffix.
                repository.create_tag(f"{snapshot}-{uuid.uuid4().hex[:8]}", snapshot)

    def expire(self, cited: set[str], before: datetime) -> None:
        """Drop the snapshots older than `before` that no product cites, and their chunks."""
        repository = open_repository(self.folder)
        if repository is None:
            return
        with explained(self.folder), self.committing():
            for tag in repository.list_tags():
                if tag.partition("-")[0] not in cited:
                    repository.delete_tag(tag)
            repository.expire_snapshots(before)
            repository.garbage_collect(before)


def archives(region: Region, chain: Chain) -> list[Archive]:
    return [Archive(region, chain, role) for role in region.feeds(chain)]


def _existing(folder: Store) -> icechunk.Repository:
    repository = open_repository(folder)
    if repository is None:
        raise StoreError(f"The archive {folder.url} has gone. Run again to rebuild it.")
    return repository


@lru_cache(maxsize=8)
def _contents(folder: Store, snapshot: str, feed: Feed) -> Contents:
    """Open a snapshot. A snapshot never changes, so the tasks of one run share its ledger."""
    with explained(folder):
        session = _existing(folder).readonly_session(snapshot_id=snapshot)
        contents = Contents(zarr.open_group(session.store, mode="r", zarr_format=3), feed, folder)
    require_format(contents.about["format_version"], FORMAT, folder.url)
    return contents
