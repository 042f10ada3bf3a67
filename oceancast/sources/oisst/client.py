"""The servers that hold OISST: subsets of whole years, and a global file for each day."""

import logging
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.errors import SourceError
from oceancast.positions import Box
from oceancast.sources.erddap.client import Griddap
from oceancast.sources.web import UnusableError, Web, cells_in
from oceancast.steps import Step, times_of

log = logging.getLogger(__name__)

SUBSETS = "https://psl.noaa.gov/thredds/ncss/grid/Datasets/noaa.oisst.v2.highres"
SUBSETS_MIRROR = "https://coastwatch.pfeg.noaa.gov/erddap/griddap/ncdcOisst21Agg"
DAILY_FILES = (
    "https://noaa-cdr-sea-surface-temp-optimum-interpolation-pds.s3.amazonaws.com/data/v2.1/avhrr",
    "https://www.ncei.noaa.gov/data/sea-surface-temperature-optimum-interpolation/v2.1/access/avhrr",
)
LATITUDES, LONGITUDES = np.arange(-89.875, 90, 0.25), np.arange(0.125, 360, 0.25)
NAMES = {"thetao": "sst"}


class Servers:
    """Each has a mirror, and one that has failed is left alone for the rest of the run."""

    def __init__(self, box: Box) -> None:
        self.web, self.box = Web(), box
        self._mirror = Griddap(self.web, SUBSETS_MIRROR, box, Step.DAY)
        self._down: dict[str, str] = {}  # why, by server

    def subset(self, days: pd.DatetimeIndex) -> xr.Dataset | None:
        """Return what there is of these days, which lie in one year."""
        if SUBSETS not in self._down:
            try:
                if record := self.web.record(self._subset_urls(days), NAMES, self.box, Step.DAY):
                    return _only(record, days)
            except SourceError as error:
                log.warning("%s Trying its mirror.", error)
                self._down[SUBSETS] = str(error)
        try:
            return self._mirror.read(NAMES, days)
        except SourceError:
            cause = self._down.get(SUBSETS, "PSL does not have it. The next run tries again.")
            raise SourceError(
                f"Neither NOAA PSL nor its mirror gives OISST of {days[0].year}. {cause}"
            ) from None

    def day(self, day: pd.Timestamp) -> tuple[xr.Dataset, bool] | None:
        """Return a day and whether it is preliminary, or None if it is not published."""
        fault = None
        for server in (server for server in DAILY_FILES if server not in self._down):
            try:
                for suffix in ("", "_preliminary"):
                    url = f"{server}/{day:%Y%m}/oisst-avhrr-v02r01.{day:%Y%m%d}{suffix}.nc"
                    record = self.web.record([url], NAMES, self.box, Step.DAY, pause=False)
                    if (found := _only(record, pd.DatetimeIndex([day]))) is not None:
                        return found, bool(suffix)
            except UnusableError as error:
                fault = error
            except SourceError as error:
                self._down[server] = str(error)
                if self._down.keys() >= set(DAILY_FILES):
                    raise
                log.warning("%s Going on with its mirror.", error)
        if fault:
            raise fault
        return None

    def _subset_urls(self, days: pd.DatetimeIndex) -> list[str]:
        rows, parts = cells_in(self.box, LATITUDES, LONGITUDES)
        queries = (
            {
                "var": "sst",
                "north": LATITUDES[rows[-1]] + 0.01,
                "south": LATITUDES[rows[0]] - 0.01,
                "west": LONGITUDES[columns[0]] - 0.01,
                "east": LONGITUDES[columns[-1]] + 0.01,
                "horizStride": 1,
                "time_start": f"{days[0]:%Y-%m-%d}T00:00:00Z",
                "time_end": f"{days[-1]:%Y-%m-%d}T00:00:00Z",
                "accept": "netcdf",
            }
            for columns in parts
        )
        return [f"{SUBSETS}/sst.day.mean.{days[0].year}.nc?{urlencode(q)}" for q in queries]


def _only(record: xr.Dataset | None, days: pd.DatetimeIndex) -> xr.Dataset | None:
    """Keep the days that were asked for, since a server may send others in their place."""
    if record is None or not (is_wanted := times_of(record).isin(days)).any():
        return None
    return record.isel(time=is_wanted)
