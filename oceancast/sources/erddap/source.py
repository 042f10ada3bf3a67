"""The steps that a data set lists, of which the newest may still be revised."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from oceancast.config.erddap import Dataset
from oceancast.errors import ConfigError
from oceancast.sources.backfill import announce, batched
from oceancast.sources.base import Source, listing, steps_in
from oceancast.sources.erddap.client import Griddap
from oceancast.sources.places import on_archive, require_size
from oceancast.sources.web import Web
from oceancast.steps import Step
from oceancast.storage.archive.writing import Batch, Fields

REVISED_STEPS = {Step.DAY: 8, Step.MONTH: 1}  # MUR rewrites its last week
REQUEST_STEPS, REQUEST_VALUES = 366, 20_000_000  # the server opens a file for each step


class Erddap(Source):
    def check(self) -> str:
        steps, cells = self._steps, self._cells
        record = self._griddap.read(self._names, steps[-12:])
        assert record is not None  # it lists those steps
        self.check_sample(record[self.archive.chain.target])
        return (
            f"{self._griddap.id} with {', '.join(self._names)} in {cells:,} cells, "
            f"{steps[0]:%Y-%m-%d} to {steps[-1]:%Y-%m-%d}"
        )

    def offered(self) -> Iterator[pd.DataFrame]:
        names, step = self._names, self.feed.step
        start = pd.Timestamp(self.feed.settings.start or self._dataset.start)
        steps = self._steps.intersection(self.period[self.period >= step.shift(start)])
        recent = steps > step.shift(self._steps[-1], -REVISED_STEPS[step])
        version = np.where(recent, "recent", "settled")
        yield listing(steps, names, self._griddap.id, version, recent, recent)

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        steps, values = steps_in(wanted), self._cells * len(self._names)
        if len(steps) > self.feed.step.per_year:
            announce(
                f"{len(steps):,} {self.feed.step}s", 8 * values * len(steps), values * len(steps)
            )
        entries = wanted.drop_duplicates("time").set_index("time")
        # A request is for a range, so steps that lie apart are asked for apart.
        places = self._steps.get_indexer(steps)
        for spell in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1):
            for part in batched(spell, min(REQUEST_STEPS, REQUEST_VALUES // values)):
                record = self._griddap.read(self._names, self._steps[np.array(part)])
                if record is None or not record.sizes["time"]:
                    continue
                origin = entries.loc[record.indexes["time"], ["source", "version", "provisional"]]
                fields = on_archive(record, self.held, self.feed.step).values()
                yield Batch([Fields.of(x, *(origin[c] for c in origin)) for x in fields])

    @property
    def _dataset(self) -> Dataset:
        assert self.feed.settings.dataset is not None
        return Dataset.named(self.feed.settings.dataset)

    @cached_property
    def _griddap(self) -> Griddap:
        return Griddap(Web(), self._dataset.url, self.box, self.feed.step)

    @property
    def _steps(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self._griddap.stamps.index.unique())

    @cached_property
    def _cells(self) -> int:
        rows, columns = self._griddap.cells
        require_size(cells := len(rows) * sum(map(len, columns)), self.feed.step)
        return cells

    @cached_property
    def _names(self) -> dict[str, str]:
        """Match our variables to the data set's. The target and those named must be there."""
        held, named, names = self._griddap.variables, self.feed.settings.variables, {}
        for ours in self.feed.variables:
            choices = self.feed.spellings(ours)
            if theirs := next((name for name in choices if name in held), None):
                names[ours] = theirs
            elif ours in named or ours == self.feed.target:
                raise ConfigError(
                    f"{self._griddap.id} has no {choices[0]}. Choose from {', '.join(held)}, as "
                    f'variables = {{ {ours} = "..." }} under [{self.feed.settings.TABLE}].'
                )
        return names
