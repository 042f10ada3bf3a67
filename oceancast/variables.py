"""The variables that oceancast knows, and the two chains that use them.

A *record* is the `xarray.Dataset` that passes between steps. Its variables have the names and
units below, over `(time, lat, lon)` or `(time, site)`, with NaN for land and gaps. `time` holds the
first midnight of each step, and `lat` and `lon` ascend (past 180, across the dateline).
"""

from dataclasses import dataclass
from typing import Literal, get_args

from oceancast.arrays import Flags, Floats
from oceancast.steps import Step

ChainName = Literal["physics", "colour"]
Category = Literal["Moderate", "Strong", "Severe", "Extreme"]  # of a heatwave
CATEGORIES: tuple[Category, ...] = get_args(Category)  # numbered from 1


@dataclass(frozen=True)
class Variable:
    long_name: str
    units: str
    limits: tuple[float, float]  # no real sea lies outside these, records included
    log: bool = False  # a concentration: filled, modelled and scored in log10

    def excludes(self, values: Floats) -> Flags:
        return (values < self.limits[0]) | (values > self.limits[1])

    @property
    def symbol(self) -> str:
        """The units as people write them."""
        return self.units.replace("degree_Celsius", "°C")

    @property
    def error_symbol(self) -> str:
        return "log10" if self.log else self.symbol


VARIABLES = {
    "chlor_a": Variable("chlorophyll-a concentration", "mg m-3", (0.0, 1000.0), log=True),
    "sst": Variable("sea surface temperature", "degree_Celsius", (-3.0, 45.0)),
    "pic": Variable("particulate inorganic carbon", "mol m-3", (-0.001, 2.0), log=True),
    "poc": Variable("particulate organic carbon", "mg m-3", (0.0, 13000.0), log=True),
    "par": Variable("photosynthetically available radiation", "mol m-2 day-1", (0.0, 135.0)),
    "nflh": Variable("normalised fluorescence line height", "W m-2 um-1 sr-1", (-1.0, 6.0)),
    "thetao": Variable("sea surface temperature", "degree_Celsius", (-3.0, 45.0)),
    "bottomT": Variable("sea floor temperature", "degree_Celsius", (-3.5, 45.0)),
    "mlotst": Variable("mixed layer thickness", "m", (0.0, 6000.0)),
    "so": Variable("salinity", "1e-3", (0.0, 60.0)),
    "uo": Variable("eastward current", "m s-1", (-6.0, 6.0)),
    "vo": Variable("northward current", "m s-1", (-6.0, 6.0)),
    "zos": Variable("sea surface height", "m", (-6.0, 6.0)),
    "t2m": Variable("air temperature at 2 m", "degree_Celsius", (-70.0, 60.0)),
    "u10": Variable("eastward wind at 10 m", "m s-1", (-90.0, 90.0)),
    "v10": Variable("northward wind at 10 m", "m s-1", (-90.0, 90.0)),
    "wind_speed": Variable("wind speed at 10 m", "m s-1", (0.0, 90.0)),
    "tcc": Variable("total cloud cover", "1", (-0.01, 1.01)),
    "shortwave": Variable("shortwave radiation at the surface", "W m-2", (-20.0, 1400.0)),
}
# Over the sea, air temperature follows the water. A reanalysis's future values would give the
# answer away, and there is no other long record to learn from, so it is read from the past only.
FORECAST_WEATHER = ("u10", "v10", "wind_speed", "tcc", "shortwave")
PAST_WEATHER = ("t2m", *FORECAST_WEATHER)
ALIASES = {  # tried when the config does not name a variable
    "thetao": (
        "sst",
        "analysed_sst",
        "CRW_SST",
        "sea_surface_temperature",
        "tos",
        "temp",
        "temperature",
    ),
    "bottomT": ("tob",),
    "chlor_a": ("chl", "chla", "chl_a", "chlorophyll", "chlorophyll_a"),
}


@dataclass(frozen=True)
class Chain:
    """What differs between the daily and the monthly forecast."""

    name: ChainName
    step: Step
    variables: tuple[str, ...]
    target: str
    product: str  # the folder under products/
    published_as: str  # the target's name in a forecast file
    horizon: int
    reported_leads: tuple[int, ...]


PHYSICS = Chain(
    name="physics",
    step=Step.DAY,
    variables=("thetao", "bottomT", "mlotst", "so", "uo", "vo", "zos"),
    target="thetao",
    product="sst",
    published_as="sst",
    horizon=45,
    reported_leads=(1, 3, 7, 14, 30, 45),
)
COLOUR = Chain(
    name="colour",
    step=Step.MONTH,
    variables=("chlor_a", "sst", "pic", "poc", "par", "nflh"),
    target="chlor_a",
    product="chlorophyll",
    published_as="chlor_a",
    horizon=10,
    reported_leads=(1, 2, 3, 5, 10),
)
CHAINS = {chain.name: chain for chain in (PHYSICS, COLOUR)}
