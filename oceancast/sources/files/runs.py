"""Weather forecasts from files. Only the files that changed since the last run are opened."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import xarray as xr

from oceancast.config.weather import WeatherSource
from oceancast.errors import InputError
from oceancast.readers import space
from oceancast.readers.files import find_files
from oceancast.readers.runs import read_runs
from oceancast.sources.base import Source
from oceancast.sources.files.opening import noting_fault
from oceancast.sources.files.source import stamp
from oceancast.sources.places import archive_space
from oceancast.storage.archive.contents import FORECAST_DIMS
from oceancast.storage.archive.writing import Batch
from oceancast.storage.weather import RunFiles
from oceancast.weather import RUN_DAYS


class RunsFromFiles(Source):
    def check(self) -> str:
        paths = self._paths()
        runs = self._read([max(paths, key=lambda path: path.stat().st_mtime)])
        return (
            f"{len(paths)} file(s). The newest has {', '.join(map(str, runs))}, with "
            f"{runs.sizes['member']} member(s) and {runs.sizes['lead']} day(s), for runs up to "
            f"{runs.indexes['init_time'][-1]:%Y-%m-%d}"
        )

    def offered(self) -> Iterator[pd.DataFrame]:
        yield pd.DataFrame()

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        """Store the runs that are new, and those still recent enough for a revision to matter."""
        before = self.recall(RunFiles) or RunFiles(stamps={})
        stamps, title = {path: stamp(path) for path in self._paths()}, before.title
        changed = [path for path in stamps if before.stamps.get(str(path)) != stamps[path]]
        if runs := self._read_sound(changed):
            title, issued = runs.attrs["title"], runs.indexes["init_time"]
            held = self.held.runs.index if self.held else issued[:0]
            settled = held[held < held.max() - pd.Timedelta(days=RUN_DAYS)]
            if len(news := issued.difference(settled)):
                yield Batch(forecasts=runs.sel(init_time=news))
        read = {str(path): stamps[path] for path in stamps if path not in self.faults}
        if (after := RunFiles(stamps=read, title=title)) != before:
            self.remember(after)

    def _paths(self) -> list[Path]:
        assert isinstance(self.feed.settings, WeatherSource)
        return find_files(self.feed.settings.forecasts)

    def _read_sound(self, paths: list[Path]) -> xr.Dataset | None:
        """Read files together, as a run may span several. A faulty one costs the others nothing."""
        try:
            return self._read(paths) if paths else None
        except InputError:
            if self.held is None:
                raise
        for path in paths:
            with noting_fault(path, self.faults):
                self._read([path])
        sound = [path for path in paths if path not in self.faults]
        return self._read(sound) if sound else None

    def _read(self, paths: list[Path]) -> xr.Dataset:
        runs = read_runs(paths, self.feed.variables, bbox=self.feed.bbox)
        runs = runs.sel(lead=slice(0, RUN_DAYS - 1))
        found = space.space_of(runs.drop_dims(FORECAST_DIMS))
        wanted = archive_space(found, self.held, self.feed.step)
        if (places := space.locate(wanted, found)) is None:
            raise InputError(
                f"{paths[0]}: it has {space.describe(found)}, unlike the earlier runs' "
                f"{space.describe(wanted)}."
            )
        axes = runs[list(FORECAST_DIMS)].coords
        return space.onto(runs, wanted, places).assign_coords(axes).assign_attrs(runs.attrs)
