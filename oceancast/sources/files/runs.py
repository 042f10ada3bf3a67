"""Weather forecasts from files. Only the files that changed since the last run are opened."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import xarray as xr

from oceancast.config.weather import WeatherSource
from oceancast.errors import StoreError
from oceancast.readers.files import find_files
from oceancast.readers.runs import read_runs
from oceancast.readers.space import space_of
from oceancast.sources.base import Source
from oceancast.sources.files.opening import noting_fault
from oceancast.sources.files.source import stamp
from oceancast.sources.places import archive_space, on_space
from oceancast.storage.archive.writing import Batch
from oceancast.storage.store import state
from oceancast.storage.weather import RunFiles, run_files_key
from oceancast.weather import RUN_DAYS


class RunsFromFiles(Source):
    def check(self) -> str:
        paths = self._paths()
        runs = self._read(max(paths, key=lambda path: path.stat().st_mtime))
        return (
            f"{len(paths)} file(s). The newest has {', '.join(map(str, runs))}, with "
            f"{runs.sizes['member']} member(s) and {runs.sizes['lead']} day(s), for runs up to "
            f"{runs.indexes['init_time'][-1]:%Y-%m-%d}"
        )

    def offered(self) -> Iterator[pd.DataFrame]:
        yield pd.DataFrame()

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        """Store the runs that are new, and those still recent enough for a revision to matter."""
        before = self._recall()
        stamps, title = {path: stamp(path) for path in self._paths()}, before.title
        for path in [path for path in stamps if before.stamps.get(str(path)) != stamps[path]]:
            with noting_fault(path, self.faults if self.held else None):
                runs = self._placed(self._read(path))
            if path in self.faults:
                continue
            title, issued = str(runs.attrs.get("title", "")), runs.indexes["init_time"]
            held = self.held.runs.index if self.held else issued[:0]
            settled = held[held < held.max() - pd.Timedelta(days=RUN_DAYS)] if len(held) else held
            if len(news := issued.difference(settled)):
                yield Batch(forecasts=runs.sel(init_time=news))
        read = {str(path): stamps[path] for path in stamps if path not in self.faults}
        if (after := RunFiles(stamps=read, title=title)) != before:
            state(self.archive.region).save(run_files_key(self.archive), after)

    def _paths(self) -> list[Path]:
        assert isinstance(self.feed.settings, WeatherSource)
        return find_files(self.feed.settings.forecasts)

    def _read(self, path: Path) -> xr.Dataset:
        runs = read_runs([path], self.feed.variables, bbox=self.feed.bbox)
        return runs.sel(lead=slice(0, RUN_DAYS - 1))

    def _placed(self, runs: xr.Dataset) -> xr.Dataset:
        places = archive_space(space_of(runs), self.held, self.feed.step)
        return xr.Dataset({name: on_space(x, places) for name, x in runs.items()}, attrs=runs.attrs)

    def _recall(self) -> RunFiles:
        """A damaged record of what was read only costs reading it all again."""
        try:
            seen = state(self.archive.region).load(run_files_key(self.archive), RunFiles)
        except StoreError:
            seen = None
        return seen if seen and self.held else RunFiles(stamps={})
