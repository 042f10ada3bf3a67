"""The weather that a sea forecast may read: what was observed, and ensemble forecasts of it."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import xarray as xr

FEWEST_DAYS = 365  # of past weather beside the sea's record, for a model to use any
PAST_DAYS = 30  # that a forecast reads
RUN_DAYS = 35  # of a run, that are read
# The attributes of a forecast in a region whose weather the model has not learned.
UNTAUGHT = {"weather": "This forecast rests on the sea alone.", "weather_status": "none"}


@dataclass(frozen=True, eq=False)
class Weather:
    """Daily means, on the weather's own grid or sites.

    `past` lies over (time, place...), and `runs` over (init_time, lead, member, place...), where
    lead 0 is the day of `init_time`. Either may be absent, and may reach as late as it likes: a
    forecast from day D reads the past to D, and the runs to D + 1.
    """

    past: xr.Dataset | None = None
    runs: xr.Dataset | None = None

    @property
    def is_simulated(self) -> bool:
        """Whether the runs' title says so."""
        return self.runs is not None and "simulated" in self.runs.attrs.get("title", "").lower()


@dataclass(frozen=True)
class WeatherUsed:
    """The weather that one forecast rests on."""

    run: date | None = None
    days_late: int = 0
    has_past: bool = False
    is_simulated: bool = False

    @property
    def status(self) -> Literal["forecast", "late", "past", "none"]:
        if self.run:
            return "late" if self.days_late else "forecast"
        return "past" if self.has_past else "none"

    @property
    def attributes(self) -> dict[str, str]:
        run = {"weather_run": self.run.isoformat()} if self.run else {}
        return {"weather": str(self), "weather_status": self.status, **run}

    def __str__(self) -> str:
        kind = "SIMULATED weather forecast" if self.is_simulated else "weather forecast"
        age = "1 day" if self.days_late == 1 else f"{self.days_late} days"
        return {
            "forecast": f"This forecast uses the {kind} of {self.run}.",
            "late": f"The weather forecast is {age} late. This forecast uses the {kind} of "
            f"{self.run}, and its range is wider for that.",
            "past": "This forecast uses past weather only, and no weather forecast.",
            "none": "No recent weather is to hand. This forecast rests on the sea alone, and its "
            "range is wider for that.",
        }[self.status]
