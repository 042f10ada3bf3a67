"""History by the year, and then the newest weeks and any holes by the day."""

import logging
from collections.abc import Iterator
from functools import cached_property

import pandas as pd
import xarray as xr

from oceancast import progress
from oceancast.errors import SourceError
from oceancast.sources.backfill import batched
from oceancast.sources.base import Source, listing, steps_in
from oceancast.sources.oisst.client import Servers
from oceancast.sources.places import count_cells, on_archive
from oceancast.sources.web import UnusableError
from oceancast.steps import Step
from oceancast.storage.archive.writing import Batch, Fields

log = logging.getLogger(__name__)

SOURCE, FINAL, PRELIMINARY = "oisst", "2.1", "2.1 preliminary"
FIRST_DAY = pd.Timestamp("1981-09-01")
CELLS_A_DEGREE = 4
PRELIMINARY_DAYS = 21  # the final file comes after two weeks, and only its name says so
FEWEST_SUBSET_DAYS = 5  # of a year; fewer come from their daily files
MOST_DAILY_FILES = 60  # in one run, the newest; each is 1.5 MB
BATCH_YEARS, BATCH_VALUES = 6, 50_000_000  # a stop loses the batch that is being read

Found = tuple[xr.Dataset, bool]  # some days, and whether they are preliminary


class Oisst(Source):
    def check(self) -> str:
        count_cells(self.box, CELLS_A_DEGREE, Step.DAY)
        settled = self._settled[-3:]
        settled = settled[settled.year == settled.year.max()]
        history = self._servers.subset(settled) if len(settled) else None
        days = pd.date_range(end=self.today, periods=PRELIMINARY_DAYS)[-2::-1]
        newest = next(filter(None, map(self._servers.day, days)), None)
        if newest is None or (len(settled) and history is None):
            raise SourceError("NOAA's servers answer, but do not have the latest weeks.")
        cells = self.check_sample(newest[0]["thetao"])
        return f"{cells:,} sea cells, to {newest[0].indexes['time'][0]:%Y-%m-%d}"

    def offered(self) -> Iterator[pd.DataFrame]:
        yield listing(self._settled, ["thetao"], SOURCE, FINAL).assign(daily=False)
        days = self.period[self.period >= FIRST_DAY]
        yield listing(days, ["thetao"], SOURCE, FINAL).assign(daily=True)

    def fetch(self, wanted: pd.DataFrame) -> Iterator[Batch]:
        days, cells = steps_in(wanted), count_cells(self.box, CELLS_A_DEGREE, Step.DAY)
        if wanted["daily"].any():
            yield from self._gathered(self._days(days[-MOST_DAILY_FILES:], batch := Batch()), batch)
            return
        years = [days[days.year == year] for year in days.year.unique()]
        years = [year for year in years if len(year) >= FEWEST_SUBSET_DAYS]
        if len(years) > 1:
            log.info(
                "Backfill of %d years, one at a time. If it is stopped, it resumes.", len(years)
            )
        for some in batched(years, min(BATCH_YEARS, BATCH_VALUES // (366 * cells))):
            yield from self._gathered(self._years(some, years[-1][0].year), Batch())

    @cached_property
    def _servers(self) -> Servers:
        return Servers(self.box)

    @property
    def _settled(self) -> pd.DatetimeIndex:
        last = Step.DAY.shift(self.today, -PRELIMINARY_DAYS - 1)
        return self.period[(self.period >= FIRST_DAY) & (self.period <= last)]

    def _years(self, years: list[pd.DatetimeIndex], last: int) -> Iterator[Found]:
        for days in years:
            log.info("Reading OISST of %d (up to %d)", days[0].year, last)
            if (record := self._servers.subset(days)) is not None:
                yield record, False

    def _days(self, days: pd.DatetimeIndex, batch: Batch) -> Iterator[Found]:
        log.info("Reading OISST's daily files for %d day(s)", len(days))
        for done, day in enumerate(days, 1):
            try:
                yield from filter(None, [self._servers.day(day)])
            except UnusableError as error:
                batch.unreadable.append((day, "thetao", SOURCE, str(error)))
            progress.report("Daily files", done, len(days))

    def _gathered(self, replies: Iterator[Found], batch: Batch) -> Iterator[Batch]:
        """Yield the replies as one batch, and then raise any outage that cut them short."""
        records, early, outage = [], [], None
        try:
            for record, is_preliminary in replies:
                records.append(record)
                early += [is_preliminary] * record.sizes["time"]
        except SourceError as error:
            outage = error
        if records:
            whole = on_archive(xr.concat(records, "time", join="exact"), self.held, Step.DAY)
            versions = [PRELIMINARY if is_early else FINAL for is_early in early]
            batch.fields.append(Fields.of(whole["thetao"], SOURCE, versions, early))
        yield batch
        if outage:
            raise outage
