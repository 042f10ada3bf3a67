"""Train a forecaster, in a validation round and a final one."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Indices
from oceancast.errors import InputError
from oceancast.fingerprint import fingerprint
from oceancast.models import RECIPE_VERSIONS
from oceancast.models.calibration import spread
from oceancast.models.calibration.calibration import Calibration
from oceancast.models.calibration.hindcasts import Hindcasts
from oceancast.models.calibration.terciles import Terciles
from oceancast.models.data import tiles
from oceancast.models.data.anomalies import Anomalies, Climatology, calendar_of, usable_variables
from oceancast.models.data.inputs import Inputs
from oceancast.models.data.layout import Layout
from oceancast.models.data.statistics import with_statistics
from oceancast.models.data.tiled_statistics import fit_in_tiles, survey
from oceancast.models.data.weather.climatology import WeatherClimatology
from oceancast.models.forecaster import Forecaster
from oceancast.models.members.member import Member, TrainedMembers
from oceancast.models.members.weather.uncertainty import (
    with_own_weather_errors,
    with_weather_errors,
)
from oceancast.models.recipes import Recipe, recipe_for
from oceancast.models.training.resuming import SavedProgress
from oceancast.models.training.rounds import FULL, Effort, TrainingRound
from oceancast.steps import FEWEST_STEPS, Step, times_of

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.2
HELD_OUT_VALUES = 12_000_000  # for each member; starts and cells are thinned to fit
HELD_OUT_STARTS = 250  # that thinning leaves, if there are as many
TRAINING_CELLS = 1500  # of a tiled sea


def train(
    inputs: Inputs,
    target: str,
    *,
    fill: Callable[[pd.Timestamp], xr.Dataset | None] = lambda _: None,
    effort: Effort = FULL,
    horizon: int | None = None,
    previous: Forecaster | None = None,
    recipe: Recipe | None = None,
    resume: bytes | None = None,
    on_checkpoint: Callable[[bytes], None] | None = None,
    on_validation: Callable[[Forecaster], None] | None = None,
    clock: Callable[[], float] | None = None,
) -> Forecaster:
    """Train on the whole record.

    A validation round holds out the record's end, to learn the blend and its errors there, and
    `on_validation` receives its forecaster. A final round lets the members learn from that end too.
    Fine-tuning from `previous` is a final round alone, unless the record has outgrown that model.

    `fill` returns the record with its gaps filled, by a filler that has learned from nothing after
    the given step. To go on after a kill, repeat the call with the last bytes that `on_checkpoint`
    received as `resume`.
    """
    observed = inputs.observed
    if target not in observed:
        raise InputError(f"The input has no variable {target!r} to forecast.")
    recipe = recipe or recipe_for(Step.of(times_of(observed)))
    times, horizon = calendar_of(observed, recipe.step), horizon or recipe.horizon
    tiled = tiles.is_tiled(observed, recipe.step)
    # A tiled sea's scales and steps come from a sample of its cells.
    layout, region = survey(inputs, target) if tiled else (Layout.of(observed[target]), observed)
    steps = observed_steps(region, target, recipe.step)
    members, notes = choose_members(recipe, len(steps), layout)
    variables = usable_variables(observed, target, layout)
    weather, weather_notes = _weather(inputs, recipe, layout, times)
    notes += weather_notes
    if previous and _is_outgrown(previous, variables, horizon, members, weather):
        log.info("The record or the settings have outgrown the last model, so training starts anew")
        previous = None
    if previous:
        layout = previous.climatology.layout
        layout.require_same_places(observed)

    places = Layout.of(region[target]) if tiled else layout
    climatology = Climatology.fit(recipe.cycle, places, region, variables, times)
    if previous:  # its networks and errors are in these units
        climatology = replace(climatology, scales=previous.climatology.scales)
    identity = fingerprint(
        RECIPE_VERSIONS[recipe.step],
        variables,
        times[[0, -1]].tolist(),
        climatology.weights.sum(axis=(1, 2)).tolist(),
        horizon,
        asdict(effort),
        previous and previous.trained_until,
        weather and (weather.terms, weather.weights.sum().item(), weather.skill.sum().item()),
    )
    progress = SavedProgress(identity, resume, on_checkpoint)

    def fit(normals: Climatology, earlier: Forecaster | None) -> tuple[Anomalies, TrainedMembers]:
        normals = replace(normals, weather=weather)
        if tiled:
            whole = fit_in_tiles(normals.anomalies(Inputs(region), times), layout, inputs, horizon)
            data = tiles.read_part(whole.part(layout.sample(TRAINING_CELLS)), inputs, times)
        else:
            data = normals.anomalies(replace(inputs, filled=fill(normals.last)), times)
            data = with_statistics(data, horizon)
        until = times.searchsorted(normals.last, "right")
        log.info("Training %s up to %s", ", ".join(m.name for m in members), normals.last.date())
        states = {}
        for member in members:
            before = earlier.members.states[member.name] if earlier else None
            round_ = TrainingRound(horizon, int(until), effort, before, clock=clock)
            name = f"{member.name} to step {until}"
            states[member.name] = progress.state(name, partial(member.fit, data), round_)
        return data, TrainedMembers(members, states)

    start, until = previous, first_held_out(steps, recipe.step)
    if start is None:
        early = Climatology.fit(recipe.cycle, places, region, variables, times[:until])
        data, trained = fit(replace(early, scales=climatology.scales), None)
        log.info("Calibrating on %s to %s", times[until].date(), times[-1].date())
        data = with_weather_errors(data, trained, until)
        calibration = Calibration.fit(trained.names, _held_out(trained, data, until, effort))
        calibration = calibration.renumbered(
            layout.cells_of(data.layout)[calibration.scorecard.cells]
        )
        start = Forecaster(recipe, _whole(data), trained, calibration, None, notes)
        del data
        if on_validation:
            unbiased = replace(calibration, mean_errors=0 * calibration.mean_errors)
            on_validation(replace(start, calibration=unbiased))  # it will replay those very steps
    if weather and start.climatology.weather:
        weather = weather.after(start.climatology.weather)
    data, trained = fit(climatology, start)
    data = with_own_weather_errors(data, trained)
    calibration = start.calibration
    if recipe.rescales_errors and not previous:
        calibration = calibration.widened(spread.calmness(data, until))
    terciles = Terciles.fit(data) if recipe.gives_terciles else None
    return Forecaster(recipe, _whole(data), trained, calibration, terciles, notes)


def _weather(
    inputs: Inputs, recipe: Recipe, layout: Layout, times: pd.DatetimeIndex
) -> tuple[WeatherClimatology | None, tuple[str, ...]]:
    """Return the weather's climatology, if there is weather to learn from, and any notes."""
    if inputs.weather is None:
        return None, ()
    if recipe.step is not Step.DAY:
        raise InputError("Weather drives daily forecasts only, and this record is monthly.")
    if tiles.is_tiled(inputs.observed, recipe.step):
        return None, (f"The weather is not used on a grid of over {tiles.MOST_WHOLE:,} cells.",)
    weather = WeatherClimatology.fit(inputs.weather, layout, inputs.observed, times)
    if weather is None:
        why = "That needs a year of days beside the sea's record, and there were fewer at the time."
        return None, (f"This model was trained without weather. {why}",)
    if lacking := np.count_nonzero(~weather.covered):
        return weather, (f"The weather misses {lacking} of {len(weather.covered)} places.",)
    return weather, ()


