"""A round of training, as each member is told of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from oceancast.models.training.checkpoint import Checkpoint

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
class TrainingRound:
    """One round of fitting.

    A first training has two. The validation round learns from targets before `until` only; the
    later ones are held out, and a member may stop early on them. The final round, like every
    fine-tuning, holds nothing out and starts from `previous`, so it should be short.
    """

    horizon: int
    until: int
    effort: Effort = FULL
    previous: State | None = None  # this member's state from the round before
    resume: Checkpoint | None = None  # these three go to the training loop
    on_checkpoint: Callable[[Checkpoint], None] | None = None
    clock: Callable[[], float] | None = None
