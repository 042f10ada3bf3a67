"""What counts as a heatwave, where it matters, and who is told."""

import re
import unicodedata
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from oceancast.config.base import Location, Section
from oceancast.read_options import DEFAULT_OPTIONS, ReadOptions
from oceancast.variables import Category

RuleName = Literal["heatwave", "area", "limit", "cold", "coral", "chlorophyll"]
AlertKind = Literal["watch", "warning", "update", "outlook", "all_clear", "withdrawn"]
EventKind = Literal[AlertKind, "stale", "published"]
Form = Literal["cloudevents", "slack", "teams", "discord", "cap", "apprise"]

AREA = "region"  # what subscriptions and events call the region as a whole
TEMPERATURE_KEYS = frozenset(  # of a site
    {"depth_m", "logger", "limit_degc", "months", "min_category", "min_degc"}
    | {"cold_limit_degc", "coral", "mmm_degc"}
)
MOST_LIMITS = 10


def _one_line(name: str) -> str:
    if not name.strip() or any(unicodedata.category(letter) in ("Cc", "Cn") for letter in name):
        raise ValueError("write it as one line of text")
    return name.strip()


def _variable_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or name.startswith("whsec_"):
        raise ValueError("give the name of an environment variable, and put the value in that")
    return name


def _zone_name(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError('name a time zone, such as "Australia/Hobart"') from None
    return name


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name):
        raise ValueError("it names a folder, so write it in small letters, digits, - and _")
    return name


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _ascending(limits: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(sorted(set(limits)))


def _title(value: object) -> object:
    return value.strip().title() if isinstance(value, str) else value


def _last_word(value: object) -> object:
    """Let `oceancast.heatwave.all_clear` and `All-clear` both stand for `all_clear`."""
    return value.lower().rpartition(".")[2].replace("-", "_") if isinstance(value, str) else value


Name = Annotated[str, Field(max_length=100), AfterValidator(_one_line)]
Variable = Annotated[str, AfterValidator(_variable_name)]
Temperature = Annotated[float, Field(ge=-2, le=40)]  # in degC, so that most degF are refused
Limits = Annotated[
    tuple[Temperature, ...],
    Field(max_length=MOST_LIMITS),
    BeforeValidator(_as_list),
    AfterValidator(_ascending),
]
Client = Annotated[str, AfterValidator(_folder_name)]


class Heatwaves(Section):
    baseline: tuple[int, int] = (1993, 2022)
    moving_baseline_years: int | None = Field(default=None, ge=3, le=100)  # in place of `baseline`
    percentile: float = Field(default=90, gt=50, lt=100)
    coral_maps: bool = False  # a coral site turns them on too
    watch_days: int = Field(default=10, ge=5, le=30)  # how far a watch looks ahead
    watch_chance: float = Field(default=0.6, gt=0, le=1)
    area_share: float = Field(default=0.5, gt=0, le=1)  # of the sea, for the region-wide alert
    stale_after_days: int = Field(default=4, ge=1)
    stale_after_months: int = Field(default=3, ge=1)

    @field_validator("baseline")
    @classmethod
    def _is_a_span_of_years(cls, years: tuple[int, int]) -> tuple[int, int]:
        if not 1700 <= years[0] <= years[1] <= 2200:
            raise ValueError("write it as [first year, last year], such as [1993, 2022]")
        return years

    @model_validator(mode="after")
    def _has_one_baseline(self) -> Self:
        if self.moving_baseline_years and "baseline" in self.model_fields_set:
            raise ValueError("give baseline or moving_baseline_years, and not both")
        return self


class Site(Section):
    name: Name
    lat: float | None = Field(default=None, ge=-90, le=90)
    lon: float | None = Field(default=None, ge=-180, le=360)
    max_distance_km: float = Field(default=50, gt=0)
    depth_m: float | None = Field(default=None, ge=0, le=6000)
    logger: Annotated[tuple[Location, ...], BeforeValidator(_as_list)] = ()  # files, as exported
    logger_column: str | None = None  # of the water's temperature, if its files have several
    reading: ReadOptions = DEFAULT_OPTIONS  # of the logger's files
    timezone: Annotated[str, AfterValidator(_zone_name)] | None = None  # of the logger's days
    limit_degc: Limits = ()  # one alert, which steps up and down through them
    cold_limit_degc: Limits = ()
    coral: bool = False
    mmm_degc: Temperature | None = None  # the reef's maximum monthly mean; unset: the record's
    chlorophyll: bool = False
    client: Client | None = None  # keeps the site out of products/
    # A heatwave day counts for this site's alerts only if it passes all three filters.
    months: tuple[Annotated[int, Field(ge=1, le=12)], ...] | None = Field(None, min_length=1)
    min_category: Annotated[Category, BeforeValidator(_title)] = "Moderate"
    min_degc: Temperature | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("give both lat and lon")
        if any("://" in path and not path.startswith("s3://") for path in self.logger):
            raise ValueError("a logger's files lie in a folder, or under s3://bucket/prefix")
        if self.reading.depth_m is not None:
            raise ValueError("give depth_m beside the site's name, and not under reading")
        if self.name == AREA:
            raise ValueError(f'"{AREA}" names the region-wide alert; choose another name')
        if self.mmm_degc is not None and not self.coral:
            raise ValueError("mmm_degc is for coral alerts; add coral = true")
        if max(self.cold_limit_degc, default=-99) >= min(self.limit_degc, default=99):
            raise ValueError("cold_limit_degc must lie below limit_degc")
        return self


class Webhook(Section):
    url_env: Variable
    secret_env: Variable | None = None
    format: Form = "cloudevents"
    sites: tuple[Name, ...] | None = None  # unset: its clients' sites, or else all public ones
    clients: Annotated[tuple[Client, ...], BeforeValidator(_as_list)] = ()
    rules: tuple[RuleName, ...] | None = None
    digest: Literal["daily", "weekly"] | None = None
    events: tuple[Annotated[EventKind, BeforeValidator(_last_word)], ...] | None = None

    @property
    def name(self) -> str:
        """What the store and the logs call this endpoint. Its URL is a secret."""
        return f"{self.url_env}.{self.format}"

    @model_validator(mode="after")
    def _can_carry_its_events(self) -> Self:
        if self.format == "cap" and "published" in (self.events or ()):
            raise ValueError('CAP has no form for "published"; leave it out of events')
        if self.format == "cap" and self.digest:
            raise ValueError("CAP has no form for a digest; leave it out")
        if self.format == "apprise" and self.secret_env:
            raise ValueError("Apprise's messages cannot be signed; leave secret_env out")
        return self
