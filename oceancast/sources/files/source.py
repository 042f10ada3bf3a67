"""Only the files that changed since the last run are opened."""

import logging
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import pandas as pd
import xarray as xr
from pydantic import BaseModel, Field

from oceancast.fingerprint import fingerprint
from oceancast.readers.combining import Selection, combine
from oceancast.readers.files import find_files
from oceancast.readers.inputs import shared_space
from oceancast.sources.base import Source, listing, steps_in
from oceancast.sources.files.opening import open_selections
from oceancast.sources.files.reading import Span, read_batches, within
from oceancast.sources.places import archive_space
from oceancast.storage.archive.contents import ORIGIN
from oceancast.storage.archive.writing import Batch
from oceancast.storage.quarantine import load_quarantine
from oceancast.storage.store import Document

log = logging.getLogger(__name__)

SAMPLED_DAYS = 20
MOST_DELETED_DAYS = 62  # from the end of a file; one that lost more is taken to be cut short


class SeenFile(BaseModel):
    stamp: str = ""
    first: date = date.max
    last: date = date.min


class Seen(Document):
    settings: str
    until: date = date.min  # later steps had not ended, and were left out
    files: dict[str, SeenFile] = Field(default_factory=dict)


class Files(Source):
    _selections: list[Selection]
    _spans: dict[Path, Span]  # the period that each of their files speaks for

    def check(self) -> str:
        paths = find_files(self.feed.settings.paths)
        self._selections = found = open_selections(
            self.feed, paths, first=True, is_new=not self.held
        )
        places = self._places()
        if self.feed.target == "thetao":  # clouds may hide any sample of the colour
            self.check_sample(_sample(found, places))
        names = ", ".join(n for n in self.feed.variables if any(n in s.names for s in found))
        first, last = min(s.times.min() for s in found), max(s.times.max() for s in found)
        return f"{len(paths)} file(s) with {names}, {first:%Y-%m-%d} to {last:%Y-%m-%d}"

    def offered(self) -> Iterator[pd.DataFrame]:
        """List the steps of changed files, those that have since ended, and any to judge again."""
        seen, quarantine, step = self._recall(), load_quarantine(self.archive), self.feed.step
        ended = step.ended_by(self.last_ended).date()
        stamps = {path: stamp(path) for path in find_files(self.feed.settings.paths)}
        known = {path: seen.files.get(str(path), SeenFile()).model_copy() for path in stamps}
        changed = [path for path in stamps if known[path].stamp != stamps[path]]
        again = [r.time for r in quarantine.refused] if changed or quarantine.has_appeal else []
        if seen.until < (last := min(ended, max(file.last for file in known.values()))):
            again += list(step.calendar(step.shift(seen.until, 1), last).date)
        if not (changed or again):
            return

        log.info("Reading %d changed file(s)", len(changed))
        first, is_new = not seen.files, not self.held
        opened = open_selections(self.feed, changed, self.faults, first=first, is_new=is_new)
        spans = {s.file.path: _span(s, known[s.file.path].last) for s in opened}
        again += [day for span in spans.values() for day in step.calendar(*span).date]
        times = self._observed(again, ended)
        overlapping = [
            path
            for path, file in known.items()
            if path not in changed and within(times, (file.first, file.last)).any()
        ]
        overlapping += [p for p in _context(opened, known) if p not in {*changed, *overlapping}]
        self._selections = opened + open_selections(self.feed, overlapping, self.faults)
        self._spans = {s.file.path: _span(s) for s in self._selections} | spans
        if self._selections:
            yield listing(times, self.feed.variables, "", "", revised=True)

        for selection in self._selections:
            file = known[selection.file.path]
            file.first, file.last = _span(selection)
        for path, file in known.items():  # an unreadable file is tried at every run
            file.stamp = "" if path in self.faults else stamps[path]
        after = Seen(settings=seen.settings, until=ended, files={str(p): known[p] for p in known})
        if after != seen:
            self.remember(after)

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        places, times = self._places(), steps_in(wanted)
        return read_batches(self.archive, self._selections, self._spans, places, times, self.faults)

    def _places(self) -> xr.Dataset:
        return archive_space(shared_space(self._selections), self.held, self.feed.step)

    def _recall(self) -> Seen:
        """Return what was read before, unless that was under other settings."""
        settings = self.feed.settings
        nothing = Seen(settings=fingerprint(settings.variables, settings.start, settings.reading))
        seen = self.recall(Seen)
        is_current = seen and seen.settings == nothing.settings and seen.until > ORIGIN
        return seen if seen and is_current else nothing

    def _observed(self, days: list[date], ended: date) -> pd.DatetimeIndex:
        """Keep the steps that have ended, from the configured start.

        A file can run on into today or a forecast, which must not pass for the sea.
        """
        times = pd.DatetimeIndex(sorted(set(days))).as_unit("ns")
        if late := (times > pd.Timestamp(ended)).sum():
            log.warning("Left out %d %s(s) that have not ended yet", late, self.feed.step)
        return times[within(times, (self.feed.settings.start or ORIGIN, ended))]


def _sample(selections: list[Selection], places: xr.Dataset) -> xr.DataArray:
    """Read a table's temperature whole, and a grid's on days from all through its record."""
    selections = [s for s in selections if "thetao" in s.names]
    days = selections[0].times.append([s.times for s in selections[1:]]).unique().sort_values()
    stride = 1 + len(days) // SAMPLED_DAYS if "lat" in places.dims else 1
    return combine(selections, "thetao", places, pd.DatetimeIndex(days[::stride]))[0]


def _context(opened: list[Selection], known: dict[Path, SeenFile]) -> list[Path]:
    """Return the earlier files without which new ones could be misread.

    The first file shows which level is the top, should a new one lack it. Where each reading has
    a file, the days before show how many make a whole day.
    """
    read = {path: file for path, file in known.items() if file.stamp}
    paths = []
    if read and any(len(s.file.levels(name)) for s in opened for name in s.names.values()):
        paths.append(min(read, key=lambda path: read[path].first))
    if days := [s.times[0].date() for s in opened if len(s.times) == 1 and not s.file.period]:
        paths += [path for path, file in read.items() if 0 < (min(days) - file.first).days <= 3]
    return list(dict.fromkeys(paths))


def _span(selection: Selection, ended_before: date = date.min) -> Span:
    """Return the period that a file speaks for: its own, and any last rows deleted from it.

    A file that has dropped its early steps, or is now of another period, withdraws nothing.
    """
    first, last = selection.times.min().date(), selection.times.max().date()
    return first, ended_before if 0 < (ended_before - last).days <= MOST_DELETED_DAYS else last


def stamp(path: Path) -> str:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return fingerprint([(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)])
