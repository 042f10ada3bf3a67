"""Each month from the first configured sensor that has it."""

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.config.sources import ColourSource
from oceancast.errors import CredentialsError, InputError, SourceError
from oceancast.readers.inputs import missing_variable
from oceancast.readers.source_file import SourceFile
from oceancast.sources.backfill import announce, batched
from oceancast.sources.base import Source, steps_in
from oceancast.sources.calls import unless_a_predictor_fails
from oceancast.sources.earthdata import client
from oceancast.sources.earthdata.client import Granule
from oceancast.sources.offsets import Terms, fit_offset, remove_offset, stored_offset
from oceancast.sources.places import archive_space, count_cells, on_space
from oceancast.steps import Step
from oceancast.storage.archive import Archive
from oceancast.storage.archive.writing import Batch, Fields

log = logging.getLogger(__name__)

CELLS_A_DEGREE = 24
FILE_BYTES = 50e6  # roughly
OVERLAP_MONTHS, FEWEST_OVERLAP_MONTHS = 24, 3
BATCH_MONTHS = 6
FAILURES_IN_A_ROW = 3  # after which their host is tried with its newest file

Months = dict[pd.Timestamp, Granule]


class Earthdata(Source):
    def __init__(self, archive: Archive, today: date, as_of: date | None = None) -> None:
        super().__init__(archive, today, as_of)
        self._cells = count_cells(self.box, CELLS_A_DEGREE, Step.MONTH)
        self._failures: Counter[str] = Counter()  # in a row, by host
        self._down: set[str] = set()
        self._places: xr.Dataset | None = None
        self._offsets: dict[str, Terms] = {}

    def check(self) -> str:
        for name, granule in self._newest_by_host.values():
            self._cut(granule, [name])
        sensors = self._catalogue[self.archive.chain.target].items()
        return ", ".join(f"{name} to {max(months):%Y-%m}" for name, months in sensors if months)

    def offered(self) -> Iterator[pd.DataFrame]:
        """List each month's best file.

        A month that the archive has from a better sensor is left out.
        """
        held, period, rows = self.held, self.period, []
        sources = held.ledger("source") if held else pd.DataFrame()
        for name, by_sensor in self._catalogue.items():
            order = list(by_sensor)
            best = {month: g for sensor in order[::-1] for month, g in by_sensor[sensor].items()}
            for month, granule in best.items():
                better = order[: order.index(granule.sensor)]
                if month in period and not (
                    month in sources.index and sources.loc[month, name] in better
                ):
                    rows.append((month, name, *granule.origin, False, granule))
        columns = ["time", "variable", "source", "version", "provisional", "revised", "granule"]
        yield pd.DataFrame(rows, columns=columns).sort_values("time")

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        months, files = steps_in(wanted), wanted["granule"].nunique()
        if len(months) > 12:
            announce(f"{files:,} global files", files * FILE_BYTES, len(wanted) * self._cells)
        for span in batched(months, BATCH_MONTHS):
            yield self._batch(wanted[wanted["time"].isin(span)])
        for host in sorted(self._down):
            names = set(wanted["variable"][[granule.host == host for granule in wanted["granule"]]])
            fault = f"{host} gives no files now. The next run tries again."
            if self.feed.target in names:
                raise SourceError(fault)
            log.warning("Going on without new %s. %s", ", ".join(sorted(names)), fault)

    @cached_property
    def _catalogue(self) -> dict[str, dict[str, Months]]:
        """The files of each variable, by the sensors that measure it."""
        settings, target, catalogue = self.feed.settings, self.archive.chain.target, {}
        assert isinstance(settings, ColourSource)
        client.log_in()
        for name in self.feed.variables:
            with unless_a_predictor_fails([name], target):
                catalogue[name] = {
                    sensor: client.search(sensor, collection)
                    for sensor in settings.sensors
                    if (collection := settings.collections_of(sensor).get(name))
                }
        if not any(catalogue[target].values()):
            raise SourceError(f"NASA lists no monthly {target}. Check the sensors' collections.")
        return catalogue

    @property
    def _newest_by_host(self) -> dict[str, tuple[str, Granule]]:
        files = [
            (name, granule)
            for name, by_sensor in self._catalogue.items()
            for months in by_sensor.values()
            for granule in months.values()
        ]
        return {g.host: (name, g) for name, g in sorted(files, key=lambda file: file[1].month)}

    def _batch(self, wanted: pd.DataFrame) -> Batch:
        batch = Batch()
        found: dict[str, list[tuple[xr.DataArray, Granule]]] = {}
        for granule in wanted["granule"].unique():
            if granule.host in self._down:
                continue
            names = list(wanted["variable"][wanted["granule"] == granule])  # PACE's hold several
            try:
                images = [self._adjusted(batch, x, granule) for x in self._cut(granule, names)]
            except CredentialsError:
                raise
            except (InputError, SourceError) as error:
                fault = str(error).rpartition(".nc: ")[2]
                batch.unreadable += [(granule.month, n, granule.sensor, fault) for n in names]
                self._judge_host(granule.host)
                continue
            for name, image in zip(names, images, strict=True):
                found.setdefault(name, []).append((image, granule))
        for pairs in found.values():
            values = xr.concat([image for image, _ in pairs], "time")
            origins = zip(*(granule.origin for _, granule in pairs), strict=True)
            batch.fields.append(Fields.of(values, *map(list, origins)))
        return batch

    def _judge_host(self, host: str) -> None:
        """Tell an outage from some old files that always fail."""
        if self._failures[host] >= FAILURES_IN_A_ROW:
            try:
                with client.downloaded(self._newest_by_host[host][1]):
                    self._failures[host] = 0
            except SourceError:
                self._down.add(host)

    def _cut(self, granule: Granule, names: list[str]) -> list[xr.DataArray]:
        self._failures[granule.host] += 1
        with client.downloaded(granule) as path:
            self._failures[granule.host] = 0
            file = SourceFile(path, self.box)
            if absent := [name for name in names if not file.find(name)]:
                raise missing_variable(absent[0], [file])
            record = file.read({name: name for name in names}, np.arange(1))
        if self._places is None:
            self._places = archive_space(file.space, self.held, Step.MONTH)
        record = record.assign_coords(time=pd.DatetimeIndex([granule.month]).as_unit("ns"))
        return [on_space(record[name], self._places) for name in names]

    def _adjusted(self, batch: Batch, image: xr.DataArray, granule: Granule) -> xr.DataArray:
        name = str(image.name)
        reference = next(months for months in self._catalogue[name].values() if months)
        own, key = self._catalogue[name][granule.sensor], f"{name}-{granule.sensor}"
        if own is reference:
            return image
        if key not in self._offsets:
            terms = stored_offset(self.held, key)
            if terms is None:
                terms = batch.offsets[key] = self._measure(name, reference, own)
            self._offsets[key] = terms
        return remove_offset(image, self._offsets[key])

    def _measure(self, name: str, reference: Months, other: Months) -> Terms:
        overlap = sorted(reference.keys() & other.keys())[-OVERLAP_MONTHS:]
        if len(overlap) < FEWEST_OVERLAP_MONTHS:
            raise InputError("its sensor overlaps the first too little to measure their offset")
        log.info("Measuring the sensors' offset in %s over %d months", name, len(overlap))
        first, second = (
            xr.concat([self._cut(months[month], [name])[0] for month in overlap], "time")
            for months in (reference, other)
        )
        return fit_offset(first, second)
