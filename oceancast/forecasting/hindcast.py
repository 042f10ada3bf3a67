"""Train the service's model on the start of a record, and forecast the rest as it would."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import pandas as pd
import xarray as xr

from oceancast.cluster import in_parallel
from oceancast.errors import InputError
from oceancast.forecasting.target import with_target
from oceancast.model_store.model import Model
from oceancast.models.data.anomalies import is_logged
from oceancast.models.data.inputs import Inputs
from oceancast.models.hindcasting import hindcast
from oceancast.models.recipes import BASELINES, Recipe, recipe_for
from oceancast.models.training.rounds import FULL, Effort
from oceancast.sources.places import require_size
from oceancast.steps import Step, times_of
from oceancast.weather import Weather

log = logging.getLogger(__name__)

HAD = {
    "forecast": "that day's weather forecast",
    "late": "an older weather forecast",
    "past": "past weather only",
    "none": "no weather",
}


class Hindcast:
    def __init__(
        self,
        record: xr.Dataset,
        name: str,
        train_until: date,
        leads: Sequence[int],
        model: str = "blend",
        effort: Effort = FULL,
        weather: Weather | None = None,
    ) -> None:
        record, self.target = with_target(record, name)
        self.name = name
        self.model_name, self.weather = model, weather
        times = times_of(record)
        step = Step.of(times)
        require_size(record[self.target][0].size, step)
        recipe = _recipe(step, model)
        if max(leads) > recipe.horizon:
            raise InputError(f"Forecasts reach {recipe.horizon} {step}s. Choose shorter --leads.")
        if pd.Timestamp(train_until) < times[0]:
            raise InputError(
                f"The input starts on {times[0]:%Y-%m-%d}. Choose a later --train-until."
            )
        calendar = step.calendar(times[0], times[-1])
        self.observed = record.load().reindex(time=calendar, copy=False)
        training = self.observed.sel(time=slice(None, pd.Timestamp(train_until)))
        self.model = Model.train(
            Inputs(training, weather=weather, map=partial(in_parallel, None)),
            self.target,
            recipe,
            effort,
        )
        for note in self.model.forecaster.notes:
            log.warning("%s", note)
        later = len(calendar) - training.sizes["time"]
        self.observed = self.observed.isel(time=slice(-(later + self.model.steps_read), None))
        log.info("Forecasting from every %s after training", step)
        inputs = self.model.inputs(self.observed, weather=weather)
        self.made, self.scorecard = hindcast(self.model.forecaster, inputs, leads, model=model)

    @property
    def scoring(self) -> str:
        """Say in what units, and on a large sea at how many cells, the scores are."""
        scored, sea = len(self.scorecard.cells), self.model.forecaster.climatology.layout.size
        units = ", in log10" if is_logged(self.target) else ""
        return f"{units}, at {scored:,} of {sea:,} cells" if scored < sea else units

    def forecasts(self) -> xr.Dataset:
        """Return NAME, NAME_p10 and NAME_p90 over (forecast_reference_time, lead, place...)."""
        forecasts = self.made.copy()
        for field in forecasts.values():
            field.attrs = dict(self.observed[self.target].attrs)
        names = {"value": self.name, "p10": f"{self.name}_p10", "p90": f"{self.name}_p90"}
        weather = {"weather": self.weather_note} if self.weather_note else {}
        return forecasts.rename(names).assign_attrs(model=str(self.model_name), **weather)

    @property
    def weather_note(self) -> str:
        """Say what weather the forecasts had, if they had any."""
        if "weather_status" not in self.made.coords:
            return ""
        counts = self.made["weather_status"].to_series().value_counts()
        had = (f"{counts[status]} had {words}" for status, words in HAD.items() if status in counts)
        note = f"Of {counts.sum()} forecasts, {', '.join(had)}."
        if self.weather and self.weather.is_simulated:
            note += " The weather forecasts are SIMULATED, so this is not real-world skill."
        return note

    def skill(self, *, maps: bool = False) -> xr.Dataset | None:
        """Score the chosen model first, and then the others, unless nothing could be verified."""
        card, climatology = self.scorecard, self.model.forecaster.climatology
        if not card.by_block.any():
            return None
        scores = card.scores(climatology.scale)
        for name in ("rmse", "bias", "anomaly_correlation", "crps", "coverage") if maps else ():
            scores[f"{name}_by_cell"] = card.score_map(name, climatology)
        others = [n for n in scores.indexes["model"] if n not in ("blend", self.model_name)]
        weather = {"weather": self.weather_note} if self.weather_note else {}
        return scores.sel(model=[str(self.model_name), *others]).assign_attrs(weather)


def _recipe(step: Step, model: str) -> Recipe:
    """One model is trained with the cheap baselines beside it, and forecasts without them."""
    recipe = recipe_for(step)
    names = [member.name for member in recipe.members]
    if model == "blend":
        return recipe
    if model not in names:
        raise InputError(f"For one value a {step}, --model is blend or one of: {', '.join(names)}.")
    kept = (*(member.name for member in BASELINES), model)
    return replace(
        recipe, members=tuple(member for member in recipe.members if member.name in kept)
    )
