"""The multi-year product as far as it goes, and the analyses for every other day."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import pandas as pd
import xarray as xr

from oceancast.errors import SourceError
from oceancast.sources.backfill import announce, batched
from oceancast.sources.base import Source, listing, steps_in
from oceancast.sources.calls import unless_a_predictor_fails
from oceancast.sources.copernicus import client
from oceancast.sources.copernicus.client import Dataset
from oceancast.sources.offsets import Terms, fit_offset, remove_offset, stored_offset
from oceancast.sources.places import count_cells, on_archive
from oceancast.steps import Step, times_of
from oceancast.storage.archive.reading import REVISED_DAYS
from oceancast.storage.archive.writing import Batch, Fields

CELLS_A_DEGREE = 12
BATCH_VALUES = 50_000_000
OVERLAP_DAYS, FEWEST_OVERLAP_DAYS = 730, 14
FORECAST_DAYS = 10


class Copernicus(Source):
    def check(self) -> str:
        count_cells(self.box, CELLS_A_DEGREE, Step.DAY)
        # The first day, since the last ones are sometimes listed before they are filled.
        self.check_sample(self._read(self._history, self._history.days[:1])["thetao"])
        analyses = [client.describe(*entry) for entry in self._analysis_names.items()]
        for dataset in analyses:
            self._overlap(dataset)
            self._read(dataset, dataset.days[-1:])
        return (
            f"multi-year to {self._history.days[-1]:%Y-%m-%d}, analysis-forecast to "
            f"{min(dataset.days[-1] for dataset in analyses):%Y-%m-%d}"
        )

    def offered(self) -> Iterator[pd.DataFrame]:
        history = self._history
        days = self.period.intersection(history.days)
        yield listing(days, history.names, history.id, history.version)
        yield pd.concat(map(self._analysed_days, self._analyses.values()))

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        if (wanted["source"] == client.MULTI_YEAR).any():
            yield from self._multi_year(steps_in(wanted))
            return
        batch = Batch()  # one commit holds all of the analyses
        for dataset_id, rows in wanted.groupby("source"):
            dataset = self._analyses[str(dataset_id)]
            with unless_a_predictor_fails(dataset.names, "thetao"):
                self._add_analysis(batch, dataset, steps_in(rows))
        yield batch

    @cached_property
    def _history(self) -> Dataset:
        client.credentials()
        return client.describe(client.MULTI_YEAR, {name: name for name in self.feed.variables})

    @property
    def _analysis_names(self) -> dict[str, dict[str, str]]:
        wanted = {
            dataset_id: {ours: names[ours] for ours in names if ours in self.feed.variables}
            for dataset_id, names in client.ANALYSES.items()
        }
        return {dataset_id: names for dataset_id, names in wanted.items() if names}

    @cached_property
    def _analyses(self) -> dict[str, Dataset]:
        found = {}
        for dataset_id, names in self._analysis_names.items():
            with unless_a_predictor_fails(names, "thetao"):
                found[dataset_id] = client.describe(dataset_id, names)
        return found

    def _version(self, analysis: Dataset) -> str:
        """An analysis is adjusted to the multi-year product, and so depends on its version too."""
        return f"{analysis.version}-{self._history.version}"

    def _analysed_days(self, dataset: Dataset) -> pd.DataFrame:
        days = self.period.intersection(dataset.days[dataset.days <= dataset.last_analysis])
        revised = days > pd.Timestamp(self.today) - pd.Timedelta(days=REVISED_DAYS + 1)
        return listing(days, dataset.names, dataset.id, self._version(dataset), True, revised)

    def _multi_year(self, days: pd.DatetimeIndex) -> Iterator[Batch]:
        """Ask for the service's chunks of time one by one, so that each is downloaded once."""
        history, cells = self._history, count_cells(self.box, CELLS_A_DEGREE, Step.DAY)
        if len(days) > 365:
            values = cells * len(history.names) * len(days)
            # The service sends whole chunks, which cover more than a small box.
            announce(f"{len(days):,} days", 2 * 4 * values, values)
        chunks = (days - history.days[0]).days // history.chunk_days
        for span in (days[chunks == chunk] for chunk in chunks.unique()):
            for names in batched(history.names, BATCH_VALUES // (cells * len(span))):
                record = self._read(replace(history, names={n: n for n in names}), span)
                for steps in batched(range(record.sizes["time"]), BATCH_VALUES // cells):
                    part = record.isel(time=slice(steps[0], steps[-1] + 1)).values()
                    yield Batch([Fields.of(x, history.id, history.version, False) for x in part])

    def _add_analysis(self, batch: Batch, dataset: Dataset, days: pd.DatetimeIndex) -> None:
        """Add some days of an analysis to a batch, less their offset.

        The days after the newest analysis are the provider's forecast from it.
        """
        start, held = dataset.last_analysis, self.held
        is_new_run = days[-1] == start and not (held and start in held.runs.index)
        if "thetao" in dataset.names and is_new_run:
            days = days.union(dataset.days[dataset.days > start][:FORECAST_DAYS])
        record, version = self._read(dataset, days), self._version(dataset)
        for name, terms in self._offsets(batch, dataset, version).items():
            field = remove_offset(record[name], terms)
            future = times_of(field) > start
            if not future.all():
                batch.fields.append(Fields.of(field[~future], dataset.id, version, True))
            if future.any():
                run = field[future].assign_coords(time=(times_of(field)[future] - start).days)
                run = run.rename(time="lead").expand_dims(init_time=[start], member=1)
                batch.forecasts = run.to_dataset()

    def _offsets(self, batch: Batch, dataset: Dataset, version: str) -> dict[str, Terms]:
        """Measure each offset once for a pair of versions, so that past days never shift."""
        stored = {name: stored_offset(self.held, f"{name}-{version}") for name in dataset.names}
        terms = {name: found for name, found in stored.items() if found is not None}
        if len(terms) == len(stored):
            return terms
        same_names = replace(self._history, names={name: name for name in dataset.names})
        reference, other = (self._read(d, self._overlap(dataset)) for d in (same_names, dataset))
        for name in stored.keys() - terms.keys():
            shared = (reference[name] + other[name]).notnull().any(["lat", "lon"]).sum()
            if shared < FEWEST_OVERLAP_DAYS:
                raise SourceError(f"{dataset.id} came back empty where it overlaps the multi-year.")
            terms[name] = fit_offset(reference[name], other[name])
            batch.offsets[f"{name}-{version}"] = terms[name]
        return terms

    def _overlap(self, dataset: Dataset) -> pd.DatetimeIndex:
        overlap = self._history.days.intersection(dataset.days)[-OVERLAP_DAYS:]
        if len(overlap) < FEWEST_OVERLAP_DAYS:
            raise SourceError(
                f"{dataset.id} overlaps the multi-year product by {len(overlap)} days, too few to "
                "measure their offset. A step between them would raise false heatwaves."
            )
        return overlap

    def _read(self, dataset: Dataset, days: pd.DatetimeIndex) -> xr.Dataset:
        return on_archive(client.fetch(dataset, days, self.box), self.held, Step.DAY)
