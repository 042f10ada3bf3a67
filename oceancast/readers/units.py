"""How the units of a file's variable become the record's."""

import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import xarray as xr

from oceancast.arrays import Floats
from oceancast.errors import InputError
from oceancast.readers.names import is_anomaly
from oceancast.variables import VARIABLES

CELSIUS = "degree_Celsius"
SALINITY = "1e-3"
WARMER_THAN_ANY_SEA = 150.0  # in degrees Celsius or Fahrenheit, so such values are kelvin
SAMPLE_VALUES = 1_000_000
DEGREES = r"(?:deg(?:rees?)?|[^a-z0-9]|º|o|â)*"
SPELLINGS = {  # the field's, which UDUNITS lacks or reads otherwise: its C is the coulomb
    rf"{DEGREES}(?:c|celsius|celcius|centigrade)\W*|℃": CELSIUS,
    rf"{DEGREES}(?:f|fahrenheit)\W*|℉": "degree_Fahrenheit",
    rf"{DEGREES}(?:k|kelvins?)\W*": "K",
    r"psu|pss\W?(?:78)?|ppt|‰|\.001": SALINITY,
    r"(?:mg|milligrams?)[\W_]*(?:chl\W?a?|c|per)?[\W_]*m(?:et[er]+s?)?\W*[3³]": "mg m-3",
    r"(?:e|einsteins?|mol\W*photons)\W*m\W*[2²]\W*d(?:ay)?\W*[1¹]?": "mol m-2 day-1",
    r"[uμ]g\W*l\W*1?": "ug/L",
    r"ms-?1|m/s": "m s-1",
    r"cms-?1|cm/s": "cm s-1",
    r"\(?0 - 1\)?|fraction": "1",
}
TELLING_UNITS = re.compile(r"(?i)utc|psu|\w+ since .*|degrees?_north|(?:yyyy|dd|mm)\W(?:mm|dd)\W.*")


class UnitsError(InputError):
    """A variable's units are not those of its quantity."""


@dataclass(frozen=True)
class Conversion:
    """record = (given - zero) * scale"""

    zero: float = 0.0
    scale: float = 1.0

    def apply[Values: (xr.DataArray, Floats, float)](self, given: Values) -> Values:
        return given if self == SAME else (given - self.zero) * self.scale

    def undo[Values: (xr.DataArray, Floats, float)](self, values: Values) -> Values:
        return values if self == SAME else values / self.scale + self.zero


SAME = Conversion()
KELVIN = Conversion(zero=273.15)


@cache
def between(given: str, wanted: str) -> Conversion | None:
    """Return the conversion from one unit to another, or None if there is none."""
    given, wanted = (
        next((u for p, u in SPELLINGS.items() if re.fullmatch(p, x.strip().casefold())), x.strip())
        for x in (given, wanted)
    )
    if given == wanted or (given, wanted) == ("1", SALINITY):
        return SAME
    from cf_units import Unit, suppress_errors

    try:
        with suppress_errors():
            theirs, ours = (
                Unit(given.lower() if given.isupper() and len(given) > 1 else given),
                Unit(wanted),
            )
            zero, one = ours.convert(np.array([0.0, 1.0]), theirs)
    except ValueError:
        return None
    if not np.isfinite(zero):  # UDUNITS also converts a unit to its reciprocal
        return None
    return Conversion(round(float(zero), 9), float(f"{1 / (one - zero):.12g}"))


def to_metres(units: str) -> float:
    """Return the metres in a unit of depth. Decibars and unknown units count as metres."""
    return (between(units, "m") or SAME).scale if units else 1.0


def is_row_of_units(row: list[str]) -> bool:
    """Tell the row that ERDDAP, NDBC and many loggers write under the header."""
    known = (CELSIUS, "mg m-3", "m s-1", "W m-2")
    return all(cell[0] in "([" or len(cell) == 1 for cell in row if cell) or any(
        TELLING_UNITS.fullmatch(cell.strip("()[]"))
        or (len(cell) > 1 and any(between(cell.strip("()[]"), units) for units in known))
        for cell in row
    )


def conversion_for(
    name: Hashable, theirs: Hashable, attrs: Mapping[Hashable, object], sample: Callable[[], Floats]
) -> tuple[Conversion, str]:
    """Return how a variable reaches the record's units, and what those are."""
    units = str(attrs.get("units", "")).strip()
    if name not in VARIABLES:
        is_kelvin = units and between(units, "K") == SAME and _looks_like_kelvin(sample())
        return (KELVIN, CELSIUS) if is_kelvin else (SAME, units)
    variable = VARIABLES[str(name)]
    remedy = f"state its units, as in --units {theirs}="
    if not re.search(r"[^\s?-]", re.sub(r"(?i)^deg(?:rees?)?$|^°$", "", units)):
        if variable.units != CELSIUS:
            return SAME, variable.units
        values = sample()
        if variable.limits[0] > -10 and _looks_like_fahrenheit(values):
            raise UnitsError(
                f"{theirs} has no units, and is too warm for Celsius. If it is in Fahrenheit, "
                f"{remedy}degF."
            )
        return KELVIN if _looks_like_kelvin(values) else SAME, CELSIUS
    conversion = between(units, variable.units)
    if conversion is None:
        raise UnitsError(
            f"{theirs} is in {units!r}, and {variable.long_name} needs {variable.units} or a "
            f"multiple of it. Check the variable's name, or {remedy}'{variable.units}'."
        )
    is_difference = conversion.zero and is_anomaly(theirs, attrs)
    return Conversion(0.0, conversion.scale) if is_difference else conversion, variable.units


def sample(field: xr.DataArray) -> Floats:
    """Read evenly spaced steps of a field."""
    stride = max(1, field.size // SAMPLE_VALUES)
    return field.isel(time=slice(None, None, stride), missing_dims="ignore").to_numpy()


def _looks_like_kelvin(values: Floats) -> bool:
    values = values[(values > -10) & (values < 400)]
    return bool((values > WARMER_THAN_ANY_SEA).sum() > len(values) / 2)


def _looks_like_fahrenheit(values: Floats) -> bool:
    """No sea freezes below 28 °F, and none is often above 38 °C."""
    values = values[(values > -10) & (values < 98)]
    often_hot = (values > 27).mean() > 0.9 and (values > 38).mean() > 0.1 if len(values) else False
    return bool(often_hot and len(np.unique(values[values > 38])) > 4)
