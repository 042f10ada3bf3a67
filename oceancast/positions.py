"""Positions and boxes on the Earth, in degrees."""

import re

from oceancast.arrays import Floats

Box = tuple[float, float, float, float]  # west, south, east, north
POSITION = re.compile(r"([-+]?\d+(?:\.\d*)?)[\s°]*([NS])?[,;\s]+([-+]?\d+(?:\.\d*)?)[\s°]*([EW])?")


def width_of(box: Box) -> float:
    """Return a box's degrees from west to east, which may cross the dateline."""
    return (box[2] - box[0]) % 360 or 360


def wrapped[Degrees: (float, Floats)](lon: Degrees) -> Degrees:
    """Renumber a longitude to lie from -180 up to 180."""
    return (lon + 180) % 360 - 180


def is_on_earth(lat: float, lon: float) -> bool:
    return abs(lat) <= 90 and -180 <= lon <= 360


def parse_position(text: str) -> tuple[float, float] | None:
    """Read a latitude and a longitude as a map's page gives them: with signs, or N, S, E and W."""
    found = POSITION.fullmatch(text.upper().replace("\N{MINUS SIGN}", "-").strip().strip("( )"))
    if found is None:
        return None
    lat = -abs(float(found[1])) if found[2] == "S" else float(found[1])
    lon = -abs(float(found[3])) if found[4] == "W" else float(found[3])
    return lat, lon
