"""Forecast a table of loggers beside a record of the sea, outside the service."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.config.alerting import Site
from oceancast.errors import InputError
from oceancast.models.data.inputs import ISSUED
from oceancast.models.site.model import LEADS, Band, SiteModel
from oceancast.models.site.record import SiteRecord
from oceancast.models.site.weather import SiteWeather
from oceancast.readers import read_inputs
from oceancast.readers.source_file import Input
from oceancast.sites import at_sites, locate, places_of
from oceancast.steps import Step, times_of
from oceancast.verification import scores
from oceancast.weather import Weather

NAMES = ("logger", "logger_p10", "logger_p90")
ATTRIBUTES = {"standard_name": "sea_water_temperature", "units": "degree_Celsius"}


def read_loggers(table: Input) -> xr.DataArray:
    """Read a table of site, time and temperature as daily means in degC, over (time, site)."""
    return read_inputs(table, {"thetao": "temperature"})["thetao"]


class Loggers:
    """Daily loggers over (time, site), each beside its place in a daily record of the sea.

    A logger takes the sea's site of its name, or else the place nearest to its lat and lon.
    """

    def __init__(
        self, loggers: xr.DataArray, sea: xr.DataArray, weather: Weather | None = None
    ) -> None:
        if Step.of(times_of(sea)) is not Step.DAY or "site" not in loggers.dims:
            raise InputError("Loggers need a table of sites, and daily sea temperature beside it.")
        readings = times_of(loggers.dropna("time", how="all"))
        if readings.empty or readings[-1] < times_of(sea)[0]:
            raise InputError(
                f"The loggers have no reading since the sea's record began, on "
                f"{times_of(sea)[0]:%Y-%m-%d}."
            )
        self.days = pd.date_range(times_of(sea)[0], max(times_of(sea)[-1], readings[-1]))
        places = locate(_sites(loggers), sea.notnull().any("time"))
        self.weather, self.places = weather, places_of(sea, places)
        self.sea = at_sites(sea, places).reindex(time=self.days)
        self.loggers = loggers.transpose("time", "site").reindex(time=self.days)

    def forecast(self) -> xr.Dataset:
        """Return `logger`, `logger_p10` and `logger_p90` over (time, site), from the last day."""
        last = np.array([len(self.days) - 1])
        band = SiteModel(self._record()).learn().forecast(last)
        made = self._labelled(band, last, LEADS).isel({ISSUED: 0})
        times = self.days[-1] + pd.to_timedelta(LEADS, "D")
        return made.assign_coords(time=("lead", times)).swap_dims(lead="time")

    def hindcast(self, first: date, leads: Sequence[int], model: str = "linear") -> xr.Dataset:
        """Forecast from each day since `first`, over (forecast_reference_time, lead, site).

        As in the service, each forecast has learned from the readings before it. The networks that
        `model` has compete once, on the days up to `first`.
        """
        starts = np.arange(self.days.searchsorted(pd.Timestamp(first), "right") - 1, len(self.days))
        site_model = SiteModel(self._record(int(starts[0]) + 1))
        if names := [name for name in ("gru-ekan", "kd4sp") if model in (name, "blend")]:
            from oceancast.models.site.networks import compete

            if winner := compete(site_model, int(starts[0]) + 1, names):
                site_model = SiteModel(site_model.record, winner)
        band = site_model.hindcast(starts, np.array(leads))
        return self._labelled(band, starts, np.array(leads))

    def skill(self, hindcast: xr.Dataset) -> pd.DataFrame | None:
        """Average each site's scores by lead, from the days on which its logger reported."""
        starts = self.days.get_indexer(hindcast.indexes[ISSUED])
        record = SiteRecord(self.days, self.loggers.to_numpy(), self.sea.to_numpy())
        last, leads = record.logger[starts, None], hindcast["lead"].to_numpy()
        truth = np.where(np.isfinite(last), record.outcomes(starts, leads), np.nan)
        if np.isnan(truth).all():
            return None
        expected, low, high = (hindcast[name].to_numpy() for name in NAMES)
        by_site = {
            "site model": scores.rmse(expected, truth, axis=0),
            "persistence": scores.rmse(last, truth, axis=0),
            "(10-90% coverage)": scores.coverage(low, high, truth, axis=0),
        }
        return pd.DataFrame({k: pd.DataFrame(v, leads).mean(axis=1) for k, v in by_site.items()}).T

    def _record(self, normal_days: int | None = None) -> SiteRecord:
        weather = SiteWeather.at(self.places, self.weather, self.days, normal_days)
        values = self.loggers.to_numpy(), self.sea.to_numpy()
        return SiteRecord(self.days, *values, weather, normal_days)

    def _labelled(self, band: Band, starts: np.ndarray, leads: np.ndarray) -> xr.Dataset:
        """Until a site's first reading, there is nothing to forecast it from."""
        has_begun = np.logical_or.accumulate(self.loggers.notnull().to_numpy())[starts, None]
        return xr.Dataset(
            {
                name: ((ISSUED, "lead", "site"), np.where(has_begun, values, np.nan), ATTRIBUTES)
                for name, values in zip(NAMES, band, strict=True)
            },
            {ISSUED: self.days[starts], "lead": leads, "site": self.loggers["site"].to_numpy()},
        )


def _sites(loggers: xr.DataArray) -> list[Site]:
    table = loggers["site"].reset_coords().to_dataframe().filter(["lat", "lon"])
    return [
        Site.model_construct(name=str(name), lat=row.get("lat"), lon=row.get("lon"))
        for name, row in table.astype(object).where(table.notna(), None).iterrows()
    ]
