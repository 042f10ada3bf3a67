"""What every source does: check its access, list what it offers, and fetch that."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path

import pandas as pd
import xarray as xr

from oceancast.arrays import Flags, Floats
from oceancast.config.providers import PROVIDERS
from oceancast.errors import InputError
from oceancast.positions import Box
from oceancast.sites import locate_sites
from oceancast.storage.archive import Archive
from oceancast.storage.archive.contents import ORIGIN, Contents
from oceancast.storage.archive.writing import Batch
from oceancast.storage.flags import Codes
from oceancast.storage.store import Document, state
from oceancast.variables import VARIABLES


class Source(ABC):
    """One provider, as read for one archive on one day."""

    def __init__(self, archive: Archive, today: date, as_of: date | None = None) -> None:
        self.archive, self.feed, self.today, self.as_of = archive, archive.feed, today, as_of
        self.faults: dict[Path, str] = {}  # the files that could not be read, for the quarantine

    @abstractmethod
    def check(self) -> str:
        """Try all that a first run will need, store nothing, and say what was found."""

    @abstractmethod
    def offered(self) -> Iterator[pd.DataFrame]:
        """Yield listings, the best product first. Each is stored before the next is asked for."""

    @abstractmethod
    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        """Fetch the rows of a listing that the archive lacks. Each batch becomes one commit."""

    def flag_readings(self, values: Floats, accepted: Flags) -> Codes:
        """Flag the daily target's suspect readings, over (time, place...)."""
        from oceancast.expectations import readings  # numba takes a while to import

        return readings.flag_readings(values, accepted, VARIABLES["thetao"].limits)

    def check_sample(self, field: xr.DataArray) -> int:
        """Refuse, as a run would, a box with no sea or a site far from it. Count the sea cells."""
        sea = field.notnull().any("time")
        if not sea.any():
            raise InputError("The source answers, but has no value in the bbox. Is it all land?")
        if self.archive.role == "sea":
            locate_sites(self.archive.region, sea)
        return int(sea.sum())

    def recall[D: Document](self, kind: type[D]) -> D | None:
        """Return what was noted of the files read so far. Damage only costs reading them again."""
        store = state(self.archive.region)
        return store.load_if_sound(self.archive.seen_key, kind) if self.held else None

    def remember(self, seen: Document) -> None:
        state(self.archive.region).save(self.archive.seen_key, seen)

    @property
    def last_ended(self) -> date:
        """The last day that files may speak of: yesterday, or a simulation's future `as_of`."""
        is_simulated = self.as_of is not None and self.as_of > self.today
        return self.as_of if self.as_of and is_simulated else self.today - date.resolution

    @property
    def held(self) -> Contents | None:
        return self.archive.newest()

    @property
    def box(self) -> Box:
        assert self.feed.bbox is not None
        return self.feed.bbox

    @property
    def period(self) -> pd.DatetimeIndex:
        """The steps from the configured start that have ended, and are no later than `as_of`."""
        last = self.feed.step.ended_by(min(self.today - date.resolution, self.as_of or date.max))
        return self.feed.step.calendar(self.feed.settings.start or ORIGIN, last)


def open_source(archive: Archive, today: date, as_of: date | None = None) -> Source:
    """Return an archive's source.

    Import only the provider in use, since their clients are slow to load.
    """
    provider = PROVIDERS[archive.feed.source]
    kind: type[Source] = pkgutil.resolve_name(
        provider.level_source if archive.feed.site else provider.source
    )
    return kind(archive, today, as_of)


def listing(
    times: pd.DatetimeIndex,
    variables: Iterable[str],
    source: object,
    version: object,
    provisional: object = False,
    revised: object = False,
) -> pd.DataFrame:
    """List each variable at each step. The last four are each one value, or one for each step.

    A step is fetched unless the archive has it from this source and version, or has a final value
    where this one is provisional. One that may be `revised` under its version is fetched anyway.
    """
    about = {"source": source, "version": version, "provisional": provisional, "revised": revised}
    steps = pd.DataFrame({"time": times, **about})
    return steps.merge(pd.DataFrame({"variable": list(variables)}), how="cross")


def steps_in(listed: pd.DataFrame) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(listed["time"]).unique().sort_values()
