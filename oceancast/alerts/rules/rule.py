"""What every kind of alert provides. It grades days into levels; `lifecycle` does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from oceancast.alerts.rules.history import History
from oceancast.alerts.rules.water import Observations, Water
from oceancast.arrays import Flags, Floats
from oceancast.config.alerting import RuleName, Site
from oceancast.heatwaves.rules import Levels
from oceancast.steps import Step


class Timing(NamedTuple):
    """How many observed days each change of an alert takes."""

    onset: int = 1  # that count, in a row, for a warning
    easing: int = 5  # below its level, before a warning steps down
    clear: int = 5  # that do not count, for an all-clear, if the forecast agrees
    sure: int = 10  # and whatever the forecast says


class Rule(ABC):
    """One kind of alert, at the sites that have it."""

    name: ClassVar[RuleName]
    timing: ClassVar[Timing] = Timing()
    step: ClassVar[Step] = Step.DAY

    def __init__(self, sites: Sequence[Site], observations: Observations) -> None:
        self.sites, self.observations = sites, observations

    @classmethod
    @abstractmethod
    def levels(cls, site: Site) -> int:
        """Count a site's levels. With none, it does not have this kind of alert."""

    @abstractmethod
    def history(self) -> History:
        """Grade the observed days."""

    def forecast(self, paths: Floats, end: int) -> Levels:
        """Grade trajectories over (member, site, lead) that start at position `end`."""
        return np.zeros(paths.shape, np.int8)

    def series(self, paths: Floats) -> dict[str, Floats]:
        """Return what the sites' tables show of the newest trajectories, over (site, lead)."""
        return {}

    @abstractmethod
    def settings(self, site: Site, water: Water) -> str:
        """Digest all that defines a site's alerts of this kind."""

    @classmethod
    def limits(cls, site: Site) -> tuple[float, ...]:
        """Return the temperature of each level, for a rule that has such."""
        return ()

    def can_judge(self) -> Flags:
        """Mark the sites whose past is long enough to say what is usual."""
        return np.ones(len(self.sites), bool)


def chances(level: Levels, levels: int) -> Floats:
    """Return the share of members, the first axis, at each level or higher, on a new first axis."""
    counts = [(level > below).sum(axis=0, dtype=np.int16) for below in range(levels)]
    return np.divide(counts, len(level))
