"""The model's level nearest a site's depth, in the nearest cell that is that deep."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import pandas as pd
import xarray as xr

from oceancast.positions import Box
from oceancast.sources.copernicus import client
from oceancast.sources.copernicus.client import Dataset
from oceancast.sources.copernicus.source import Copernicus
from oceancast.sources.places import cell_box, on_archive, place_of
from oceancast.steps import Step
from oceancast.storage.archive.writing import Batch


class CopernicusLevel(Copernicus):
    def check(self) -> str:
        super().check()
        return f"the level at {self._cell[1]:g} m"

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        return (replace(batch, level_m=self._cell[1]) for batch in super().fetch(wanted))

    @property
    def box(self) -> Box:
        return cell_box(self._cell[0])

    @property
    def _depth_m(self) -> float:
        return self.feed.settings.reading.depth_m or 0

    @cached_property
    def _cell(self) -> tuple[xr.Dataset, float]:
        if held := self.held:
            return held.space, held.about["level_m"]
        assert self.feed.site is not None
        day = client.fetch(self._history, self._history.days[:1], super().box, self._depth_m)
        return place_of(self.feed.site, day["thetao"]), day.attrs["level_m"]

    def _read(self, dataset: Dataset, days: pd.DatetimeIndex) -> xr.Dataset:
        record = client.fetch(dataset, days, self.box, self._depth_m)
        return on_archive(record, self.held, Step.DAY)
