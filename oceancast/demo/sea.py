"""A seeded sea with a coast, seasons, drifting eddies, clouds and one heatwave. It is no model."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

from oceancast.arrays import Floats
from oceancast.steps import Step
from oceancast.variables import VARIABLES

Field = NDArray[np.float32]

HEATWAVE_DAYS = 25  # it builds over the record's last days, and is still running at the end
AIR_MEMORY = 9  # days


@dataclass(frozen=True)
class Sea:
    """The default box is open Pacific, so that nobody mistakes its coast for a real one."""

    bbox: tuple[float, float, float, float] = (-150.0, -41.5, -148.5, -40.0)
    start: date = date(2013, 1, 1)
    end: date = date(2025, 2, 10)
    seed: int = 7

    def physics(self) -> xr.Dataset:
        """Daily fields on Copernicus's 1/12 degree grid."""
        grid, eddies, air, mixing = self._drivers
        days_left = np.arange(len(grid.time), dtype="f4")[::-1, None, None]
        warmth = (
            0.45 * eddies
            + 0.4 * air
            - 0.15 * np.roll(mixing, 2, axis=0)
            - 0.02 * days_left / 365
            + 3.0 * np.clip(1.3 - 1.3 * days_left / HEATWAVE_DAYS, 0, 1)
        )
        northward, eastward = (np.gradient(eddies, axis=axis) for axis in (1, 2))
        return grid.dataset(
            thetao=15 + 2.8 * grid.summer + 0.8 * grid.northing - 0.7 * grid.coastal + warmth,
            bottomT=4 + 7 * grid.coastal + 0.1 * eddies,
            mlotst=55 * np.exp(-0.7 * grid.summer + 0.25 * mixing - 0.1 * warmth),
            so=35 - 0.8 * grid.coastal + 0.08 * eddies,
            uo=-0.05 - 0.6 * northward,
            vo=0.6 * eastward,
            zos=0.3 + 0.1 * eddies + 0.03 * grid.summer,
        )

    def weather(self) -> xr.Dataset:
        """The sun that warms that sea and the wind that mixes it, daily, every half degree."""
        grid, _, air, mixing = self._drivers
        sun = air - np.exp(-1 / AIR_MEMORY) * np.roll(air, 1, axis=0)
        gusts = np.random.default_rng(self.seed).standard_normal((2, len(air), 1, 1))
        fields = {
            "t2m": 14 + 3.2 * grid.summer + 0.9 * air,
            "wind_speed": (8 + 2 * mixing + 0.5 * gusts[0]).clip(0),
            "shortwave": (185 + 90 * grid.summer + 65 * sun + 12 * gusts[1]).clip(0),
        }
        return xr.Dataset(
            {
                name: (("time", "lat", "lon"), field[:, ::6, ::6], {"units": VARIABLES[name].units})
                for name, field in fields.items()
            },
            {"time": grid.time, "lat": grid.lat[::6], "lon": grid.lon[::6]},
        ).astype("f4")

    def colour(self) -> xr.Dataset:
        """Monthly fields on NASA's 4 km grid, up to the last whole month, under clouds."""
        grid = _Grid(self, Step.MONTH, cells_per_degree=24)
        warmth = grid.noise(memory=4, degrees=1)
        growth = 0.14 * grid.noise(memory=3, degrees=0.3, drift=0.08)
        growth += 0.04 * grid.noise(memory=0.3, degrees=0.05) - 0.07 * np.roll(warmth, 1, axis=0)
        chlorophyll = 10 ** (-0.6 + 0.9 * grid.coastal + 0.22 * grid.spring + growth)
        fields = grid.dataset(
            chlor_a=chlorophyll,
            sst=15 + 2.8 * grid.summer + 0.8 * grid.northing + 0.6 * warmth,
            pic=4e-4 * chlorophyll**0.7,
            poc=140 * chlorophyll**0.6,
            par=33 + 18 * grid.summer + 1.5 * warmth,
            nflh=0.16 + 0.1 * np.log10(chlorophyll),
        )
        clear = grid.noise(memory=0.1, degrees=0.15) < 0.95 + 0.5 * grid.summer
        return fields.where(xr.DataArray(clear, dims=("time", "lat", "lon")))

    @cached_property
    def _drivers(self) -> tuple["_Grid", Field, Field, Field]:
        """The daily grid, its eddies, the heat that it has had from the air, and its mixing."""
        grid = _Grid(self, Step.DAY, cells_per_degree=12)
        eddies = grid.noise(memory=40, degrees=0.35, drift=0.02)
        return grid, eddies, grid.noise(AIR_MEMORY, degrees=3), grid.noise(memory=5, degrees=3)


class _Grid:
    """The axes of one product, and the patterns that its fields are built from."""

    def __init__(self, sea: Sea, step: Step, cells_per_degree: int) -> None:
        west, south, east, north = sea.bbox
        monthly = step is Step.MONTH
        centre = 0.5 if monthly else 0.0  # NASA's cells lie between whole degrees
        self.time = step.calendar(sea.start, step.shift(sea.end, -1 if monthly else 0))
        self.lat, self.lon = (
            low + (np.arange(round((high - low) * cells_per_degree)) + centre) / cells_per_degree
            for low, high in ((south, north), (west, east))
        )
        self.cells_per_degree = cells_per_degree
        self.random = np.random.default_rng([sea.seed, cells_per_degree])
        self.northing = ((self.lat[:, None] - south) / (north - south)).astype("f4")
        shore = 0.13 + 0.07 * np.sin(7 * self.northing) + 0.03 * np.sin(19 * self.northing)
        self.offshore = ((self.lon - west) / (east - west) - shore).astype("f4")
        self.coastal = np.exp(-6 * self.offshore.clip(0))
        self.summer = _season(self.time, peak_day=40)
        self.spring = _season(self.time, peak_day=290)

    def noise(self, memory: float, degrees: float, drift: float = 0.0) -> Field:
        """Noise of unit variance that lasts `memory` steps, spans `degrees` and drifts west."""
        shape = (len(self.time), len(self.lat), len(self.lon))
        cells = degrees * self.cells_per_degree
        noise = self.random.standard_normal(shape, dtype=np.float32)
        smooth = gaussian_filter(noise, (0, cells, cells), mode="wrap", truncate=2.5)
        lasting = lfilter([1], [1, -np.exp(-1 / memory)], smooth, axis=0).astype("f4")
        for step, image in enumerate(lasting):
            lasting[step] = np.roll(image, -round(step * drift * self.cells_per_degree), axis=1)
        scaled: Field = lasting / lasting.std()
        return scaled

    def dataset(self, **fields: Floats) -> xr.Dataset:
        return xr.Dataset(
            {
                name: (("time", "lat", "lon"), np.where(self.offshore > 0, field, np.nan))
                for name, field in fields.items()
            },
            coords={"time": self.time, "lat": self.lat, "lon": self.lon},
        ).astype("f4")


def _season(time: pd.DatetimeIndex, peak_day: int) -> Field:
    angle = 2 * np.pi * (time.day_of_year.to_numpy() - peak_day) / 365.25
    wave: Field = np.cos(angle).astype("f4")[:, None, None]
    return wave