def _whole(data: Anomalies) -> Climatology:
    return data.climatology.whole or data.climatology


def _is_outgrown(
    model: Forecaster,
    variables: tuple[str, ...],
    horizon: int,
    members: tuple[Member, ...],
    weather: WeatherClimatology | None,
) -> bool:
    before = model.climatology.weather
    if (weather and weather.terms) != (before and before.terms):
        return True
    wanted = variables, horizon, tuple(member.name for member in members)
    return (model.climatology.variables, model.horizon, model.members.names) != wanted


def _held_out(members: TrainedMembers, data: Anomalies, until: int, effort: Effort) -> Hindcasts:
    """Hindcast the steps from `until` on, at as many cells and starts as the effort allows."""
    every = np.arange(until - 1, len(data.times) - 1)
    budget = int(HELD_OUT_VALUES * np.clip(effort.share, 0.1, 1)) // len(data.climatology.leads)
    cells = data.layout.sample(min(max(budget // min(HELD_OUT_STARTS, len(every)), 256), 4096))
    starts = every[:: -(-len(every) // max(budget // len(cells), 60))]
    return Hindcasts.of(data, starts, cells, members.predict(data, starts, cells))


def observed_steps(observed: xr.Dataset, target: str, step: Step) -> Indices:
    """Return the positions, on a full calendar, of the steps at which the target was seen."""
    field = observed[target]
    seen = xr.ufuncs.isfinite(field).any([dim for dim in field.dims if dim != "time"]).to_numpy()
    stamps = times_of(observed)
    if seen.sum() < FEWEST_STEPS:
        raise InputError(
            f"{target} has values for {seen.sum()} {step}s, and a forecast needs at least "
            f"{FEWEST_STEPS}. Give a longer record."
        )
    calendar = step.calendar(stamps.min(), stamps.max())
    return np.sort(calendar.get_indexer(stamps[seen]))


def first_held_out(steps: Indices, step: Step) -> int:
    """Find the first step to hold out. Under a year it is half, as errors are hardest to learn."""
    share = HELD_OUT_SHARE if len(steps) >= step.per_year else 0.5
    return int(steps[int(len(steps) * (1 - share))])


def choose_members(
    recipe: Recipe, steps: int, layout: Layout
) -> tuple[tuple[Member, ...], tuple[str, ...]]:
    """Return the members that a record with so many observed steps can train, and any notes."""
    years = steps / recipe.step.per_year
    suited = tuple(m for m in recipe.members if layout.is_grid or m.name not in recipe.on_maps_only)
    if not suited:
        raise InputError("That model reads maps. For a table of sites, choose another.")
    able = tuple(member for member in suited if member.years_needed <= years)
    if len(able) == len(suited):
        return able, ()
    lacking = ", ".join(
        f"{m.name} (needs {m.years_needed:g} years)" for m in suited if m not in able
    )
    short = f"The record has {steps} observed {recipe.step}s, too short to train {lacking}."
    if not able:
        raise InputError(f"{short} Give a longer record, or choose a baseline.")
    notes = [f"{short} The forecast uses {', '.join(member.name for member in able)}."]
    if years < 1:
        notes.append("Under a year of data shows no seasonal cycle, so anomalies are a poor guide.")
    return able, tuple(notes)
