"""What the bulletin shows of one run. It is published with the run, so pages need no model."""

from datetime import date
from typing import Any

from pydantic import BaseModel, Field, model_validator

from oceancast.storage.published import Index, Release
from oceancast.storage.store import Document, Store

PANEL = "panel.json"
RUNS_TRIED = 5  # in search of one whose drawing did not fail
REMOTE = 5  # per cent. A smaller chance is not given as a number.
Series = list[float | None]
Place = tuple[float, float]  # latitude and longitude


class Course(BaseModel):
    """A quantity up to the issue time, and then its forecast with the 10-90% band."""

    observed: Series
    expected: Series
    low: Series
    high: Series


class Reading(BaseModel):
    day: date
    value: float
    anomaly: float | None = None  # for a concentration, a ratio


class Risk(BaseModel):
    """The chance of one level of an alert rule, or of a tercile, in per cent."""

    rule: str
    level: int = 1
    limit: float | None = None
    daily: list[int]
    within: int = 0  # on some day within the panel's `reach`
    onset: int = 0  # the lead, from 0, at which it first becomes likely
    days: int = 0  # for how long it then stays so
    under_way: bool = False

    @property
    def is_remote(self) -> bool:
        """Whether a limit is out of reach on every day, so that a table needs no column for it."""
        return self.limit is not None and max(self.daily) < REMOTE


class SitePanel(BaseModel):
    """`normal`, `threshold` and `earlier` span the observed steps and then the forecast's."""

    name: str
    issued: date
    water: Course
    last: Reading | None = None
    table: str | None = None
    place: Place | None = None
    cell: Place | None = None
    depth_m: float | None = None
    distance_km: float | None = None
    description: str = ""  # which water this is
    caveat: str = ""
    identity: str = ""  # changes when the water does, as when a logger is added
    filled: bool = False  # whether the last input here was gap-filled
    is_logged: bool = False
    is_filtered: bool = False  # whether only some heatwave days count for it
    sea: Series = Field(default_factory=list)  # around a logger or over a depth, on observed steps
    normal: Series = Field(default_factory=list)
    threshold: Series = Field(default_factory=list)
    stress: Course | None = None  # in degree heating weeks
    risks: list[Risk] = Field(default_factory=list)
    errors: Series = Field(default_factory=list)  # held-out RMSE, at the panel's `leads`
    earlier: dict[int, Series] = Field(default_factory=dict)  # as forecast that many steps before
    shift: float | None = None  # of the coming steps' mean since the last run; log10 if logged


class Scale(BaseModel):
    """Classes of colour. The first and the last are open-ended."""

    breaks: list[float]
    colours: list[str]
    is_bounded: bool = False  # as chances are


class Layer(BaseModel):
    """One field of the map. Its file holds whole numbers of `resolution`."""

    name: str
    title: str
    units: str
    resolution: float
    log: bool = False
    scale: Scale | None = None  # None for a field that only the touched point shows


class Grid(BaseModel):
    lat: list[float]
    lon: list[float]
    block: int  # one cell in so many is shown, along each axis
    layers: list[Layer]


class Picture(BaseModel):
    file: str
    title: str
    caption: str


class Panel(Document):
    FORMAT = 2

    issued: date
    horizon: int
    reach: int = 0  # how many days a watch looks ahead
    sites: list[SitePanel] = Field(default_factory=list)
    grid: Grid | None = None
    pictures: list[Picture] = Field(default_factory=list)
    unskilled: list[int] = Field(default_factory=list)  # leads no better than climatology
    filled_share: float = 0.0
    leanings: list[tuple[int, int]] = Field(default_factory=list)  # % of the sea likely high, low
    changes: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    baseline: str = ""
    weather: str = ""  # a sentence on the weather that was used
    weather_is_amiss: bool = False  # late, absent, or simulated over a real sea
    leads: list[int] = Field(default_factory=list)
    rmse: dict[str, Series] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Format 1 had no chances and no fields, and laid every series on one list of times."""
        if stored.get("format_version") != 1 or "times" not in stored:
            return stored
        times = stored["times"]
        horizon = stored["leads"][-1]
        past = len(times) - horizon
        return {
            **{key: stored[key] for key in ("changes", "notes", "leads", "rmse")},
            "issued": times[past - 1],
            "horizon": horizon,
            "sites": [_site_of_format_1(site, times[:past]) for site in stored["sites"]],
            "pictures": [
                {"title": row["title"], **one} for row in stored["maps"] for one in row["maps"]
            ],
        }


def _site_of_format_1(site: dict[str, Any], past: list[str]) -> dict[str, Any]:
    seen = [
        {"day": day, "value": value}
        for day, value in zip(past, site["observed"], strict=True)
        if value is not None
    ]
    expected, low, high = (site[key][len(past) :] for key in ("forecast", "low", "high"))
    return {
        **{key: site[key] for key in ("name", "table", "distance_km", "threshold")},
        "issued": past[-1],
        "last": seen[-1] if seen else None,
        "water": {"observed": site["observed"], "expected": expected, "low": low, "high": high},
    }


def newest_panel(folder: Store, until: date = date.max) -> tuple[Release, Panel] | None:
    """Return the last run that was drawn, among those that a product's folder lists."""
    runs = (folder.load("runs.json", Index) or Index()).runs
    for release in [run for run in reversed(runs) if run.issued <= until][:RUNS_TRIED]:
        if panel := folder.load_if_sound(f"{release.folder}/{PANEL}", Panel):
            return release, panel
    return None
