"""The spellings of units met in ocean files, and how each becomes the record's unit."""

import re
from dataclasses import dataclass

import numpy as np
import xarray as xr

from oceancast.arrays import Floats
from oceancast.errors import InputError
from oceancast.variables import VARIABLES, Variable

CELSIUS = "degree_Celsius"
WARMER_THAN_ANY_SEA = 150.0  # in degrees Celsius or Fahrenheit, so such values are kelvin


class UnitsError(InputError):
    """A variable's units are not those of its quantity."""


@dataclass(frozen=True)
class Conversion:
    """record = (given - zero) * scale"""

    zero: float = 0.0
    scale: float = 1.0

    def apply(self, given: xr.DataArray) -> xr.DataArray:
        return given if self == SAME else (given - self.zero) * self.scale

    def undo(self, values: xr.DataArray) -> xr.DataArray:
        return values if self == SAME else values / self.scale + self.zero


SAME = Conversion()
KELVIN = Conversion(zero=273.15)
_CONVERSIONS = {
    CELSIUS: {
        "c celsius centigrade": SAME,
        "k kelvin": KELVIN,
        "f fahrenheit": Conversion(32.0, 5 / 9),
    },
    "mg m-3": {
        "mgm3 ugl ugl1 mgchlm3 mgcm3": SAME,
        "kgm3": Conversion(scale=1e6),
        "gm3 mgl mgl1": Conversion(scale=1e3),
    },
    "mol m-3": {"molm3": SAME, "mmolm3": Conversion(scale=1e-3)},
    "mol m-2 day-1": {"molm2d molm2d1 molphotonsm2d molphotonsm2d1 em2d em2d1": SAME},
    "W m-2 um-1 sr-1": {
        "wm2um1sr1 wm2umsr wm2sr1um1": SAME,
        "mwcm2um1sr1 mwcm2umsr": Conversion(scale=10.0),
    },
    "m": {"m": SAME, "cm": Conversion(scale=0.01), "mm": Conversion(scale=0.001)},
    "m s-1": {"ms ms1": SAME, "cms cms1": Conversion(scale=0.01)},
    "1e-3": {"1e3 0001 001 1 psu pss pss78 ppt gkg gkg1": SAME},
}
CONVERSIONS = {
    unit: {spelling: how for spellings, how in table.items() for spelling in spellings.split()}
    for unit, table in _CONVERSIONS.items()
}
SHORT_FORMS = {
    r"degrees?|deg|\bper\b": "",
    "met(?:er|re)s?": "m",
    "grams?": "g",
    "milli": "m",
    "centi(?=m)": "c",
    "micro|\N{GREEK SMALL LETTER MU}": "u",
    "einsteins?": "mol",
    "days?": "d",
    "seconds?|sec": "s",
    "\N{SUPERSCRIPT ONE}": "1",
    "\N{SUPERSCRIPT TWO}": "2",
    "\N{SUPERSCRIPT THREE}": "3",
    "[^a-z0-9]": "",
}


def spelling(units: str) -> str:
    text = units.casefold()
    for pattern, short in SHORT_FORMS.items():
        text = re.sub(pattern, short, text)
    return text


def is_row_of_units(row: list[str]) -> bool:
    """ERDDAP and many loggers write one under the header."""
    known = {"utc", "north", "east"}.union(*CONVERSIONS.values())
    return any(spelling(cell) in known and len(cell) > 1 for cell in row) or all(
        spelling(cell) in known or cell[0] in "([" for cell in row if cell
    )


def conversion_for(name: str, given: xr.DataArray) -> tuple[Conversion, str]:
    """Return how a variable reaches the record's units, and what those are."""
    units = str(given.attrs.get("units", ""))
    spelled = spelling(units)
    if name not in VARIABLES:
        is_kelvin = CONVERSIONS[CELSIUS].get(spelled) == KELVIN and _looks_like_kelvin(given)
        return (KELVIN, CELSIUS) if is_kelvin else (SAME, units)
    wanted = VARIABLES[name].units
    if not spelled:
        return KELVIN if wanted == CELSIUS and _looks_like_kelvin(given) else SAME, wanted
    if spelled not in CONVERSIONS[wanted]:
        raise UnitsError(
            f"{given.name} is in {units!r}, and {VARIABLES[name].long_name} needs {wanted} or a "
            "multiple of it. Check the variable's name, or mend its units."
        )
    return CONVERSIONS[wanted][spelled], wanted


def without_impossible(field: xr.DataArray, variable: Variable, name: str) -> xr.DataArray:
    """Mask stray values outside the physical range. If most are, the units must be wrong."""

    def masked(values: Floats) -> Floats:
        stray = variable.excludes(values)
        if not stray.any():
            return values
        if 2 * stray.sum() > np.isfinite(values).sum():
            raise UnitsError(
                f"Most of {name} lies outside {variable.limits[0]:g} to {variable.limits[1]:g} "
                f"{variable.symbol}, as in {values[stray][0]:g}. State its units, or its scale."
            )
        return np.where(stray, np.nan, values)

    return field.copy(data=field.data.map_blocks(masked) if field.chunks else masked(field.data))


def _looks_like_kelvin(given: xr.DataArray) -> bool:
    stride = max(1, given.size // 1_000_000)
    sample = given.isel(time=slice(None, None, stride), missing_dims="ignore").compute()
    sample = sample.where((sample > -10) & (sample < 400))
    return bool((sample > WARMER_THAN_ANY_SEA).sum() > sample.count() / 2)
