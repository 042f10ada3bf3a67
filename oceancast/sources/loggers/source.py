"""Keep one archive of every site's logger. A site's files are read again when any has changed."""

import logging
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel, Field

from oceancast.arrays import Flags, Floats
from oceancast.config.alerting import Site
from oceancast.errors import InputError, SourceError, StoreError
from oceancast.fingerprint import fingerprint
from oceancast.sources.base import Source, listing
from oceancast.sources.files.source import SeenFile
from oceancast.sources.loggers.deployments import MOST_DISAGREEMENT_DEGC, join, own_readings
from oceancast.sources.loggers.exports import list_exports, read_export
from oceancast.storage.archive import Archive
from oceancast.storage.archive.contents import ORIGIN
from oceancast.storage.archive.writing import Batch, Fields
from oceancast.storage.flags import Codes, Flag
from oceancast.storage.store import Document

log = logging.getLogger(__name__)

FEWEST_FLAT_DAYS = 14  # calm water, read to a tenth of a degree or by hand, repeats for less
ORIGIN_NAME = "logger"  # in the ledger, where a day may come from many files


class SeenSite(BaseModel):
    settings: str = ""
    files: dict[str, SeenFile] = Field(default_factory=dict)


class Seen(Document):
    sites: dict[str, SeenSite] = Field(default_factory=dict)


