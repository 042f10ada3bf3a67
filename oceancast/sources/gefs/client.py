"""Open one of dynamical.org's GEFS stores, and read daily means from it for a box."""

import math
import warnings
from dataclasses import dataclass
from urllib.parse import urljoin

import httpx
import icechunk
import numpy as np
import pandas as pd
import xarray as xr
from zarr.errors import ZarrUserWarning

from oceancast.arrays import Indices
from oceancast.errors import SourceError
from oceancast.positions import Box, width_of
from oceancast.sources.calls import DOWNLOAD_SECONDS, QUERY_SECONDS, patiently
from oceancast.steps import times_of

ANALYSIS, FORECASTS = "noaa-gefs-analysis", "noaa-gefs-forecast-35-day"
NAMES = {
    "t2m": "temperature_2m",
    "u10": "wind_u_10m",
    "v10": "wind_v_10m",
    "tcc": "total_cloud_cover_atmosphere",
    "shortwave": "downward_short_wave_radiation_flux_surface",
}
AVERAGED = ("tcc", "shortwave")  # at 00, 06, 12 and 18 UTC, these are means of the last six hours
SPACING = 0.25  # degrees
MOST_A_SIDE = 16  # a larger box is stored as the means of blocks, which is how the models read it
DAY, SIX_HOURS = pd.Timedelta(days=1), pd.Timedelta(hours=6)


@dataclass(frozen=True)
class Client:
    data: xr.Dataset  # the whole store, unread
    rows: Indices  # of the box, south to north
    columns: Indices  # west to east

    @classmethod
    def open(cls, catalogue: str, collection: str, box: Box) -> "Client":
        """Ask the catalogue where the store is. Its keepers ask that this be done on every run."""

        def connect() -> xr.Dataset:
            href = _address(catalogue, collection)
            storage = icechunk.http_storage(href)
            session = icechunk.Repository.open(storage).readonly_session("main")
            with warnings.catch_warnings(action="ignore", category=ZarrUserWarning):
                found: xr.Dataset = xr.open_zarr(
                    session.store, chunks=None, consolidated=False, decode_timedelta=True
                )
            return found

        data = patiently(f"Opening {collection}", connect, QUERY_SECONDS)
        if absent := sorted(set(NAMES.values()) - set(map(str, data))):
            raise SourceError(f"{collection} no longer holds {absent[0]}. Upgrade oceancast.")
        west, south, _, north = box
        lat, lon = data["latitude"].to_numpy(), data["longitude"].to_numpy()
        rows = np.flatnonzero((south - SPACING < lat) & (lat < north + SPACING))
        eastward = (lon - west + SPACING) % 360
        columns = np.flatnonzero((eastward > 0) & (eastward < width_of(box) + 2 * SPACING))
        return cls(data, rows[lat[rows].argsort()], columns[eastward[columns].argsort()])

    @property
    def places(self) -> int:
        return math.prod(-(-len(axis) // self._block) for axis in (self.rows, self.columns))

    def download_bytes(self, names: list[str], **steps: int) -> int:
        """Estimate what so many steps along these dimensions cost. Chunks come whole, at about half
        their size in memory.
        """
        total = 0
        for name in names:
            field = self.data[NAMES[name]]
            chunks = dict(zip(field.dims, field.encoding["chunks"], strict=True))
            across = (("latitude", self.rows), ("longitude", self.columns))
            counts = [len(np.unique(at // chunks[dim])) for dim, at in across]
            counts += [-(-count // chunks[dim]) for dim, count in steps.items()]
            total += math.prod(counts) * math.prod(chunks.values()) * 4 // 2
        return total

    def whole_days(self) -> pd.DatetimeIndex:
        """Return the days that the analysis spans from midnight to midnight."""
        times = self.data.indexes["time"]
        return pd.date_range(times[0].ceil("D"), times[-1].floor("D") - DAY, unit="ns")

    def analysis(self, names: list[str], days: pd.DatetimeIndex) -> xr.Dataset:
        """Return daily means over (time, lat, lon), with NaN for a day that lacks any hour."""
        part = self._read(names, time=slice(days[0], days[-1] + DAY))
        means = _daily_means(part.assign_coords(time=times_of(part) - days[0]), "time")
        return means.assign_coords(time=days[0] + means.indexes["time"]).reindex(time=days)

    def run(self, names: list[str], init_time: pd.Timestamp, days: int) -> xr.Dataset:
        """Return a run's daily means over (init_time, lead, member, lat, lon)."""
        part = self._read(names, init_time=[init_time], lead_time=slice(None, days * DAY))
        means = _daily_means(part, "lead_time").isel(lead_time=slice(days))
        means = means.rename(lead_time="lead", ensemble_member="member")
        return means.assign_coords(lead=np.arange(means.sizes["lead"]))

    @property
    def _block(self) -> int:
        return -(-max(len(self.rows), len(self.columns)) // MOST_A_SIDE)

    def _read(self, names: list[str], **steps: object) -> xr.Dataset:
        """Read the box alone, in two parts if it crosses the dateline."""
        data = self.data[[NAMES[name] for name in names]].reset_coords(drop=True).sel(steps)
        data = data.isel(latitude=slice(self.rows.min(), self.rows.max() + 1))
        sides = np.split(self.columns, np.flatnonzero(np.diff(self.columns) != 1) + 1)

        def load() -> xr.Dataset:
            parts = [data.isel(longitude=slice(at[0], at[-1] + 1)).compute() for at in sides]
            return xr.concat(parts, "longitude")

        box = patiently("Reading GEFS", load, DOWNLOAD_SECONDS).sortby("latitude")
        box = box.rename({NAMES[n]: n for n in names} | {"latitude": "lat", "longitude": "lon"})
        box = box.assign_coords(lon=np.unwrap(box["lon"].to_numpy(), period=360)).drop_attrs()
        if "tcc" in box:
            box["tcc"] = box["tcc"] / 100
        if "u10" in box and "v10" in box:  # before averaging, or a turning gale would pass for calm
            box["wind_speed"] = np.hypot(box["u10"], box["v10"])
        if self._block == 1:
            return box
        blocks = box.coarsen(lat=self._block, lon=self._block, boundary="pad")
        return blocks.mean()


def _daily_means(part: xr.Dataset, dim: str) -> xr.Dataset:
    """Average over days along an axis of time since a midnight."""
    since, means = pd.TimedeltaIndex(part.indexes[dim]), {}
    for name, values in part.items():
        days = (since - SIX_HOURS if name in AVERAGED else since).floor("D")
        used = days >= pd.Timedelta(0)
        if name in AVERAGED:
            used &= since % SIX_HOURS == pd.Timedelta(0)
        hours = values.isel({dim: used}).assign_coords({dim: days[used]})
        means[name] = hours.groupby(dim).mean(skipna=False)
    return xr.Dataset(dict(zip(means, xr.align(*means.values(), join="inner"), strict=True)))


def _address(catalogue: str, collection: str) -> str:
    with httpx.Client(follow_redirects=True, timeout=QUERY_SECONDS) as http:
        links = http.get(catalogue).raise_for_status().json()["links"]
        children = [urljoin(catalogue, link["href"]) for link in links if link["rel"] == "child"]
        child = next((url for url in children if f"/{collection}/" in url), None)
        if child is None:
            raise SourceError(f"{catalogue} no longer lists {collection}. Upgrade oceancast.")
        return str(http.get(child).raise_for_status().json()["assets"]["icechunk-https"]["href"])
