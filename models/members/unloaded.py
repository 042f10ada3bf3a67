"""The daily networks, by name. Each imports torch only when it is trained or has weight.

That takes a fifth of a cycle's time, and a sea whose blend leaves the networks out need not pay it.
"""

from dataclasses import dataclass

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.weather.forcing import Outlook
from oceancast.models.members.weather.member import Examples, Rows
from oceancast.models.training.rounds import State, TrainingRound


@dataclass(frozen=True)
class DailyNetwork:
    name: str
    years_needed: float = 3

    def fit(self, data: Anomalies, round_: TrainingRound) -> State:
        from oceancast.models.members.daily_networks import NETWORKS

        return NETWORKS[self.name].fit(data, round_)

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        from oceancast.models.members.daily_networks import NETWORKS

        return NETWORKS[self.name].predict(state, data, starts, cells)


@dataclass(frozen=True)
class NeuralResponse:
    seed: int  # each network has its own, so that the blend averages out their luck
    rows: int = 50_000

    def fit(self, taught: Examples, checked: Examples | None, round_: TrainingRound) -> State:
        from oceancast.models.members.weather import decoder

        return decoder.fit(taught, checked, round_, round_.effort.seed + self.seed)

    def predict(self, state: State, rows: Rows, outlook: Outlook) -> Floats:
        from oceancast.models.members.weather import decoder

        return decoder.predict(state, rows, outlook)