class LoggerFiles(Source):
    def __init__(self, archive: Archive, today: date, as_of: date | None = None) -> None:
        super().__init__(archive, today, as_of)
        self.sites = [site for site in archive.region.sites if site.logger]
        self._read: dict[str, pd.DataFrame] = {}  # several sites may share a file
        self._days: dict[str, pd.Series] = {}  # by site; NaN withdraws a day

    def check(self) -> str:
        found = []
        for site in self.sites:
            files = self._list(site)
            days = self._daily_means(site, files, {})[0].dropna()
            if self.faults:
                raise InputError("{}: {}".format(*min(self.faults.items())))
            if days.empty:
                raise InputError(f"The logger of {site.name} has no whole day of readings yet.")
            first, last = (f"{day:%Y-%m-%d}" for day in days.index[[0, -1]])
            text = f"{site.name} has {len(days)} days in {len(files)} file(s), {first} to {last}"
            age = (self.today - days.index[-1].date()).days
            is_late = age > self.archive.region.heatwaves.stale_after_days
            found.append(f"{text}, and is {age} days late" if is_late else text)
        return "; ".join(found)

    def offered(self) -> Iterator[pd.DataFrame]:
        """Read the sites whose files have changed, and list the days that differ.

        A bucket that cannot be reached holds up no other site.
        """
        before, after, outages = self.recall(Seen) or Seen(), Seen(), []
        for site in self.sites:
            seen = after.sites[site.name] = before.sites.get(site.name, SeenSite())
            settings = fingerprint(site.depth_m, _how_read(site))
            try:
                files = self._list(site)
                stamps = {location: file.stamp for location, file in seen.files.items()}
                if (settings, files) != (seen.settings, stamps):
                    self._days[site.name], known = self._daily_means(site, files, seen.files)
                    after.sites[site.name] = SeenSite(settings=settings, files=known)
            except StoreError as error:
                outages.append(SourceError(f"The logger of {site.name} is out of reach. {error}"))
        self._fields = self._changed()
        if self._fields is not None:
            yield listing(self._fields.times, self.feed.variables, "", "", revised=True)
        if after != before:
            self.remember(after)
        if outages:
            raise outages[0]

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        if self._fields is not None:
            yield Batch([self._fields])

    def flag_readings(self, values: Floats, accepted: Flags) -> Codes:
        flags = super().flag_readings(values, accepted)
        for site in np.flatnonzero((flags == Flag.FLAT_LINE).any(axis=0)):
            readings = pd.Series(values[:, site]).dropna()
            lengths = readings.groupby(readings.diff().ne(0).cumsum()).transform("size")
            short = lengths.index[lengths < FEWEST_FLAT_DAYS]
            flags[short[flags[short, site] == Flag.FLAT_LINE], site] = Flag.GOOD
        return flags

    def _list(self, site: Site) -> dict[str, str]:
        files: dict[str, str] = {}
        for pattern in site.logger:
            try:
                files |= list_exports(pattern)
            except InputError:
                self._note(pattern, "no file matches it. Check the path.")
        return files

    def _daily_means(
        self, site: Site, files: dict[str, str], before: dict[str, SeenFile]
    ) -> tuple[pd.Series, dict[str, SeenFile]]:
        """Return a site's days, and what to remember of its files.

        A file with a fault, or with a day that has not ended, is read again at the next run.
        """
        tables, known = [], dict.fromkeys(files, SeenFile(stamp=""))
        for location in files:
            try:
                tables.append(self._export(location, site))
            except InputError as error:
                self._note(location, str(error))
        if not tables:
            return pd.Series(np.nan, pd.DatetimeIndex([])), known
        try:
            readings = own_readings(pd.concat(tables, ignore_index=True), site, self.sites)
        except InputError as error:
            self._note(tables[-1]["file"].iloc[0], str(error))
            return pd.Series(np.nan, pd.DatetimeIndex([])), known
        means, disputed = join(readings)
        for file, times in disputed.groupby("file")["time"]:
            self._note(str(file), _disagreement(times))
        withdrawn, ended = list(disputed["time"]), self.last_ended
        for table in tables:
            location = table["file"].iloc[0]
            first, last = table["time"].min().date(), table["time"].max().date()
            is_settled = last <= ended and _path(location) not in self.faults
            known[location] = SeenFile(
                stamp=files[location] if is_settled else "", first=first, last=last
            )
            old = before.get(location)
            if old and old.stamp != files[location] and (old.first == first or old.last == last):
                withdrawn += list(pd.date_range(old.first, old.last))  # it has grown or been edited
        days = means.reindex(means.index.union(pd.DatetimeIndex(withdrawn).unique()))
        return days.loc[pd.Timestamp(ORIGIN) : pd.Timestamp(ended)], known

    def _export(self, location: str, site: Site) -> pd.DataFrame:
        key = fingerprint(location, _how_read(site))
        if key not in self._read:
            log.info("Reading %s", location)
            self._read[key] = read_export(location, site)
        return self._read[key]

    def _changed(self) -> Fields | None:
        """Lay the days that were read over the archive's, and return those that differ.

        Days whose files have gone are kept, unless the site has moved to another depth.
        """
        held, depths = self.held, {site.name: site.depth_m for site in self.sites}
        before = pd.DataFrame(index=pd.DatetimeIndex([]), dtype=np.float32)
        held_at: dict[str, float | None] = {}
        if held and self._days:
            received = held.received("thetao", held.times)
            before = pd.DataFrame(received.to_numpy(), held.times, received.indexes["site"])
            held_at = dict(zip(before.columns, held.about["places"]["depth"], strict=True))
        times = before.index
        for days in self._days.values():
            times = times.union(days.index)
        names = list(dict.fromkeys([*before.columns, *self._days]))
        before = before.reindex(times, columns=names).astype(np.float32)
        after = before.copy()
        for name, days in self._days.items():
            if held_at.get(name) != depths[name]:
                after[name] = np.float32(np.nan)
            after.loc[days.index, name] = days.astype(np.float32)
            held_at[name] = depths[name]
        after = after[(after.ne(before) & (after.notna() | before.notna())).any(axis=1)]
        if after.empty:
            return None
        coords = {"time": pd.DatetimeIndex(after.index).as_unit("ns"), "site": names}
        values = xr.DataArray(after.to_numpy(), coords, name="thetao")
        values.coords["depth"] = "site", np.array([held_at[name] for name in names], float)
        return Fields.of(values, np.where(after.notna().any(axis=1), ORIGIN_NAME, ""), "", False)

    def _note(self, location: str, fault: str) -> None:
        self.faults[_path(location)] = fault


def _how_read(site: Site) -> str:
    return site.model_dump_json(include={"timezone", "logger_column", "reading"})


def _path(location: str) -> Path:
    return Path(location.removeprefix("s3://"))


def _disagreement(days: pd.Series) -> str:
    return (
        f"it differs by over {MOST_DISAGREEMENT_DEGC:g} °C from another file of its site on "
        f"{len(days)} day(s) from {days.min():%Y-%m-%d}, which are left out. If they are of "
        "different depths, give each a site of its own."
    )
