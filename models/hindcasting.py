"""Forecast from past steps: to score a forecaster, and to bring its calibration up to date."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from oceancast import progress
from oceancast.errors import InputError
from oceancast.models.calibration.hindcasts import Hindcasts
from oceancast.models.calibration.scorecard import Scorecard
from oceancast.models.data.inputs import ISSUED, Inputs
from oceancast.models.data.layout import in_batches
from oceancast.models.forecaster import VALUES_AT_ONCE, Dates, Forecaster
from oceancast.steps import times_of


class Hindcast(NamedTuple):
    forecasts: xr.Dataset  # value, p10 and p90 over (forecast_reference_time, lead, place...)
    scorecard: Scorecard


def hindcast(
    forecaster: Forecaster,
    inputs: Inputs,
    leads: Sequence[int] | None = None,
    *,
    starts: Dates | None = None,
    model: str = "blend",
) -> Hindcast:
    """Forecast from past steps: by default, from each since the last that was trained on.

    Every member is run and scored at a sample of cells. Elsewhere only those with weight are run.
    """
    members, climatology, sea = forecaster.members, forecaster.climatology, forecaster.sea
    chosen = climatology.leads if leads is None else np.array(leads)
    if not np.isin(chosen, climatology.leads).all():
        raise InputError(f"The model forecasts leads 1 to {forecaster.horizon}, not {leads}.")
    if model not in ("blend", *members.names):
        raise InputError(f"No model {model!r}. Choose from: {', '.join(members.names)}.")
    if starts is None:
        starts = forecaster.step.calendar(forecaster.trained_until, times_of(inputs.observed).max())
    data, positions = forecaster.read(inputs, starts)
    cells, scored = np.arange(data.layout.size), data.layout.sample(forecaster.recipe.scored_cells)
    rest = np.setdiff1d(cells, scored)
    card = Scorecard.empty(members.names, chosen, scored, map_members=True)
    shape = (len(positions), len(chosen), *sea.shape)
    fields = {name: np.empty(shape, np.float32) for name in ("value", "p10", "p90")}
    at_once = VALUES_AT_ONCE // (forecaster.horizon * len(cells))
    for rows in in_batches(np.arange(len(positions)), at_once):
        calibration, batch = forecaster.calibration, positions[rows]
        weights, widening = calibration.weights, np.ones(1, np.float32)
        made = Hindcasts.of(data, batch, scored, members.predict(data, batch, scored))
        card = calibration.scored(card, made, made.blended(weights))
        if model != "blend":
            weights = np.tile(np.equal(members.names, model), (len(weights), 1))
            widening = calibration.widening[members.names.index(model), :, None]
        blended = np.empty((len(batch), len(weights), len(cells)), np.float32)
        blended[..., scored] = made.blended(weights)
        if len(rest):
            blended[..., rest] = members.blend(weights, data, batch, rest)
        prediction = forecaster.prediction(data, batch, cells, blended)
        prediction = replace(prediction, sizes=prediction.sizes * widening)
        for name, values in prediction.quantiles(chosen).items():
            fields[name][rows] = data.layout.scatter(values)
        progress.report("Forecasting", rows[-1] + 1, len(positions))
    forecasts = xr.Dataset(
        {name: ((ISSUED, "lead", *sea.dims), values) for name, values in fields.items()},
        {ISSUED: data.times[positions], "lead": chosen, **sea.coords},
    )
    return Hindcast(forecasts, card)


def recalibrated(forecaster: Forecaster, inputs: Inputs) -> Forecaster:
    """Bring the calibration up to the record's last step. No member changes."""
    step, calibration, times = forecaster.step, forecaster.calibration, times_of(inputs.observed)
    reaching = step.shift(calibration.last, 1 - forecaster.horizon)
    first, last = max(reaching, forecaster.trained_until, times.min()), times.max()
    if last <= max(calibration.last, first):
        return forecaster
    data, starts = forecaster.read(inputs, step.calendar(first, last))
    starts, cells = starts[:-1], calibration.scorecard.cells
    verified = range(step.between(data.times[0], calibration.last) + 1, len(data.times))
    forecasts = forecaster.members.predict(data, starts, cells)
    new = Hindcasts.of(data, starts, cells, forecasts, verified)
    card = calibration.scored(calibration.scorecard, new, new.blended(calibration.weights))
    return replace(forecaster, calibration=replace(calibration.updated(new, last), scorecard=card))
