"""Score published forecasts as their observations arrive.

The scoreboard keeps sums, which add up, so a day's work does not grow with the record.
"""

import math
from datetime import date

import numpy as np
import xarray as xr
from pydantic import BaseModel, Field, computed_field

from oceancast.tasks.publishing.index import product_folder, read_forecast, read_index
from oceancast.tasks.runs import Run
from oceancast.tasks.store import Document
from oceancast.variables import VARIABLES

SCOREBOARD = "scoreboard.json"


class Tally(BaseModel):
    """Errors at one lead, in log10 for concentrations."""

    forecasts: int = 0
    values: int = 0
    error: float = 0.0
    squared_error: float = 0.0
    climatology_squared_error: float = 0.0
    inside_interval: int = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def scores(self) -> dict[str, float]:
        count = max(self.values, 1)
        return {
            "rmse": math.sqrt(self.squared_error / count),
            "climatology_rmse": math.sqrt(self.climatology_squared_error / count),
            "bias": self.error / count,
            "coverage": self.inside_interval / count,
        }


class Scoreboard(Document):
    simulated: bool = False
    leads: dict[int, Tally] = Field(default_factory=dict)
    scored_to_lead: dict[date, int] = Field(default_factory=dict)  # for each listed issue date


def verify_forecasts(run: Run) -> None:
    """Score each issue date's first version: the one that people acted on."""
    folder, step = product_folder(run.region, run.chain), run.chain.step
    board = folder.load(SCOREBOARD, Scoreboard) or Scoreboard(simulated=run.region.simulated)
    first = {release.issued: release for release in read_index(run.region, run.chain).runs[::-1]}
    board.scored_to_lead = {day: board.scored_to_lead.get(day, 0) for day in sorted(first)}
    observed = run.observations(2 * run.chain.horizon, [run.chain.target])[run.chain.target]
    for issued, done in board.scored_to_lead.items():
        due = [
            lead
            for lead in run.chain.reported_leads
            if done < lead <= step.between(issued, run.issued)
        ]
        if not due:
            continue
        forecast = read_forecast(run.region, run.chain, first[issued])
        for lead in due:
            if lead <= forecast.sizes["time"]:
                tally = board.leads.setdefault(lead, Tally())
                _add(tally, forecast.isel(time=lead - 1), observed, run)
        board.scored_to_lead[issued] = due[-1]
    folder.save(SCOREBOARD, board)


def _add(tally: Tally, forecast: xr.Dataset, observed: xr.DataArray, run: Run) -> None:
    name = run.chain.published_as
    # Cells of a box that has since been changed are simply not scored.
    places = {axis: forecast[axis] for axis in forecast[name].dims}
    truth = observed.reindex(time=[forecast.time.to_numpy()]).isel(time=0)
    if set(truth.dims) != set(places):
        return
    fields = [truth.reindex(places), *(forecast[name + end] for end in ("", "_p10", "_p90"))]
    values = np.stack(fields).astype("f8")
    if VARIABLES[run.chain.target].log:
        values = np.log10(np.where(values > 0, values, np.nan))
    seen = np.isfinite(values).all(axis=0)
    actual, expected, low, high = values[:, seen]
    error = expected - actual
    anomaly = forecast[f"{name}_anomaly"].to_numpy()[seen]
    tally.forecasts += int(seen.any())
    tally.values += int(seen.sum())
    tally.error += float(error.sum())
    tally.squared_error += float((error**2).sum())
    tally.climatology_squared_error += float(((error - anomaly) ** 2).sum())
    tally.inside_interval += int(((low <= actual) & (actual <= high)).sum())
