"""The files' level nearest a site's depth, at the nearest place that has values there."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.config.feeds import SURFACE_M
from oceancast.readers import inputs, space
from oceancast.readers.combining import combine
from oceancast.readers.files import find_files
from oceancast.readers.layers import is_far
from oceancast.sources.files.opening import open_selections
from oceancast.sources.files.source import Files
from oceancast.sources.places import cell_box, place_of
from oceancast.storage.archive import Archive
from oceancast.storage.archive.writing import Batch

SAMPLED_DAYS = 10  # tell which cells of a grid have water


class FileLevel(Files):
    def check(self) -> str:
        if self._cell is None:
            return "they have no level near it, so the site's alerts speak of the surface"
        return f"the level at {self._cell[1]:g} m"

    def offered(self) -> Iterator[pd.DataFrame]:
        if self._cell is not None:
            if "lat" in self._cell[0].dims:
                self.feed = replace(self.feed, bbox=cell_box(self._cell[0]))
            yield from super().offered()
            self.faults.clear()  # the sea's quarantine lists the same files

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        assert self._cell is not None
        return (replace(batch, level_m=self._cell[1]) for batch in super().fetch(wanted))

    def _places(self) -> xr.Dataset:
        assert self._cell is not None
        return self._cell[0]

    @cached_property
    def _cell(self) -> tuple[xr.Dataset, float] | None:
        """Return the place and its level, which for a grid are those of its newest file."""
        if held := self.held:
            return held.space, held.about["level_m"]
        site, paths = self.feed.site, find_files(self.feed.settings.paths)[::-1]
        assert site is not None
        assert site.depth_m is not None
        sea = replace(
            self.feed, settings=Archive(self.archive.region, self.archive.chain).feed.settings
        )
        first = next((s for path in paths for s in open_selections(sea, [path], {})), None)
        if first and "lat" in first.file.space.dims:
            if first.file.levels(first.names["thetao"]).max(initial=0) <= SURFACE_M:
                return None
            paths = [first.file.path]
        found = open_selections(self.feed, paths, {})  # less those with no level near the depth
        found = [s for s in found if s.file.levels(s.names["thetao"]).max(initial=0) > SURFACE_M]
        if not found:
            return None
        places = inputs.shared_space(found)
        days = found[0].times[-SAMPLED_DAYS:] if "lat" in places.dims else None
        cell = space.snapped(place_of(site, combine(found, "thetao", places, days)[0]))
        for selection in found:
            at = (space.locate(cell, selection.file.space) or {}).get("site", np.zeros(1, int))[0]
            depths = selection.file.depths(selection.names["thetao"])
            level = depths[at] if depths.ndim else depths
            if at >= 0 and level > SURFACE_M and not is_far(level, site.depth_m):
                return cell, round(float(level), 2)
        return None
