"""A file's time axis as real dates, and the period that each of its values stands for."""

import re
import warnings
from collections.abc import Hashable
from contextlib import suppress

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Labelled
from oceancast.errors import InputError

MONTH_DAYS = 30
ZONE = re.compile(r"(:\d\d(?:\.\d+)?) ?([-+]\d\d?(?::?\d\d)?)$")
LEAPLESS = ("noleap", "365_day")


def calendar_of(time: Labelled) -> str:
    dated = getattr(time.to_numpy().flat[0], "calendar", "") if time.dtype == object else ""
    return str(dated or time.attrs.get("calendar", "standard")).lower()


def zone_of(time: Labelled) -> str:
    zone = ZONE.search(str(time.attrs.get("units", "")))
    return zone[2] if zone else "UTC"


def decode_stamps(time: Labelled, name: Hashable = "time") -> pd.DatetimeIndex:
    """Decode on the file's own clock. A model's dates keep their year, month and day."""
    values, calendar = time.to_numpy().ravel(), calendar_of(time)
    units = ZONE.sub(r"\1", str(time.attrs.get("units", "")))
    if pd.isna(values).any():
        raise InputError(f"{name} has missing values. Export the file again.")
    try:
        if units.startswith("months since"):
            first = pd.Period(units.split()[2], "M")
            values = pd.PeriodIndex([first + int(m) for m in values]).to_timestamp().to_numpy()
        elif " since " in units:
            coded = xr.Variable("step", values, {"units": units, "calendar": calendar})
            with warnings.catch_warnings(action="ignore"):  # that it turns to cftime
                values = xr.coders.CFDatetimeCoder().decode(coded).to_numpy()
        if values.dtype.kind in "iuf":
            days = pd.to_datetime(values.astype(int).astype(str), format="%Y%m%d")
            values = (days + pd.to_timedelta(values % 1, unit="D")).to_numpy()
        elif hasattr(values[0], "calendar"):
            values = _real_dates(xr.CFTimeIndex(values), calendar)
        elif values.dtype.kind != "M":
            text = pd.Series(values.astype(str)).str.replace(ZONE, r"\1", regex=True)
            values = (
                pd.to_datetime(text, format="ISO8601", utc=True).dt.tz_localize(None).to_numpy()
            )
        stamps = pd.DatetimeIndex(values).as_unit("ns")
    except (ValueError, OverflowError):
        raise InputError(
            f"{name} (units {units!r}, calendar {calendar}) does not hold dates. Give it units "
            'such as "days since 1970-01-01".'
        ) from None
    return stamps.round("min") if time.dtype.kind == "f" else stamps  # midnight at 23:59:59.99


def _real_dates(dates: xr.CFTimeIndex, calendar: str) -> np.ndarray:
    first, last = dates.min().year, dates.max().year
    if first < 1678 or last > 2261:
        raise InputError(
            f"its years run from {first:04d} to {last:04d}, and only 1678 to 2261 are read. Move "
            'the year in its time units ("days since ...") so that they lie there.'
        )
    if calendar != "360_day" or dates.strftime("%Y-%m").is_unique:
        with suppress(ValueError):
            return dates.to_datetimeindex(unsafe=True, time_unit="s").to_numpy()
    raise InputError(
        f"its calendar is {calendar}, whose days are not the real ones. Convert it with "
        'xarray\'s convert_calendar("standard", align_on="year"), and bridge the gaps.'
    )


def bounded_stamps(dataset: xr.Dataset, name: Hashable) -> tuple[pd.DatetimeIndex, int | None]:
    """Return the stamps, and the days within their bounds.

    A mean that is stamped at the end of its period, as many models write it, moves to the middle.
    """
    time = dataset.variables[name]
    usual = (f"{name}_{end}" for end in ("bnds", "bounds", "bound"))
    found = next((n for n in (time.attrs.get("bounds"), *usual) if n in dataset.variables), None)
    if found is None or dataset.variables[found].shape != (*time.shape, 2):
        return decode_stamps(time, name), None
    bounds, at = dataset.variables[found], time.to_numpy().ravel()
    start, end = bounds.to_numpy().reshape(-1, 2).T
    same_units = bounds.attrs.get("units") in (None, time.attrs.get("units"))
    encloses = ((start <= at) & (at <= end) & (start < end)).all()
    if not (same_units and encloses):  # the bounds are left over from an earlier time axis
        return decode_stamps(time, name), None
    middles = xr.Variable("step", np.where(at == end, start + (end - start) / 2, at), time.attrs)
    first, last = decode_stamps(xr.Variable("end", [start[0], end[0]], time.attrs), name)
    return decode_stamps(middles, name), days_of(last - first)


def days_of(period: pd.Timedelta) -> int:
    """Round a period to days, with all months alike, and all years."""
    days = max(1, round(period / pd.Timedelta(days=1)))
    return MONTH_DAYS if 28 <= days <= 31 else min(days, 365)


def spacing(stamps: pd.DatetimeIndex) -> int | None:
    """Return the days from each stamp to the next, if the stamps are enough and regular."""
    gaps = np.diff(np.unique(stamps.to_numpy().astype("datetime64[D]"))).astype(int)
    if len(gaps) < 3:
        return None
    usual = days_of(pd.Timedelta(days=np.median(gaps)))
    return usual if (abs(gaps - usual) <= usual // 12).mean() > 0.75 else None


def describe(days: int) -> str:
    return {1: "daily", 7: "weekly", MONTH_DAYS: "monthly", 365: "yearly"}.get(days, f"{days}-day")
