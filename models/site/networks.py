"""Let the sequence networks compete to mend what the site model still misses."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from oceancast.arrays import Doubles, Floats, Indices
from oceancast.models.members.gru_ekan.network import GRUEKAN
from oceancast.models.members.kd4sp import KD4SP
from oceancast.models.site.model import SiteModel
from oceancast.models.site.record import HORIZON, KNOTS
from oceancast.models.training import loop, networks
from oceancast.models.training.checkpoint import Checkpoint

log = logging.getLogger(__name__)

NETWORKS: dict[str, Callable[[int, int, int], nn.Module]] = {"gru-ekan": GRUEKAN, "kd4sp": KD4SP}
RECIPE = 1  # raise it when the networks' inputs change their meaning
SCHEDULE = loop.Schedule(500, 2e-3, weight_decay=0.1, validate_every=50, patience=3)
HISTORY_DAYS, BATCH, OUTPUT_SCALE = 24, 256, 0.1
HELD_OUT, FEWEST_HELD_OUT = 0.25, 200  # the latest share of the days, and the forecasts in it
LEAST_GAIN = 0.01  # the share of the held-out squared error that a winner must remove
LUCKY_FORECASTS = 15  # it must also remove so many forecasts' worth, which chance alone may


@dataclass(frozen=True)
class SiteNetwork:
    """A trained network. It is told no site's name, so it serves a new logger too."""

    name: str
    weights: Checkpoint
    shares: Floats  # of its output that count, by knot
    recipe: list[int]

    def __call__(self, model: SiteModel) -> Doubles:
        """Return the shift of each forecast from a day with a reading, over (day, knot, site)."""
        shifts = np.zeros_like(model.sizes)
        if self.recipe == _recipe(model):
            network = _untrained(self.name, model)
            networks.load_weights(network, self.weights)
            day, site = np.nonzero(np.isfinite(model.record.logger))
            output = networks.predict(network, *_inputs(model, day, site)).numpy()
            shifts[day, :, site] = self.shares * output
        return shifts * model.sizes

    def to_checkpoint(self) -> Checkpoint:
        about = {"name": self.name, "shares": self.shares.tolist(), "recipe": self.recipe}
        return Checkpoint(self.weights.arrays, about)

    @classmethod
    def from_checkpoint(cls, saved: Checkpoint) -> "SiteNetwork":
        about = saved.metadata
        return cls(about["name"], saved, np.array(about["shares"]), about["recipe"])


def compete(model: SiteModel, until: int, names: Iterable[str] = NETWORKS) -> SiteNetwork | None:
    """Train networks on the first `until` days of all sites, and return the best if it helps."""
    missed = model.learn(until).errors.astype(np.float32)
    day, site = np.nonzero(np.isfinite(missed[:, 0]))
    split = np.quantile(day, 1 - HELD_OUT) if len(day) else 0
    taught, held_out = np.flatnonzero(day < split - HORIZON), np.flatnonzero(day >= split)
    if min(len(taught), len(held_out)) < FEWEST_HELD_OUT:
        log.info("The loggers' records are too short for a network to learn from")
        return None

    def examples(rows: Indices) -> list[Tensor]:
        wanted = torch.from_numpy(missed[day[rows], :, site[rows]])
        return [*_inputs(model, day[rows], site[rows]), wanted, torch.tensor(1 / KNOTS).float()]

    history, context, wanted, weights = examples(held_out)
    winner, to_beat = None, max(LEAST_GAIN, LUCKY_FORECASTS / len(held_out))
    for name in names:
        network = _untrained(name, model)
        loop.train(
            network,
            lambda net, history, context, *aim: _error(net(history, context), *aim),
            lambda _, random: examples(random.choice(taught, BATCH)),
            lambda net: float(_error(networks.predict(net, history, context), wanted, weights)),
            SCHEDULE,
            name=f"{name} at the loggers",
        )
        output = networks.predict(network, history, context).numpy()
        shares = _shares(output, wanted.numpy())
        after, before = (
            float(networks.masked_mse(torch.from_numpy(shift), wanted, weights))
            for shift in (shares * output, np.zeros_like(output))
        )
        gain = 1 - after / before
        log.info("%s removes %.1f%% of the loggers' held-out squared error", name, 100 * gain)
        if gain > to_beat:
            to_beat = gain
            winner = SiteNetwork(name, networks.save_weights(network), shares, _recipe(model))
    log.info("%s helps enough to correct their forecasts", winner.name if winner else "No network")
    return winner


def _recipe(model: SiteModel) -> list[int]:
    """Return the recipe's number, and the widths of the history and of the context."""
    history, context = _inputs(model, np.zeros(1, int), np.zeros(1, int))
    return [RECIPE, history.shape[2], context.shape[1]]


def _untrained(name: str, model: SiteModel) -> nn.Module:
    _, features, context = _recipe(model)
    with networks.seeded(0):
        return NETWORKS[name](features, len(KNOTS), context)


def _inputs(model: SiteModel, days: Indices, sites: Indices) -> list[Tensor]:
    """Return the last days' surprises and sea, and the regression's own predictors."""
    predictors = model.predictors
    past = (days[:, None] + np.arange(1 - HISTORY_DAYS, 1)).clip(min=0), sites[:, None]
    history = np.dstack([predictors.signals[past], model.record.sea_anomaly[past]])
    own = predictors.own[days, sites] / predictors.present[days, sites, None]
    context = np.hstack([own, model.offsets.seasons[days, sites]])
    return [torch.tensor(values, dtype=torch.float32) for values in (history, context)]


def _error(output: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    return networks.masked_mse(OUTPUT_SCALE * output, wanted, weights)


def _shares(output: Floats, wanted: Floats) -> Floats:
    """Return, for each knot, the factor on the output that fits best, from 0 to all of it."""
    power = (output**2 * np.isfinite(wanted)).sum(axis=0)
    return np.asarray((np.nansum(output * wanted, axis=0) / (power + 1e-9)).clip(0, OUTPUT_SCALE))
