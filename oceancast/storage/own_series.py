"""The series of the sites that have one of their own: a logger's, or a level's of the source."""

from datetime import date

import pandas as pd
import xarray as xr

from oceancast.storage.archive import Archive, archives
from oceancast.storage.levels import read_levels
from oceancast.storage.runs import Run
from oceancast.variables import PHYSICS


def own_series(run: Run) -> list[xr.DataArray]:
    """Return the loggers' days, and the levels', each over (time, site) with a `depth` by site.

    Loggers may run on past the sea's last day, and a replay sees none after its own. Sites with no
    value since the sea's record began are left out.
    """
    if run.chain is not PHYSICS:
        return []
    found = [
        series.sel(time=slice(run.calendar[0], None)).dropna("site", how="all")
        for series in (_loggers(run), read_levels(run.region, run.issued))
        if series is not None
    ]
    return [series.dropna("time", how="all") for series in found if series.size]


def own_digests(run: Run) -> list[str]:
    """Digest what `own_series` reads."""
    return [
        archive.digest(snapshot, [run.chain.target], run.issued if archive.feed.site else _end(run))
        for archive in archives(run.region, run.chain)
        if (archive.feed.site or archive.role == "loggers") and (snapshot := archive.head())
    ]


def _loggers(run: Run) -> xr.DataArray | None:
    names = pd.Index([site.name for site in run.region.sites if site.logger])
    held = Archive(run.region, run.chain, "loggers").newest() if len(names) else None
    if held is None:
        return None
    series = held.read(run.chain.target, held.times[held.times <= pd.Timestamp(_end(run))])
    return series.sel(site=names.intersection(held.space.indexes["site"]).to_list())


def _end(run: Run) -> date:
    return run.as_of or pd.Timestamp.max.date()
