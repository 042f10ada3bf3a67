"""What the bulletin shows of one run. Published with the run, it makes the page cheap to redo."""

from datetime import date

from pydantic import BaseModel

from oceancast.storage.store import Document

PANEL = "panel.json"
Series = list[float | None]


class Map(BaseModel):
    file: str
    caption: str


class MapRow(BaseModel):
    title: str
    maps: list[Map]


class SitePlume(BaseModel):
    """Each series lies on the panel's `times`: the recent past, then the forecast."""

    name: str
    table: str
    distance_km: float | None
    observed: Series
    forecast: Series
    low: Series
    high: Series
    threshold: Series


class Panel(Document):
    units: str
    times: list[date]
    changes: list[str]
    maps: list[MapRow]
    sites: list[SitePlume]
    notes: list[str]
    leads: list[int]
    rmse: dict[str, Series]
    error_units: str
