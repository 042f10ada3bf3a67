"""The OKG-ConvGRU paper's recipe: raw maps scaled to 0-1, five months in and five out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import xarray as xr
from torch import nn

from benchmarks.papers.map_rivals import CNNLSTM, PAPER, ConvLSTM, PixelGRU
from benchmarks.papers.results import training_summary
from oceancast import gapfill
from oceancast.models.knowledge.regional import graph_of
from oceancast.models.knowledge.semantics import semantic_vectors
from oceancast.models.members.okg_convgru.fitting import Batches, Maps, fit
from oceancast.models.members.okg_convgru.network import Architecture, OKGConvGRU
from oceancast.models.members.okg_convgru.scaling import MinMax
from oceancast.models.members.okg_convgru.sequence import Rolled, Seq2Seq
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.loop import Schedule
from oceancast.models.training.networks import seeded

HELD_OUT = 36  # months of validation, and as many of test
HORIZON = 10


class Study:
    """A record, split and scaled. Gaps are filled from earlier months alone."""

    def __init__(self, record: xr.Dataset) -> None:
        self.record, months = record, record.sizes["time"]
        self.learned, self.tested = months - 2 * HELD_OUT, months - HELD_OUT
        self.training = record.isel(time=slice(self.learned))
        self.sea = self.training.chlor_a.notnull().any("time").to_numpy()
        given, filled = (
            np.where(self.sea[..., None], np.moveaxis(x.to_dataarray().to_numpy(), 0, -1), np.nan)
            for x in (record, gapfill.fit(self.training).update(record))
        )
        self.scaling = MinMax.fit(given[: self.learned])
        inputs, targets = (
            torch.tensor(self.scaling.apply(x)).float().contiguous() for x in (filled, given)
        )
        self.maps = Maps(
            inputs.nan_to_num(), targets, torch.tensor(record.time.dt.month.values - 1)
        )
        self.starts = np.arange(self.tested - 1, months - 1)
        self.actual = self.in_units(self.maps.future(self.starts, HORIZON, months))

    def in_units(self, scaled: torch.Tensor) -> np.ndarray:
        return self.scaling.invert(scaled.numpy())[..., 0].copy()

    def okg(self, fusion: Any, embedding: str, variables: int) -> nn.Module:
        graph = graph_of(self.training, "chlor_a")
        vectors = semantic_vectors(graph, self.sea, PAPER.stride, embedding)
        spatial, temporal = map(torch.tensor, vectors)
        return OKGConvGRU(
            Architecture(fusion),
            torch.tensor(self.sea).float(),
            variables,
            variables,
            (spatial, temporal),
        )

    @property
    def models(self) -> dict[str, Callable[[int], nn.Module]]:
        return {
            "GRU": PixelGRU,
            "CNN-LSTM": CNNLSTM,
            "ConvLSTM": ConvLSTM,
            "ConvGRU": partial(self.okg, "none", "TransE"),
            "SA-ConvLSTM": partial(ConvLSTM, attention=True),
            "CA-ConvGRU": partial(self.okg, "attention", "TransE"),
            "OKG-ConvGRU": partial(self.okg, "graph", "TransE"),
            "OKG-ConvGRU with TransH": partial(self.okg, "graph", "TransH"),
        }

    def run(self, model: str, steps: int, share: float, **resuming: Any) -> Checkpoint:
        """Train on the latest `share` of the training months. Teacher forcing ends half-way."""
        with seeded(0):
            network = Seq2Seq(self.models[model](len(self.record)), torch.tensor(self.sea))
        learned, checked = (
            range(round(self.learned * (1 - share)), self.learned),
            range(self.learned, self.tested),
        )
        schedule = Schedule(steps, 5e-3, validate_every=max(steps // 12, 1), patience=4)
        recipe = Batches(teacher_decay=2 / steps)
        # On the few cells of a ConvGRU's deep levels, oneDNN is slower than torch's own kernels.
        with torch.backends.mkldnn.flags("ConvGRU" not in model, allow_tf32=None):
            report = fit(network, self.maps, learned, checked, recipe, schedule, **resuming)
        spans = {"forecast": 5} | ({"rolled": 1} if model == "OKG-ConvGRU" else {})
        made = {
            n: self.in_units(self.maps.forecast(Rolled(network, HORIZON, s), self.starts))
            for n, s in spans.items()
        }
        return Checkpoint(made, training_summary(report))
