"""NOAA's servers for the stand-in of `providers`: OISST in its two layouts, and ERDDAP."""

import asyncio
import re
from dataclasses import dataclass, field
from unittest.mock import patch
from urllib.parse import parse_qsl, urlsplit

import httpx
import numpy as np
import pandas as pd
import xarray as xr

from support.providers import OISST_HOSTS, PSL_HOST, Reply

GLOBE = {"lat": np.arange(-89.875, 90, 0.25), "lon": np.arange(0.125, 360, 0.25)}
PRELIMINARY_DAYS, PRELIMINARY_ERROR = 15, 0.08


@dataclass
class Oisst:
    """Serves `sst` as it stood on a day. The newest two weeks are preliminary, and run warm."""

    sst: xr.DataArray
    today: object
    subset_holes: list = field(default_factory=list)

    def serve(self, world):
        world.servers |= {PSL_HOST: self.subset, **dict.fromkeys(OISST_HOSTS, self.daily_file)}
        return self

    def published(self, first, last):
        days = self.sst.sel(
            time=slice(first, min(last, pd.Timestamp(self.today) - pd.Timedelta(days=1)))
        )
        age = (pd.Timestamp(self.today) - days.indexes["time"]).days
        is_early = xr.DataArray(age < PRELIMINARY_DAYS, dims="time")
        return days + PRELIMINARY_ERROR * is_early, is_early

    def subset(self, url):
        """As THREDDS does, it takes every cell that the box touches, and not across 0°."""
        asked = dict(parse_qsl(urlsplit(url).query))
        west, east, south, north = (float(asked[k]) for k in ("west", "east", "south", "north"))
        first, last = (pd.Timestamp(asked[k]).tz_localize(None) for k in ("time_start", "time_end"))
        year = int(re.search(r"mean\.(\d+)\.nc", url)[1])
        sst = self.published(first, last)[0].drop_sel(time=self.subset_holes, errors="ignore")
        if not 0 <= west < east <= 360 or {first.year, last.year} != {year}:
            return Reply(b"Invalid subset", 400)
        if not sst.size:
            return Reply(b"Not found", 404)
        sst = sst.sel(
            lon=slice(west - 0.125, east + 0.125), lat=slice(south - 0.125, north + 0.125)
        )
        encoding = {
            "sst": {"dtype": "f4", "_FillValue": -9.96921e36},
            "time": {"units": "days since 1800-01-01", "dtype": "f8"},
        }
        record = sst.assign_attrs(units="degC").to_dataset(name="sst")
        return Reply(bytes(record.to_netcdf(format="NETCDF3_CLASSIC", encoding=encoding)))

    def daily_file(self, url):
        day = pd.Timestamp(re.search(r"v02r01\.(\d{8})", url)[1])
        sst, is_early = self.published(day, day)
        if not sst.size or bool(is_early) != ("_preliminary" in url) or f"/{day:%Y%m}/" not in url:
            return Reply(b"<Error><Code>NoSuchKey</Code></Error>", 404)
        sst = sst.reindex(GLOBE).assign_coords(time=[day + pd.Timedelta(hours=12)])
        record = sst.expand_dims(zlev=[0.0], axis=1).assign_attrs(units="Celsius")
        encoding = {
            "sst": {
                "dtype": "i2",
                "scale_factor": 0.01,
                "_FillValue": -999,
                "zlib": True,
                "complevel": 1,
            },
            "time": {"units": "days since 1978-01-01 12:00:00", "dtype": "f4"},
        }
        return Reply(bytes(record.to_dataset(name="sst").to_netcdf(encoding=encoding)))


def serve_erddap(world, url, dataset):
    """Put a data set at a griddap address, behind xpublish's copy of ERDDAP's protocol."""
    import xpublish
    from xpublish_erddap import ErddapPlugin, formats

    rest = xpublish.Rest({"served": dataset.drop_encoding()}, plugins={"erddap": ErddapPlugin()})
    name = url.rpartition("/")[2]

    async def answer(asked):
        # It replies with a view of a buffer, which cannot be collected while the view lives.
        write = formats.to_netcdf_bytes
        with patch.object(formats, "to_netcdf_bytes", lambda *given: bytes(write(*given))):
            async with httpx.AsyncClient(transport=httpx.ASGITransport(rest.app)) as server:
                reply = await server.get(asked.replace(name, "served"))
        return Reply(reply.content, reply.status_code)

    world.servers[urlsplit(url).hostname] = lambda asked: asyncio.run(answer(asked))
