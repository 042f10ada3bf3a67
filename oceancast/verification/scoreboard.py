"""Score published forecasts as their observations arrive.

The scoreboard keeps sums, which add up, so a day's work does not grow with the record.
"""

from datetime import date
from typing import Any

import numpy as np
import xarray as xr
from pydantic import BaseModel, Field, computed_field, model_validator

from oceancast.steps import times_of
from oceancast.storage.published import Release, product_folder, read_forecast, read_index
from oceancast.storage.runs import Run
from oceancast.storage.store import Document
from oceancast.variables import VARIABLES
from oceancast.verification.tally import Tally

SCOREBOARD = "scoreboard.json"
SUMS = Tally._fields[:5]


class StoredTally(BaseModel):
    """The sums of a `Tally` at one lead, in log10 for concentrations."""

    forecasts: int = 0
    values: int = 0
    error: float = 0.0
    squared_error: float = 0.0
    climatology_squared_error: float = 0.0
    inside_interval: int = 0

    def add(self, more: Tally) -> None:
        self.forecasts += bool(more.values)
        for name in SUMS:
            total = getattr(self, name)
            setattr(self, name, total + type(total)(getattr(more, name)))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def scores(self) -> dict[str, float]:
        scores = Tally(max(self.values, 1), *(getattr(self, name) for name in SUMS[1:])).scores()
        return {x: float(scores[x]) for x in ("rmse", "climatology_rmse", "bias", "coverage")}


class Scores(BaseModel):
    leads: dict[int, StoredTally] = Field(default_factory=dict)
    scored_to_lead: dict[date, int] = Field(default_factory=dict)  # for each listed issue date


class Scoreboard(Scores, Document):
    """The scores of live runs, with those of other runs beside them."""

    FORMAT = 2

    simulated: bool = False
    replays: Scores = Field(default_factory=Scores)
    unsorted: Scores = Field(default_factory=Scores)  # of runs whose mode was not recorded

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Format 1 added live runs and replays together."""
        if stored.get("format_version") == 1:
            return {"simulated": stored["simulated"], "unsorted": stored}
        return stored


def verify_forecasts(run: Run) -> None:
    """Score every lead that has been observed by the run's date, live runs apart from replays."""
    folder, runs = product_folder(run.region, run.chain), read_index(run.region, run.chain).runs
    board = folder.load(SCOREBOARD, Scoreboard) or Scoreboard(simulated=run.region.simulated)
    for mode, scores in (("live", board), ("replay", board.replays), (None, board.unsorted)):
        _score([release for release in runs if release.mode == mode], scores, run)
    folder.save(SCOREBOARD, board)


def _score(releases: list[Release], scores: Scores, run: Run) -> None:
    """Score each issue date's first version: the one that people acted on."""
    step, first = run.chain.step, {release.issued: release for release in releases[::-1]}
    scores.scored_to_lead = {day: scores.scored_to_lead.get(day, 0) for day in sorted(first)}
    for issued, done in scores.scored_to_lead.items():
        reached = step.between(issued, run.issued)
        due = [lead for lead in run.chain.reported_leads if done < lead <= reached]
        if not due or (forecast := read_forecast(run.region, run.chain, first[issued])) is None:
            continue
        valid = times_of(forecast)[np.array(due) - 1].intersection(run.calendar)
        observed = run.archive.read(run.snapshot, [run.chain.target], valid)[run.chain.target]
        for lead in due:
            tally = scores.leads.setdefault(lead, StoredTally())
            _add(tally, forecast.isel(time=lead - 1), observed, run)
        scores.scored_to_lead[issued] = due[-1]


def _add(tally: StoredTally, forecast: xr.Dataset, observed: xr.DataArray, run: Run) -> None:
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
    anomaly = forecast[f"{name}_anomaly"].to_numpy()[seen].astype("f8")
    tally.add(Tally.of(anomaly, actual - expected + anomaly, (low <= actual) & (actual <= high)))
