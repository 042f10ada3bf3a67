"""Forecast from past steps: to score a forecaster, and to bring its calibration up to date."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from oceancast import progress
from oceancast.arrays import Floats, Indices
from oceancast.errors import InputError
from oceancast.models.calibration.calibration import Calibration
from oceancast.models.calibration.hindcasts import Hindcasts
from oceancast.models.calibration.scorecard import Scorecard
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.inputs import ISSUED, Inputs
from oceancast.models.data.layout import in_batches
from oceancast.models.forecaster import VALUES_AT_ONCE, Forecaster
from oceancast.models.members.member import TrainedMembers
from oceancast.models.prediction import Prediction
from oceancast.steps import times_of

SCORED_WHOLE = 1024  # cells


class Hindcast(NamedTuple):
    forecasts: xr.Dataset  # value, p10 and p90 over (forecast_reference_time, lead, place...)
    scorecard: Scorecard


def hindcast(
    forecaster: Forecaster,
    inputs: Inputs,
    leads: Sequence[int] | None = None,
    *,
    starts: pd.DatetimeIndex | None = None,
    model: str = "blend",
) -> Hindcast:
    """Forecast from each step since the last that was trained on, as the service would have.

    The members stay as they are, and the calibration learns at each month's end. With `starts`,
    forecast from those alone, and learn nothing.
    """
    members, climatology, sea = forecaster.members, forecaster.climatology, forecaster.sea
    chosen = climatology.leads if leads is None else np.array(leads)
    if not np.isin(chosen, climatology.leads).all():
        raise InputError(f"The model forecasts leads 1 to {forecaster.horizon}, not {leads}.")
    if model not in ("blend", *members.names):
        raise InputError(f"No model {model!r}. Choose from: {', '.join(members.names)}.")
    sample = sampled(forecaster)
    card = Scorecard.empty(members.names, chosen, _scored_cells(sample), map_members=True)
    issued = _after_training(forecaster, inputs) if starts is None else starts
    batches, results = [], []
    for then, made in _walk(sample, inputs, issued, learns=starts is None):
        card = then.calibration.scored(card, made, _blended(then, made))
        if forecaster.is_tiled:
            calibration = then.calibration.renumbered(forecaster.calibration.scorecard.cells)
            batches.append(
                (replace(forecaster, calibration=calibration), made.data.times[made.starts])
            )
        else:
            results.append(_quantiles(model, chosen, then, made.data, made.starts, made))
    if forecaster.is_tiled:
        results = forecaster.in_tiles(partial(_quantiles, model, chosen), inputs, batches)
        card = replace(card, cells=forecaster.calibration.scorecard.cells)
    fields = {
        name: climatology.layout.scatter(np.concatenate([batch.pop(0) for batch in results]))
        for name in ("value", "p10", "p90")
    }
    forecasts = xr.Dataset(
        {name: ((ISSUED, "lead", *sea.dims), values) for name, values in fields.items()},
        {ISSUED: issued, "lead": chosen, **sea.coords},
    )
    if weather := made.data.weather:
        used = [weather.used(int(at)).status for at in made.data.times.get_indexer(issued)]
        forecasts = forecasts.assign_coords(weather_status=(ISSUED, used))
    return Hindcast(forecasts, card)


def predictions(forecaster: Forecaster, inputs: Inputs) -> Iterator[Prediction]:
    """Yield what `hindcast` predicts, some starts at a time, to draw trajectories from."""
    for then, made in _walk(forecaster, inputs, _after_training(forecaster, inputs), learns=True):
        yield _everywhere(then, made.data, made.starts, made, "blend", then.climatology.leads)


def recalibrated(forecaster: Forecaster, inputs: Inputs) -> Forecaster:
    """Bring the calibration up to the record's last step. No member changes."""
    if forecaster.is_tiled:
        learned = recalibrated(sampled(forecaster), inputs).calibration
        cells = forecaster.calibration.scorecard.cells
        return replace(forecaster, calibration=learned.renumbered(cells))
    step, calibration, times = forecaster.step, forecaster.calibration, times_of(inputs.observed)
    reaching = step.shift(calibration.last, 1 - forecaster.horizon)
    first, last = max(reaching, forecaster.trained_until, times.min()), times.max()
    if last <= max(calibration.last, first):
        return forecaster
    data, starts = forecaster.read(inputs, step.calendar(first, last))
    cells = calibration.scorecard.cells
    forecasts = forecaster.members.predict(data, starts, cells)
    new = Hindcasts.of(data, starts, cells, forecasts, _since(calibration, data, last))
    card = calibration.scored(calibration.scorecard, new, _blended(forecaster, new))
    return replace(forecaster, calibration=replace(calibration.updated(new, last), scorecard=card))


