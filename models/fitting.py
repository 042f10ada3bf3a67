"""The rounds of a training, and the progress that lets a killed one go on."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import xarray as xr

from oceancast.errors import InputError, StoreError
from oceancast.models.anomalies import Anomalies
from oceancast.models.checkpoint import Checkpoint
from oceancast.models.design import Design, Lesson, Member, State
from oceancast.models.layout import Floats, Indices, Layout
from oceancast.steps import times_of

log = logging.getLogger(__name__)

FEWEST_STEPS = 4  # two to fit a baseline, and two to measure its error


@dataclass(frozen=True, eq=False)
class Fitted:
    """Members, with what each has learned."""

    members: tuple[Member, ...]
    states: dict[str, State]

    @property
    def trusted(self) -> int:
        """The strongest member that is sure not to overfit."""
        names = [member.name for member in self.members]
        return next((names.index(name) for name in ("linear", "damped") if name in names), 0)

    def predict(self, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        """Return anomalies over (member, start, lead, cell)."""
        return np.stack([m.predict(self.states[m.name], data, starts, cells) for m in self.members])

    def blend(self, weights: Floats, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        """Sum the members with weights over (lead, member). One without weight is not run."""
        total = np.zeros((len(starts), len(weights), len(cells)), np.float32)
        for member, shares in zip(self.members, weights.T.astype(np.float32), strict=True):
            if shares.any():
                state = self.states[member.name]
                total += shares[:, None] * member.predict(state, data, starts, cells)
        return total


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
