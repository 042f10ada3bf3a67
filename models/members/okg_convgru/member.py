"""OKG-ConvGRU as a member of the monthly blend."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.statistics import fit_variability
from oceancast.models.knowledge.graph import Triple
from oceancast.models.knowledge.regional import Graph, regional_graph
from oceancast.models.knowledge.semantics import semantic_vectors
from oceancast.models.members.coarse import lasting_share
from oceancast.models.members.okg_convgru.correction import FILTERS, Correction
from oceancast.models.members.okg_convgru.fitting import Batches, Maps, fit
from oceancast.models.members.okg_convgru.network import Architecture, OKGConvGRU
from oceancast.models.members.okg_convgru.scaling import MinMax
from oceancast.models.members.okg_convgru.sequence import MONTHS_OUT, Rolled, Seq2Seq
from oceancast.models.training.loop import Schedule
from oceancast.models.training.networks import (
    best_device,
    load_under,
    seeded,
    weights_under,
)
from oceancast.models.training.rounds import State, TrainingRound

ARCHITECTURE = Architecture(patch=2, kernel=3)
BATCHES = Batches(
    batch=4,
    teacher_share=0.5,
    teacher_decay=0.01,
    leads=(1, 2, 1, 5),
    lead_decay=0.5,
    others_weight=0.1,
    flip=True,
)
SCHEDULE = Schedule(steps=300, learning_rate=5e-3, weight_decay=0.1, validate_every=50, patience=3)
RANGE = 8.0  # the winsorised range is stretched to this, which gives anomalies about unit size
RECENT_MONTHS = 24  # what a round with nothing held out is checked on


@dataclass(frozen=True)
class OKGMember:
    """A few networks from different seeds, whose forecasts are averaged."""

    extra_triples: tuple[Triple, ...] = ()
    architecture: Architecture = ARCHITECTURE
    batches: Batches = BATCHES
    schedule: Schedule = SCHEDULE
    embedding: str = "TransE"
    seeds: int = 3
    name: str = "okg-convgru"
    years_needed: float = 4

    def fit(self, data: Anomalies, round_: TrainingRound) -> State:
        effort, state = round_.effort, dict(round_.previous or self.prepare(data, round_))
        maps, steps = _maps(state, data), len(data.times)
        checked = range(round_.until if round_.until < steps else steps - RECENT_MONTHS, steps)
        budget = self.schedule.steps * min(1, effort.share * self.seeds)
        batches = replace(self.batches, teacher_share=0) if round_.previous else self.batches
        for number in range(int(state["seeds"])):
            seed = effort.seed * self.seeds + number
            schedule = self.schedule.for_round(round_, budget, fewest=4, seed=seed)
            network = self._network(state, data, number, schedule.seed)
            fit(
                network,
                maps,
                range(round_.until),
                checked,
                batches,
                schedule,
                resume=round_.resume,
                on_checkpoint=round_.on_checkpoint,
                clock=round_.clock,
                name=f"{self.name} {number + 1} of {state['seeds']}",
            )
            state |= weights_under(f"{number}/", network)
        return state

    def predict(self, state: State, data: Anomalies, starts: Indices, cells: Indices) -> Floats:
        maps, total = _maps(state, data), torch.zeros(())
        maps = replace(maps, inputs=maps.inputs.to(best_device()))
        for number in range(int(state["seeds"])):
            rolled = _TargetOnly(self._network(state, data, number), int(state["horizon"]))
            total = total + maps.forecast(rolled.to(best_device()), starts)
        scale = (state["high"][0] - state["low"][0]) / RANGE / int(state["seeds"])
        forecast: Floats = total.flatten(2).numpy()[..., data.layout.positions[cells]] * scale
        return forecast

    def graph(self, data: Anomalies) -> Graph:
        return regional_graph(data.climatology, self.extra_triples)

    def prepare(self, data: Anomalies, round_: TrainingRound) -> State:
        """Fit all that the networks take as given, on the training months."""
        inputs, observed = data.values[:, : round_.until], _observed(data)[:, : round_.until]
        scaling = MinMax.fit(np.moveaxis(observed, 0, -1))
        damping = [lasting_share(*pair, MONTHS_OUT) for pair in zip(inputs, observed, strict=True)]
        usual = data.climatology.weights[0], fit_variability(data, round_.until)[0]
        maps = [(x - x.mean()) / (x.std() + 1e-6) for x in usual]
        context = data.layout.scatter(np.stack([*maps, np.ones_like(maps[0])]), land=0)
        spatial, temporal = semantic_vectors(
            self.graph(data), data.layout.sea.to_numpy(), self.architecture.stride, self.embedding
        )
        return {
            "seeds": np.array(max(1, round(self.seeds * round_.effort.share))),
            "horizon": np.array(round_.horizon),
            "low": scaling.low,
            "high": scaling.high,
            "damping": np.stack(damping, 1),
            "context": np.moveaxis(context, 0, -1).astype(np.float16),
            "spatial": spatial,
            "temporal": temporal,
        }

    def core(self, sea: Tensor, inputs: int, outputs: int, state: State) -> nn.Module:
        graph = torch.tensor(state["spatial"]), torch.tensor(state["temporal"])
        return OKGConvGRU(self.architecture, sea, inputs, outputs, graph)

    def _network(self, state: State, data: Anomalies, number: int, seed: int = 0) -> Seq2Seq:
        sea = torch.tensor(data.layout.sea.to_numpy()).float()
        context, damping = torch.tensor(state["context"]).float(), torch.tensor(state["damping"])
        variables = damping.shape[1]
        with seeded(seed):
            core = self.core(sea, variables + context.shape[-1], variables + FILTERS, state)
        for parameter in core.get_submodule("head").parameters():
            nn.init.zeros_(parameter)  # so that it starts as damped persistence
        network = Seq2Seq(core, sea, context, Correction(sea, damping))
        load_under(f"{number}/", network, state)
        return network


class _TargetOnly(Rolled):
    """The other variables are only fed back, so they need not leave the device."""

    def forward(self, history: Tensor, month: Tensor) -> Tensor:
        return super().forward(history, month)[..., 0].contiguous()


def _observed(data: Anomalies) -> Floats:
    values = np.where(data.observed, data.values, np.nan)
    values[0] = data.truth
    return values


def _maps(state: State, data: Anomalies) -> Maps:
    """Winsorise and scale the anomalies, and shift them so that none is still zero."""
    scaling = MinMax(state["low"], state["high"])
    zero = scaling.apply(np.zeros_like(scaling.low))
    inputs, targets = (
        RANGE * (scaling.apply(np.moveaxis(data.layout.scatter(values, land), 0, -1)) - zero)
        for values, land in ((data.values, 0), (_observed(data), np.nan))
    )
    months = torch.tensor(data.times.month.to_numpy() - 1).long()
    return Maps(torch.tensor(inputs).contiguous(), torch.tensor(targets).contiguous(), months)
