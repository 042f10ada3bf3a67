"""What a blend member is, and the choices that differ between daily and monthly forecasts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oceancast.arrays import Floats, Indices
from oceancast.models.data.layout import Layout
from oceancast.steps import Step

if TYPE_CHECKING:
    from oceancast.models.data.anomalies import Anomalies
    from oceancast.models.training.checkpoint import Checkpoint

ISSUED = "forecast_reference_time"

State = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Effort:
    """How hard the networks train. Budgets are counted in steps, so results repeat."""

    share: float = 1.0  # of each network's usual number of steps
    seconds: float = 1800.0  # a backstop for each network, on a machine far too slow
    seed: int = 0


FULL = Effort()
QUICK = Effort(share=0.06)


@dataclass(frozen=True)
class Lesson:
    """One round of fitting.

    A first training has two. The trial round learns from targets before `until` only; the later
    ones are held out, and a member may stop early on them. The final round, like every
    fine-tuning, holds nothing out and starts from `previous`, so it should be short.
    """

    horizon: int
    until: int
    effort: Effort = FULL
    previous: State | None = None  # this member's state from the round before
    resume: Checkpoint | None = None  # these three go to the training loop
    on_checkpoint: Callable[[Checkpoint], None] | None = None
    clock: Callable[[], float] | None = None


class Member(Protocol):
    """A way to forecast the target's anomaly. All that it learns is in its state."""

    @property
    def name(self) -> str: ...

    @property
    def years_needed(self) -> float:
        """A shorter record is forecast without this member."""

    def fit(self, data: Anomalies, lesson: Lesson) -> State: ...

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        """Return finite anomalies over (start, lead 1 to horizon, cell), scaled like `data.truth`.

        A start is the index of the last step that may be read. It can be as low as 0: steps before
        the record count as zero anomaly.
        """


@dataclass(frozen=True)
class Design:
    """The forecast's recipe for one time step."""

    step: Step
    horizon: int
    history_steps: int  # the most that any member reads, the start included
    seasons: Callable[[pd.DatetimeIndex], Floats]  # (time, term): the climatology's basis
    # (values over (time, cell) with gaps, times, layout) -> finite weights over (term, cell)
    fit_climatology: Callable[[Floats, pd.DatetimeIndex, Layout], Floats]
    members: tuple[Member, ...]
    memory: float  # the share of an anomaly that is carried a step into an unfilled gap
    on_maps_only: tuple[str, ...] = ()  # members that a table of sites must do without
    held_out_share: float = 0.2


def design_for(step: Step) -> Design:
    if step is Step.DAY:
        from oceancast.models.daily import DESIGN
    else:
        from oceancast.models.monthly import DESIGN
    return DESIGN


def in_blocks(indices: Indices, size: int) -> list[Indices]:
    """Split indices into runs of at most `size`, to bound memory."""
    return np.array_split(indices, max(1, -(-len(indices) // max(1, size))))
