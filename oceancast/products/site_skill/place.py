"""A site or position in a run's archive, and what the archive holds there."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd
import xarray as xr

from oceancast.config.alerting import Site
from oceancast.errors import ConfigError
from oceancast.names import name_key
from oceancast.sites import find_place, locate
from oceancast.storage.own_series import own_series
from oceancast.storage.runs import Run

STEPS_AT_ONCE = 32  # the archive reads whole fields


@dataclass(frozen=True)
class Place:
    run: Run
    name: str
    site: Site | None  # if the config has it
    index: dict[str, int]  # its cell's, in the archive
    labels: dict[str, Any]  # that cell's lat and lon, or its name in a table

    @classmethod
    def find(cls, run: Run, where: str) -> Self:
        """`where` is a site's name, or LAT,LON."""
        sites, target = run.region.sites, run.chain.target
        recent = run.observations(STEPS_AT_ONCE, [target])[target]
        if site := next((site for site in sites if name_key(site.name) == name_key(where)), None):
            (found,) = locate([site], recent.notnull().any("time") | ("site" in recent.dims))
        else:
            try:
                found = find_place(recent, where)
            except ConfigError as error:
                names = ", ".join(site.name for site in sites[:20]) or "none"
                raise ConfigError(f"{error} The config's sites are: {names}.") from None
        labels = {dim: recent[dim][index].item() for dim, index in found.place.items()}
        return cls(run, site.name if site else labels.get("site", where), site, found.place, labels)

    @cached_property
    def cell(self) -> pd.Series:
        """The target's whole record in the cell."""
        run = self.run
        record = run.archive.contents(run.snapshot).read_places(run.chain.target, [self.index])
        return record[0].reindex(run.calendar)

    @cached_property
    def own(self) -> pd.Series | None:
        """The readings of the site's logger, or of the source at its depth, if it has either."""
        for series in own_series(self.run) if self.site else ():
            if self.name in series.indexes["site"]:
                return series.sel(site=self.name).to_series().dropna()
        return None

    @property
    def observed(self) -> pd.Series:
        return self.cell if self.own is None else self.own

    @property
    def description(self) -> str:
        """Say what `observed` is."""
        if self.site and self.own is not None:
            return "its logger" if self.site.logger else "the sea's record at its depth"
        if "site" in self.labels:
            return "the sea's record there"
        return "the sea's record in the cell at {lat:.3f}, {lon:.3f}".format(**self.labels)

    def take(self, field: xr.DataArray) -> xr.DataArray:
        """Take the place from a field, as NaN if that does not cover it."""
        at = {dim: [label] for dim, label in self.labels.items()}
        return field.reindex(at).squeeze(list(at), drop=True)

    def provider_forecasts(self, init_times: pd.DatetimeIndex) -> pd.Series | None:
        """Return the provider's own forecasts by (init_time, lead), if any are archived."""
        run = self.run
        found = (
            run.archive.forecasts(run.snapshot, init_times[first : first + STEPS_AT_ONCE])
            for first in range(0, len(init_times), STEPS_AT_ONCE)
        )
        parts = [
            self.take(forecasts[run.chain.target]).mean("member").to_series()
            for forecasts in found
            if forecasts is not None
        ]
        return pd.concat(parts) if parts else None
