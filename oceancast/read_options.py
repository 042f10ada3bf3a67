"""The options that settle what an input file leaves open.

They are a plain dataclass, so that a command that has no config need not build its models.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from zoneinfo import available_timezones


@dataclass(frozen=True)
class ReadOptions:
    depth_m: float | None = None  # by default, the level nearest the surface
    select: Mapping[str, str | int | float] = field(default_factory=dict)  # axis, column or "sheet"
    units: Mapping[str, str] = field(default_factory=dict)  # by variable, in place of the file's
    date_format: str | None = None  # as strptime takes it
    timezone: str | None = None  # whose days sub-daily readings fall in; by default, the file's
    bad_flags: tuple[int, ...] | None = None  # by default, those whose meaning is bad

    def __post_init__(self) -> None:
        if self.depth_m is not None and not 0 <= self.depth_m <= 11_000:
            raise ValueError("depth is in metres below the surface, from 0 to 11,000")
        if self.timezone is not None and self.timezone not in _zones():
            raise ValueError(f"timezone {self.timezone!r} is unknown. Write it as Australia/Hobart")


_zones = cache(available_timezones)
DEFAULT_OPTIONS = ReadOptions()
