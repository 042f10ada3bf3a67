"""The series of the sites that have one of their own: a logger's, or a level's of the source."""

from datetime import date
from typing import Literal

import pandas as pd
import xarray as xr

from oceancast.storage.archive import Archive
from oceancast.storage.runs import Run

Role = Literal["loggers", "depth"]
ROLES: tuple[Role, ...] = ("loggers", "depth")


def own_series(run: Run, role: Role) -> xr.DataArray | None:
    """Return the configured sites' days over (time, site), with each one's `depth`, if any has one.

    Loggers may run on past the sea's last day, and a replay sees none after its own.
    """
    archive = Archive(run.region, run.chain, role)
    held = archive.newest() if role in run.region.feeds(run.chain) else None
    if held is None:
        return None
    names = [
        site.name
        for site in run.region.sites
        if (site.logger if role == "loggers" else site.depth_m is not None and not site.logger)
        and site.name in held.space.indexes["site"]
    ]
    days = held.times[held.times.slice_indexer(run.calendar[0], pd.Timestamp(_last_day(run, role)))]
    series = held.read(run.chain.target, days).sel(site=names)
    series = series.dropna("site", how="all").dropna("time", how="all")
    return series if series.size else None


def own_digests(run: Run) -> list[str]:
    """Digest what `own_series` reads."""
    archives = [
        Archive(run.region, run.chain, r) for r in ROLES if r in run.region.feeds(run.chain)
    ]
    return [
        archive.digest(snapshot, [run.chain.target], _last_day(run, archive.role))
        for archive in archives
        if (snapshot := archive.head())
    ]


def _last_day(run: Run, role: str) -> date:
    return (run.as_of or pd.Timestamp.max.date()) if role == "loggers" else run.issued
