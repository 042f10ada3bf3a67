"""The Copernicus Marine toolbox, with its traps closed."""

import logging
from dataclasses import dataclass

import copernicusmarine
import numpy as np
import pandas as pd
import xarray as xr

from oceancast.config.secrets import secret
from oceancast.errors import CredentialsError, SourceError
from oceancast.positions import Box, width_of, wrapped
from oceancast.readers import space
from oceancast.sources import calls
from oceancast.steps import Step, times_of

MULTI_YEAR = "cmems_mod_glo_phy_my_0.083deg_P1D-m"
ANALYSES = {  # {our name: theirs}
    "cmems_mod_glo_phy-thetao_anfc_0.083deg_P1D-m": {"thetao": "thetao"},
    "cmems_mod_glo_phy-so_anfc_0.083deg_P1D-m": {"so": "so"},
    "cmems_mod_glo_phy-cur_anfc_0.083deg_P1D-m": {"uo": "uo", "vo": "vo"},
    "cmems_mod_glo_phy_anfc_0.083deg_P1D-m": {"mlotst": "mlotst", "zos": "zos", "bottomT": "tob"},
}
TOP_LEVEL_METRES = 0.5  # the level is at 0.494025, and asking for 0.494 or 0 is refused
MARGIN_DEGREES = 1e-3  # keeps an edge cell whose float32 coordinate lies just outside
LOGIN = ("COPERNICUSMARINE_SERVICE_USERNAME", "COPERNICUSMARINE_SERVICE_PASSWORD")

logging.getLogger("copernicusmarine").setLevel(logging.CRITICAL)  # it logs the user's name


@dataclass(frozen=True)
class Dataset:
    id: str
    version: str
    days: pd.DatetimeIndex
    names: dict[str, str]
    last_analysis: pd.Timestamp  # the days after it are a forecast, even if they have since ended
    chunk_days: int


def credentials() -> tuple[str, str]:
    """Return the user name and the password. Without both, the toolbox would prompt."""
    username, password = map(secret, LOGIN)
    if not (username and password):
        raise CredentialsError(f"Copernicus Marine needs an account. Set {' and '.join(LOGIN)}.")
    return username, password


def describe(dataset_id: str, names: dict[str, str]) -> Dataset:
    """Read a dataset's present version and coverage from the catalogue."""

    def ask() -> Dataset:
        catalogue = copernicusmarine.describe(
            dataset_id=dataset_id, disable_progress_bar=True, raise_on_error=True
        )
        version = catalogue.products[0].datasets[0].versions[0]
        part = version.parts[0]
        axes = [
            coordinate
            for service in part.services
            for variable in service.variables
            for coordinate in variable.coordinates
            if coordinate.coordinate_id == "time"
        ]
        stamps = axes[0].values or [axes[0].minimum_value, axes[0].maximum_value]
        ends = pd.to_datetime(stamps, utc=True, unit=None if isinstance(stamps[0], str) else "ms")
        days = Step.DAY.calendar(ends.min().date(), ends.max().date())
        # A day's run analyses the day before it, and forecasts to nine days after it.
        updated = part.arco_updated_date or days[-1] - pd.Timedelta(days=9)
        analysed = Step.DAY.shift(pd.to_datetime(updated, utc=True).date(), -1)
        chunk_days = max(int(axis.chunking_length or 1) for axis in axes)
        return Dataset(dataset_id, version.label, days, names, analysed, chunk_days)

    return calls.patiently(f"Looking up {dataset_id}", ask, calls.QUERY_SECONDS)


def fetch(
    dataset: Dataset, days: pd.DatetimeIndex, box: Box, depth_m: float = TOP_LEVEL_METRES
) -> xr.Dataset:
    """Return those of the days that the dataset holds, at the nearest level, which is `level_m`."""
    username, password = credentials()
    west = wrapped(box[0])

    def load() -> xr.Dataset:
        try:
            opened: xr.Dataset = copernicusmarine.open_dataset(
                dataset.id,
                dataset_version=dataset.version,
                username=username,
                password=password,
                variables=list(dataset.names.values()),
                minimum_longitude=west - MARGIN_DEGREES,
                maximum_longitude=west + width_of(box) + MARGIN_DEGREES,
                minimum_latitude=box[1] - MARGIN_DEGREES,
                maximum_latitude=box[3] + MARGIN_DEGREES,
                minimum_depth=depth_m,
                maximum_depth=depth_m,
                start_datetime=days[0],
                end_datetime=days[-1] + pd.Timedelta(hours=23),
                raise_if_updating=True,
            )
        except copernicusmarine.InvalidUsernameOrPassword:
            raise CredentialsError(
                f"Copernicus Marine refused the credentials. Check {' and '.join(LOGIN)}."
            ) from None
        except copernicusmarine.CoordinatesOutOfDatasetBounds:
            raise SourceError(f"{dataset.id} does not cover this bbox and these days.") from None
        opened = opened.assign_coords(time=times_of(opened).normalize().as_unit("ns"))
        # Between two stamps, the toolbox returns the nearest day, which was not asked for.
        return opened.isel(time=times_of(opened).isin(days)).load()

    found = calls.patiently(f"Reading {dataset.id}", load, calls.DOWNLOAD_SECONDS)
    about = {"level_m": round(found["depth"].item(0), 2)} if "depth" in found.coords else {}
    found = found.isel(depth=0, missing_dims="ignore").reset_coords(drop=True).drop_encoding()
    found = found.rename(latitude="lat", longitude="lon").transpose("time", "lat", "lon")
    found = found.assign_coords(lon=space.eastward(found["lon"].to_numpy().astype(float), box))
    found = found.isel(lon=np.isfinite(found["lon"].to_numpy())).sortby(["lat", "lon"])
    record = xr.Dataset(
        {ours: found[theirs] for ours, theirs in dataset.names.items()}, attrs=about
    )
    return space.snapped(record).astype(np.float32)
