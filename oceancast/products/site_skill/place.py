"""A site or position in a run's archive, and what the archive holds there."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
import xarray as xr

from oceancast.config.alerting import Site
from oceancast.errors import ConfigError
from oceancast.names import name_key
from oceancast.sites import find_place, locate
from oceancast.storage.runs import Run

STEPS_AT_ONCE = 32  # the archive reads whole fields


@dataclass(frozen=True)
class Place:
    run: Run
    name: str
    site: Site | None  # if the config has it
    labels: dict[str, Any]  # its cell's lat and lon, or its name in a table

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
        return cls(run, site.name if site else labels.get("site", where), site, labels)

    @property
    def description(self) -> str:
        if "site" in self.labels:
            return "the sea's record there"
        return "the sea's record in the cell at {lat:.3f}, {lon:.3f}".format(**self.labels)

    def take(self, field: xr.DataArray) -> xr.DataArray:
        """Take the place from a field, as NaN if that does not cover it."""
        at = {dim: [label] for dim, label in self.labels.items()}
        return field.reindex(at).squeeze(list(at), drop=True)

    def observed(self, steps: pd.DatetimeIndex) -> pd.Series:
        run, target = self.run, self.run.chain.target
        parts = [
            self.take(run.archive.read(run.snapshot, [target], batch)[target]).to_series()
            for batch in _batches(steps.intersection(run.calendar))
        ]
        observed: pd.Series = pd.concat(parts).reindex(steps)
        return observed

    def provider_forecasts(self, init_times: pd.DatetimeIndex) -> pd.Series | None:
        """Return the provider's own forecasts by (init_time, lead), if any are archived."""
        run = self.run
        found = (run.archive.forecasts(run.snapshot, batch) for batch in _batches(init_times))
        parts = [
            self.take(forecasts[run.chain.target]).mean("member").to_series()
            for forecasts in found
            if forecasts is not None
        ]
        return pd.concat(parts) if parts else None


def _batches(steps: pd.DatetimeIndex) -> list[pd.DatetimeIndex]:
    return [steps[start : start + STEPS_AT_ONCE] for start in range(0, len(steps), STEPS_AT_ONCE)]
