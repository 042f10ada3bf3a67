"""The members of a blend, once they have learned."""

from dataclasses import dataclass

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.design import Member, State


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
