"""The [weather] table."""

from typing import Self

from pydantic import Field, model_validator

from oceancast.config.base import Location
from oceancast.config.feeds import Feed
from oceancast.config.sources import SourceTable
from oceancast.positions import Box, width_of
from oceancast.steps import Step
from oceancast.variables import FORECAST_WEATHER, PAST_WEATHER

PAST, RUNS = "weather", "weather forecasts"  # the roles of its two feeds


class WeatherSource(SourceTable):
    TABLE, KNOWN_VARIABLES = "weather", PAST_WEATHER

    forecasts: tuple[Location, ...] = ()  # files of ensemble runs
    catalogue: str = "https://stac.dynamical.org/catalog.json"
    past_runs: int = Field(default=52, ge=0)  # the weeks from which GEFS's skill is first learned
    credit: str | None = None  # the files' producers, named in every product

    @model_validator(mode="after")
    def _keys_suit_the_source(self) -> Self:
        others = {"catalogue", "past_runs"} if self.source == "files" else {"forecasts"}
        if idle := sorted(others & self.model_fields_set):
            raise ValueError(f'{idle[0]} does not go with source = "{self.source}"')
        return self

    def feeds(self, bbox: Box | None) -> dict[str, Feed]:
        """Return the weather's feeds, by role.

        The past and the runs have an archive each, so each may lie on its own grid. Files are read
        a little beyond the box, since their grid may be coarser than it.
        """
        if bbox and self.source == "files":
            west, south, east, north = bbox
            margin = min(2.5, (360 - width_of(bbox)) / 3)
            bbox = west - margin, max(south - 2.5, -90), east + margin, min(north + 2.5, 90)
        past = tuple(name for name in PAST_WEATHER if name in (self.variables or PAST_WEATHER))
        ahead = tuple(name for name in past if name in FORECAST_WEATHER)
        feeds = {PAST: Feed("weather", self.source, Step.DAY, past, None, self, bbox)}
        if ahead and (self.forecasts or self.source != "files"):
            source = f"{self.source}-forecasts"
            feeds[RUNS] = Feed("weather-forecasts", source, Step.DAY, ahead, None, self, bbox)
        return feeds
