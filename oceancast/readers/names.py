"""What the field calls its axes, columns and temperatures."""

import re
from collections.abc import Hashable, Iterable, Mapping
from functools import cache
from pathlib import Path

TIMES = ("time", "date", "datetime", "date_time", "timestamp", "valid_time", "yyyymmdd", "t", "day")
YEARS = ("year", "yyyy", "yr", "yy")
LATITUDES = ("lat", "latitude", "nav_lat", "lats", "lat_rho", "lat_dd")
LONGITUDES = ("lon", "longitude", "nav_lon", "long", "lng", "lons", "lon_rho", "lon_dd")
DEPTHS = ("depth", "altitude", "elevation", "zlev", "lev", "level", "z")
SITES = ("site", "region", "station", "site_name", "site_id", "station_id", "location")
SENSOR = re.compile(
    r"(?:site|station|platform|buoy|mooring|pen|cage|member|sensor|serial|logger|instrument|device"
    r"|probe)_?(?:name|id|code|n[or]|number|sn)?|name|id|sn"
)
SENSOR_DEPTH = re.compile(
    r"(?:sensor|nominal|logger|sample|instrument)?_?depth(?:_?m|_met\w+|_water|_at_\w+)?"
)
BRACKETS = re.compile(r"\s*[(\[].*[)\]]$")
REMARKS = re.compile(r"\s*[°º].*|[\s,-]+(?:GMT|UTC)[-+\d: ]*$")
SERIALS = re.compile(r"\s*(?:\(?(?:LGR|SEN) S/N.*|#\s?\d{5,}.*)$")  # HOBO's
SCALE = re.compile(  # as in "Temp, °F", "temp (deg C)" and "temp_F"
    r"(?i)(?:[°º*]\s*|deg(?:rees?)?[\s._]*|[(\[]\s*)([cfk])(?![a-z])|(celsius|fahrenheit|kelvin)"
    r"|(?:temp(?:erature)?|sst|wtmp)[\s_.,-]*([cfk])$"
)
SUFFIX = r"(?:_?(?:mean|avg|max|min|[\d.]+_?m|(?:deg(?:rees?)?_?)?[cfk]|celsius|fahrenheit))*"
TEMPERATURE = re.compile(rf"(?:.*:[\d_]*|mean_|average_)?temp(?:erature)?{SUFFIX}")
SEA_TEMPERATURE = re.compile(
    r"(?:(?:analysed_|crw_|mean_)?sst|thetao|tos|wtmp|votemper"
    rf"|(?:w|water|sea)(?:_?(?:water|surface))?(?:_[a-z]+)?_?temp(?:erature)?){SUFFIX}"
)
ANOMALY = re.compile(r"(?i)anom|ssta(?![a-z])|hotspot|difference")
DATES_IN_NAME = r"(?:[-_. ]|(?<=^\w{5})h)(?:19|20)\d\d(?:[-_T]?\d\d){0,5}"  # NDBC's is 44013h2019


@cache
def plain(heading: Hashable) -> str:
    """Reduce a heading to what is compared: no case, spacing, serial numbers or units."""
    bare = REMARKS.sub("", BRACKETS.sub("", SERIALS.sub("", str(heading))))
    return re.sub(r"[\s_-]+", "_", bare.strip().lstrip("#").rstrip(" ,.").casefold())


def named(headings: Iterable[Hashable], names: Iterable[str]) -> str | None:
    """Return the heading that has the first of these names."""
    found = {plain(heading): str(heading) for heading in reversed(list(headings))}
    return next((found[name] for name in names if name in found), None)


def units_in(heading: str) -> str:
    """Return the units that a column's heading states, if any."""
    heading = SERIALS.sub("", heading)
    if scale := SCALE.search(heading):
        return "deg" + "".join(scale.groups(""))[0].upper()
    stated = re.search(r"(?:[(\[]\s*(?![\d.]+ ?m\b)(.*?)\s*[)\]]|, (\S+))$", heading)
    return "".join(stated.groups("")) if stated else ""


def is_sea_temperature(name: Hashable, attrs: Mapping[Hashable, object]) -> bool:
    names = (plain(name), str(attrs.get("standard_name")))
    return any(map(SEA_TEMPERATURE.fullmatch, names))


def is_anomaly(name: Hashable, attrs: Mapping[Hashable, object]) -> bool:
    clues = (name, *map(attrs.get, ("long_name", "standard_name", "units_metadata")))
    return bool(ANOMALY.search(" ".join(map(str, clues))))


def site_named_by(path: Path) -> str:
    """Name a site after its file, less any date: reef_2023.csv and reef_2024.csv are one site."""
    return re.sub(f"(?<=.)(?:{DATES_IN_NAME})+$", "", path.stem)
