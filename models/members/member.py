"""What a member of the blend is, and the members once they have learned."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.training.rounds import State, TrainingRound


class Member(Protocol):
    """A way to forecast the target's anomaly. All that it learns is in its state."""

    @property
    def name(self) -> str: ...

    @property
    def years_needed(self) -> float:
        """A shorter record is forecast without this member."""

    def fit(self, data: Anomalies, round_: TrainingRound) -> State: ...

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        """Return finite anomalies over (start, lead 1 to horizon, cell), scaled like `data.truth`.

        A start is the index of the last step that may be read. It can be as low as 0: steps before
        the record count as zero anomaly.
        """


@dataclass(frozen=True)
class Wrapper:
    """A member that adds to another, whose name and needs it keeps."""

    member: Member

    @property
    def name(self) -> str:
        return self.member.name

    @property
    def years_needed(self) -> float:
        return self.member.years_needed


@dataclass(frozen=True, eq=False)
class TrainedMembers:
    """Members, with what each has learned."""

    members: tuple[Member, ...]
    states: dict[str, State]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.members)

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
