"""Move readings from the time zone that their file states to another."""

import re
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import pandas as pd

from oceancast.errors import InputError

NUMERIC = r"(?:UTC|GMT)? ?([-+])(\d\d?):?(\d\d)?"
IN_HEADING = re.compile(r"(?:UTC|GMT)(?: ?[-+][\d:]+)?|(?<=\()[A-Z]{2,3}T(?=\))")


def on_clock_of(timezone: str, stamps: pd.Series, zones: pd.Series) -> pd.Series:
    """Convert the stamps that have a zone. Daily values keep their dates, in any zone."""
    if len(stamps) > 1 and not stamps.drop_duplicates().dt.normalize().duplicated().any():
        return stamps
    offsets = pd.to_timedelta(zones.map(lambda zone: _offset(zone, timezone), na_action="ignore"))
    utc = stamps - offsets
    moved = utc.dt.tz_localize("UTC").dt.tz_convert(timezone).dt.tz_localize(None)
    again = utc.groupby(moved).rank(method="dense") - 1  # the hour after clocks go back
    return (moved + pd.to_timedelta(again, unit="ms")).fillna(stamps)


@cache
def _offset(zone: str, timezone: str) -> timedelta:
    """Read Z, GMT+10:00 or ADT. Short names recur around the world, so the wanted zone's win."""
    if numeric := re.fullmatch(NUMERIC, "+0" if zone in ("Z", "UTC", "GMT") else zone):
        sign, hours, minutes = numeric.groups("0")
        return timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
    for names in ([timezone], available_timezones()):
        seasons = [datetime(2024, m, 1, tzinfo=ZoneInfo(n)) for n in names for m in (1, 7)]
        offsets = {time.utcoffset() or timedelta() for time in seasons if time.tzname() == zone}
        if len(offsets) == 1:
            return offsets.pop()
    raise InputError(f"its time zone {zone} is not one of {timezone}'s. Write it as in GMT+10:00.")
