"""The options that settle what an input file leaves open."""

from zoneinfo import available_timezones

from pydantic import Field, field_validator

from oceancast.config.base import Section


class ReadOptions(Section):
    depth_m: float | None = Field(default=None, ge=0)  # by default, the level nearest the surface
    select: dict[str, str | int | float] = Field(default_factory=dict)  # axis, column or "sheet"
    units: dict[str, str] = Field(default_factory=dict)  # by variable, in place of the file's
    date_format: str | None = None  # as strptime takes it
    timezone: str | None = None  # whose days sub-daily readings fall in; by default, the file's
    bad_flags: tuple[int, ...] | None = None  # by default, those whose meaning is bad

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        if name is not None and name not in available_timezones():
            raise ValueError(f"{name!r} is no time zone. Write one such as Australia/Hobart")
        return name


DEFAULT_OPTIONS = ReadOptions()
