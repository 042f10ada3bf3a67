"""Daily physics: the multi-year product as far as it goes, then the analyses up to yesterday."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.config.region import Box
from oceancast.errors import CredentialsError, SourceError
from oceancast.readers.space import space_of
from oceancast.sources import copernicus_client as client
from oceancast.sources.backfill import announce
from oceancast.sources.copernicus_client import Dataset
from oceancast.sources.offsets import Terms, fit_offset, remove_offset, stored_offset
from oceancast.sources.places import archive_space, on_space, require_size
from oceancast.steps import Step, times_of
from oceancast.storage.archive import Archive
from oceancast.storage.archive.contents import ORIGIN, PROVIDER_LEADS, Contents
from oceancast.storage.archive.reading import REVISED_DAYS
from oceancast.storage.archive.writing import Batch, Fields

log = logging.getLogger(__name__)

CELLS_A_DEGREE = 12
BATCH_VALUES, MOST_BATCH_DAYS = 50_000_000, 1830
OVERLAP_DAYS, FEWEST_OVERLAP_DAYS = 730, 14


def batches(archive: Archive, today: date, as_of: date | None) -> Iterator[Batch]:
    client.credentials()
    chain, section = archive.chain, archive.region.section(archive.chain)
    names = archive.region.variables(chain)
    yesterday = Step.DAY.shift(today, -1)
    period = Step.DAY.calendar(
        section.start or ORIGIN, min(yesterday, pd.Timestamp(as_of or today))
    )
    history = client.describe(client.MULTI_YEAR, {name: name for name in names})
    plan = _Plan(archive, history, period, yesterday)
    yield from plan.multi_year()
    yield plan.analyses()


@dataclass(frozen=True)
class _Plan:
    archive: Archive
    history: Dataset
    period: pd.DatetimeIndex
    yesterday: pd.Timestamp

    def multi_year(self) -> Iterator[Batch]:
        history, box = self.history, self.box
        days = self.lacking(history, history.version, self.period.intersection(history.days))
        cells = (((box[2] - box[0]) % 360) * CELLS_A_DEGREE + 1) * (
            (box[3] - box[1]) * CELLS_A_DEGREE + 1
        )
        require_size(int(cells), Step.DAY)
        values = cells * len(history.names)
        if len(days) > 365:
            # The service sends whole chunks, which cover more than a small box.
            announce(f"{len(days):,} days", 2 * 4 * values * len(days), values * len(days))
        size = int(np.clip(BATCH_VALUES // values, 1, MOST_BATCH_DAYS))
        while len(days):
            span = days[days < days[0] + pd.Timedelta(days=size)]
            days = days[len(span) :]
            record = self.fetch(history, span)
            found = (Fields.of(x, history.id, history.version, False) for x in record.values())
            yield Batch([fields for fields in found if len(fields.times)])

    def analyses(self) -> Batch:
        """One commit holds them all. A predictor's dataset may fail; the target's may not."""
        batch = Batch()
        if self.period[-1] <= self.history.days[-1]:
            return batch
        for dataset_id, offered in client.ANALYSES.items():
            names = {ours: theirs for ours, theirs in offered.items() if ours in self.history.names}
            try:
                if names:
                    self.add_analysis(batch, client.describe(dataset_id, names))
            except SourceError as error:
                if self.archive.chain.target in names or isinstance(error, CredentialsError):
                    raise
                log.warning("Going on without new %s. %s", ", ".join(names), error)
        return batch

    def add_analysis(self, batch: Batch, dataset: Dataset) -> None:
        target, version = self.archive.chain.target, f"{dataset.version}-{self.history.version}"
        covered = self.period.intersection(dataset.days)
        covered = covered[covered > self.history.days[-1]]
        if covered.empty:
            return
        recent = covered[covered > self.yesterday - pd.Timedelta(days=REVISED_DAYS)]
        days = self.lacking(dataset, version, covered).union(recent)
        if target in dataset.names and covered[-1] == self.yesterday:
            days = days.union(dataset.days[dataset.days > self.yesterday][:PROVIDER_LEADS])
        if days.empty:
            return
        record = self.fetch(dataset, days)
        for name, terms in self.offsets(batch, dataset, version).items():
            field = remove_offset(record[name], terms)
            future = times_of(field) > self.yesterday
            if not future.all():
                batch.fields.append(Fields.of(field[~future], dataset.id, version, True))
            if future.any():
                leads = (times_of(field)[future] - self.yesterday).days
                forecast = field[future].assign_coords(time=leads).rename(time="lead")
                batch.provider = forecast.expand_dims(time=[self.yesterday])

    def offsets(self, batch: Batch, dataset: Dataset, version: str) -> dict[str, Terms]:
        """Measure each offset once for a pair of versions, so that past days never shift."""
        held = self.held
        stored = {name: stored_offset(held, f"{name}-{version}") for name in dataset.names}
        terms = {name: found for name, found in stored.items() if found is not None}
        if len(terms) == len(stored):
            return terms
        overlap = self.history.days.intersection(dataset.days)[-OVERLAP_DAYS:]
        same_names = replace(self.history, names={name: name for name in dataset.names})
        if len(overlap) < FEWEST_OVERLAP_DAYS:
            raise SourceError(
                f"{dataset.id} overlaps the multi-year product by {len(overlap)} days, too few to "
                "measure their offset. A step between them would raise false heatwaves."
            )
        reference, other = self.fetch(same_names, overlap), self.fetch(dataset, overlap)
        for name in stored.keys() - terms.keys():
            shared = (reference[name] + other[name]).notnull().any(["lat", "lon"]).sum()
            if shared < FEWEST_OVERLAP_DAYS:
                raise SourceError(f"{dataset.id} came back empty where it overlaps the multi-year.")
            terms[name] = fit_offset(reference[name], other[name])
            batch.offsets[f"{name}-{version}"] = terms[name]
        return terms

    def lacking(self, dataset: Dataset, version: str, days: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """Return the days for which any variable is absent, or of another product or version."""
        held = self.held
        if held is None:
            return days
        versions = held.ledger("version")[list(dataset.names)].reindex(days)
        return days[versions.ne(version).any(axis=1).to_numpy()]

    def fetch(self, dataset: Dataset, days: pd.DatetimeIndex) -> xr.Dataset:
        record = client.fetch(dataset, days, self.box)
        places = archive_space(space_of(record), self.held, Step.DAY)
        return xr.Dataset({name: on_space(field, places) for name, field in record.items()})

    @property
    def box(self) -> Box:
        assert self.archive.region.bbox is not None
        return self.archive.region.bbox

    @property
    def held(self) -> Contents | None:
        return self.archive.newest()