def sampled(forecaster: Forecaster) -> Forecaster:
    """Narrow a tiled sea's forecaster to the cells at which its calibration is verified."""
    part, cells = forecaster.narrowed(forecaster.calibration.scorecard.cells)
    return replace(part, calibration=part.calibration.renumbered(cells))


def _after_training(forecaster: Forecaster, inputs: Inputs) -> pd.DatetimeIndex:
    return forecaster.step.calendar(forecaster.trained_until, times_of(inputs.observed).max())


def _scored_cells(forecaster: Forecaster) -> Indices:
    """All of a small sea, or else a sample that holds the calibration's verified cells."""
    layout, verified = forecaster.climatology.layout, forecaster.calibration.scorecard.cells
    count = max(forecaster.recipe.scored_cells or layout.size, len(verified))
    return layout.sample(count if layout.size > SCORED_WHOLE else layout.size)


def _walk(
    forecaster: Forecaster, inputs: Inputs, starts: pd.DatetimeIndex, *, learns: bool
) -> Iterator[tuple[Forecaster, Hindcasts]]:
    """Run every member at the scored cells, in batches, each with the forecaster of its day."""
    (data, positions), horizon = forecaster.read(inputs, starts), forecaster.horizon
    scored, verified = _scored_cells(forecaster), forecaster.calibration.scorecard.cells
    recent = np.empty((len(forecaster.members.names), 0, horizon, len(verified)), np.float32)
    for rows, forecasts in _by_month(forecaster.members, data, positions, scored):
        batch, calibration, last = positions[rows], forecaster.calibration, starts[rows[-1]]
        yield forecaster, Hindcasts.of(data, batch, scored, forecasts)
        progress.report("Forecasting", rows[-1] + 1, len(starts))
        if learns:
            recent = np.hstack([recent, forecasts[..., scored.searchsorted(verified)]])
        if learns and calibration.last < last == forecaster.step.month_end_by(last):
            issued = batch[-1] + np.arange(1 - recent.shape[1], 1)
            new = Hindcasts.of(data, issued, verified, recent, _since(calibration, data, last))
            forecaster = replace(forecaster, calibration=calibration.updated(new, last))
            recent = recent[:, -horizon:]


def _by_month(
    members: TrainedMembers, data: Anomalies, starts: Indices, cells: Indices
) -> Iterator[tuple[Indices, Floats]]:
    """Yield some rows of `starts` and the members' forecasts, never past a month's end."""
    most = VALUES_AT_ONCE // (len(data.climatology.leads) * data.layout.size)
    for rows in in_batches(np.arange(len(starts)), most):
        ends = np.flatnonzero(np.diff(data.times[starts[rows]].month)) + 1
        forecasts = members.predict(data, starts[rows], cells)
        yield from zip(np.split(rows, ends), np.split(forecasts, ends, axis=1), strict=True)


def _since(calibration: Calibration, data: Anomalies, last: pd.Timestamp) -> range:
    """The steps that a calibration has not seen, up to `last`."""
    step, first = data.climatology.step, data.times[0]
    return range(step.between(first, calibration.last) + 1, step.between(first, last) + 1)


def _blended(forecaster: Forecaster, made: Hindcasts) -> Floats:
    return made.blended(forecaster.calibration.weights) + forecaster.bias[:, made.cells]


def _quantiles(
    model: str,
    leads: Indices,
    forecaster: Forecaster,
    data: Anomalies,
    starts: Indices,
    made: Hindcasts | None = None,
) -> list[Floats]:
    return list(_everywhere(forecaster, data, starts, made, model, leads).quantiles(leads).values())


def _everywhere(
    forecaster: Forecaster,
    data: Anomalies,
    starts: Indices,
    made: Hindcasts | None,
    model: str,
    leads: Indices,
) -> Prediction:
    """Complete one model's forecast at some leads. Only members with weight there are run."""
    calibration, cells = forecaster.calibration, np.arange(data.layout.size)
    weights, bias, widening = calibration.weights, forecaster.bias, np.ones(1, np.float32)
    if model != "blend":
        weights = np.tile(np.equal(calibration.members, model), (len(weights), 1))
        bias, widening = 0 * bias, calibration.widening[calibration.members.index(model), :, None]
    anomaly, rest = np.tile(bias, (len(starts), 1, 1)), cells
    if made:
        anomaly[..., made.cells] += made.blended(weights)
        rest = np.setdiff1d(cells, made.cells)
    if len(rest):
        wanted = weights * np.isin(data.climatology.leads, leads)[:, None]
        anomaly[..., rest] += forecaster.members.blend(wanted, data, starts, rest)
    prediction = forecaster.prediction(data, starts, cells, anomaly)
    return replace(prediction, sizes=prediction.sizes * widening)
