"""Train a forecaster in rounds, with the progress that lets a killed training go on."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Indices
from oceancast.errors import InputError, StoreError
from oceancast.fingerprint import fingerprint
from oceancast.models.calibration import spread
from oceancast.models.calibration.calibration import Calibration
from oceancast.models.calibration.outside import LiveRecord
from oceancast.models.calibration.terciles import Terciles
from oceancast.models.data.anomalies import Anomalies, Climatology, calendar_of
from oceancast.models.data.layout import Layout
from oceancast.models.design import (
    FULL,
    Design,
    Effort,
    Lesson,
    Member,
    design_for,
)
from oceancast.models.fitted import Fitted
from oceancast.models.forecaster import Forecaster
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.steps import FEWEST_STEPS, Step, times_of

log = logging.getLogger(__name__)


def train(
    observed: xr.Dataset,
    target: str,
    *,
    fill: Callable[[pd.Timestamp], xr.Dataset] | None = None,
    effort: Effort = FULL,
    horizon: int | None = None,
    previous: Forecaster | None = None,
    design: Design | None = None,
    resume: bytes | None = None,
    on_checkpoint: Callable[[bytes], None] | None = None,
    on_trial: Callable[[Forecaster], None] | None = None,
    clock: Callable[[], float] | None = None,
) -> Forecaster:
    """Train on the whole record.

    A trial round holds out the record's end, to learn the blend and its errors there, and a final
    round lets the members learn from that end too. Fine-tuning from `previous` is a final round
    alone, unless the record has outgrown that model. To go on after a kill, repeat the call with
    the last bytes that `on_checkpoint` received as `resume`. `on_trial` receives the trial round's
    forecaster, whose members have not seen the held-out end. `fill` returns the record with its
    gaps filled, by a filler that has learned from nothing after the given step.
    """
    if target not in observed:
        raise InputError(f"The input has no variable {target!r} to forecast.")
    design = design or design_for(Step.of(times_of(observed)))
    times, horizon = calendar_of(observed, design.step), horizon or design.horizon
    steps = observed_steps(observed, target, design)
    layout = Layout.of(observed[target])
    members, notes = choose_members(design, len(steps), layout)
    variables = usable_variables(observed, target, layout)
    if previous and _is_outgrown(previous, variables, horizon, members):
        log.info("The record or the settings have outgrown the last model, so training starts anew")
        previous = None
    if previous:
        layout = previous.climatology.layout
        layout.require_same_places(observed)

    climatology = Climatology.fit(design, layout, observed, variables, times)
    if previous:  # its networks and errors are in these units
        climatology = replace(climatology, scales=previous.climatology.scales)
    identity = fingerprint(
        variables,
        times[[0, -1]].tolist(),
        climatology.weights.sum(axis=(1, 2)).tolist(),
        horizon,
        asdict(effort),
        previous and previous.trained_until,
    )
    progress = Progress(identity, resume, on_checkpoint)
    lesson = Lesson(horizon, len(times), effort, clock=clock)
    if previous:
        earlier, calibration = previous.fitted, previous.calibration
    else:
        until = first_held_out(steps, design)
        trial = Climatology.fit(design, layout, observed, variables, times[:until])
        trial = replace(trial, scales=climatology.scales)
        data = trial.anomalies(observed, fill(trial.last) if fill else None, times)
        earlier = progress.fit("trial", members, data, replace(lesson, until=until), None)
        log.info("Calibrating on %s to %s", times[until].date(), times[-1].date())
        calibration = Calibration.fit(
            earlier.predict, earlier.trusted, data, until, horizon, effort.share
        )
        del data
        if on_trial:
            live = LiveRecord.empty(horizon)
            on_trial(Forecaster(trial, earlier, calibration, live, None, times[-1], until, notes))
    data = climatology.anomalies(observed, fill(times[-1]) if fill else None, times)
    if not previous and design.step is Step.MONTH:
        # A year or two of held-out months may be unusually calm or wild. The record knows better.
        calibration = calibration.widened(spread.calmness(data, until))
    return Forecaster(
        climatology,
        progress.fit("final", members, data, lesson, earlier),
        calibration,
        previous.live if previous else LiveRecord.empty(horizon),
        Terciles.fit(data) if design.step is Step.MONTH else None,
        times[-1],
        previous.first_training_steps if previous else len(steps),
        notes,
    )


def _is_outgrown(
    model: Forecaster,
    variables: tuple[str, ...],
    horizon: int,
    members: tuple[Member, ...],
) -> bool:
    return (model.variables, model.horizon) != (variables, horizon) or list(
        model.fitted.states
    ) != [member.name for member in members]


class Progress:
    """The members that are finished, and the latest checkpoint of the one being trained."""

    def __init__(
        self, identity: str, resume: bytes | None, on_checkpoint: Callable[[bytes], None] | None
    ) -> None:
        self.identity, self.on_checkpoint = identity, on_checkpoint
        self.parts: dict[str, Checkpoint] = {}
        try:
            saved = Checkpoint.from_bytes(resume) if resume else Checkpoint()
        except StoreError as error:
            log.warning("Training starts afresh. %s", error)
            return
        if saved.metadata.get("identity") == identity:
            self.parts = {name: saved.part(name) for name in saved.part_names}

    def fit(
        self,
        round_: str,
        members: Iterable[Member],
        data: Anomalies,
        lesson: Lesson,
        previous: Fitted | None,
    ) -> Fitted:
        members, states = tuple(members), {}
        for member in members:
            done, running = (f"{round_} {member.name} {stage}" for stage in ("done", "running"))
            if done not in self.parts:
                log.info("%s fit: %s", round_.capitalize(), member.name)
                own = replace(
                    lesson,
                    previous=previous.states[member.name] if previous else None,
                    resume=self.parts.get(running),
                    on_checkpoint=partial(self._save, running) if self.on_checkpoint else None,
                )
                self.parts[done] = Checkpoint(member.fit(data, own))
                self.parts.pop(running, None)
            states[member.name] = self.parts[done].arrays
        return Fitted(members, states)

    def _save(self, name: str, checkpoint: Checkpoint) -> None:
        self.parts[name] = checkpoint
        if self.on_checkpoint:
            self.on_checkpoint(Checkpoint.of_parts(self.parts, identity=self.identity).to_bytes())


def observed_steps(observed: xr.Dataset, target: str, design: Design) -> Indices:
    """Return the positions, on a full calendar, of the steps at which the target was seen."""
    field = observed[target]
    seen = xr.ufuncs.isfinite(field).any([dim for dim in field.dims if dim != "time"]).to_numpy()
    stamps = times_of(observed)
    if seen.sum() < FEWEST_STEPS:
        raise InputError(
            f"{target} has values for {seen.sum()} {design.step}s, and a forecast needs at least "
            f"{FEWEST_STEPS}. Give a longer record."
        )
    calendar = design.step.calendar(stamps.min(), stamps.max())
    return np.sort(calendar.get_indexer(stamps[seen]))


def first_held_out(steps: Indices, design: Design) -> int:
    """Under a year, the error is harder to learn than the baselines are, so it gets half."""
    share = design.held_out_share if len(steps) >= design.step.per_year else 0.5
    return int(steps[int(len(steps) * (1 - share))])


def usable_variables(observed: xr.Dataset, target: str, layout: Layout) -> tuple[str, ...]:
    """The target, then every other field of numbers over the same places."""
    others = [
        str(name)
        for name, field in observed.data_vars.items()
        if name != target
        and set(field.dims) == {"time", *layout.dims}
        and field.dtype.kind in "fiu"
    ]
    return (target, *sorted(others))


def choose_members(
    design: Design, steps: int, layout: Layout
) -> tuple[tuple[Member, ...], tuple[str, ...]]:
    """Return the members that a record with so many observed steps can train, and any notes."""
    years = steps / design.step.per_year
    suited = tuple(m for m in design.members if layout.is_grid or m.name not in design.on_maps_only)
    if not suited:
        raise InputError("That model reads maps. For a table of sites, choose another.")
    able = tuple(member for member in suited if member.years_needed <= years)
    if len(able) == len(suited):
        return able, ()
    lacking = ", ".join(
        f"{m.name} (needs {m.years_needed:g} years)" for m in suited if m not in able
    )
    short = f"The record has {steps} observed {design.step}s, too short to train {lacking}."
    if not able:
        raise InputError(f"{short} Give a longer record, or choose a baseline.")
    notes = [f"{short} The forecast uses {', '.join(member.name for member in able)}."]
    if years < 1:
        notes.append("Under a year of data shows no seasonal cycle, so anomalies are a poor guide.")
    return able, tuple(notes)
