"""Let a sequence network try to mend what the site model still misses."""

import logging
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from oceancast.arrays import Floats, Indices
from oceancast.models.members.gru_ekan.network import GRUEKAN
from oceancast.models.members.kd4sp import KD4SP
from oceancast.models.site.model import Band, SiteModel
from oceancast.models.site.record import HORIZON, KNOTS, between_knots
from oceancast.models.training import loop, networks

log = logging.getLogger(__name__)

Network = GRUEKAN | KD4SP
NETWORKS: dict[str, Callable[[int, int, int], Network]] = {"gru-ekan": GRUEKAN, "kd4sp": KD4SP}
SCHEDULE = loop.Schedule(500, 2e-3, weight_decay=0.1, validate_every=50, patience=3)
HISTORY_DAYS, BATCH, GAIN = 24, 256, 0.1
HELD_OUT, FEWEST_HELD_OUT = 0.25, 200  # the latest share of the days, and the forecasts in it


def corrected(band: Band, model: SiteModel, starts: Indices, leads: Indices, name: str) -> Band:
    """Shift a hindcast by a network's correction, as far as that helped on held-out days.

    The network learns from the days up to the first start, at all sites together.
    """
    days = np.arange(starts[0] + 1)
    missed = model.learn(len(days)).errors.astype(np.float32)
    day, site = np.nonzero(np.isfinite(missed[:, 0]))
    split = np.quantile(day, 1 - HELD_OUT) if len(day) else 0
    taught, held_out = np.flatnonzero(day < split - HORIZON), np.flatnonzero(day >= split)
    if min(len(taught), len(held_out)) < FEWEST_HELD_OUT:
        log.warning("The loggers' records are too short for %s to learn from", name)
        return band

    def examples(rows: Indices) -> list[Tensor]:
        wanted = torch.from_numpy(missed[day[rows], :, site[rows]])
        return [*_inputs(model, day[rows], site[rows]), wanted, torch.tensor(1 / KNOTS).float()]

    history, context, wanted, weights = examples(held_out)
    with networks.seeded(0):
        network = NETWORKS[name](history.shape[2], len(KNOTS), context.shape[1])
    loop.train(
        network,
        lambda network, history, context, *aim: _error(network(history, context), *aim),
        lambda _, random: examples(random.choice(taught, BATCH)),
        lambda network: float(_error(networks.predict(network, history, context), wanted, weights)),
        SCHEDULE,
        name=f"{name} at the loggers",
    )
    share = _share(networks.predict(network, history, context).numpy(), wanted.numpy())

    row, at = np.nonzero(np.isfinite(model.record.logger[starts]))
    shifts = np.zeros((len(starts), len(KNOTS), missed.shape[2]))
    shifts[row, :, at] = share * networks.predict(network, *_inputs(model, starts[row], at)).numpy()
    shift = (between_knots(leads) @ (shifts * model.sizes[starts])).astype(np.float32)
    return Band(*(values + shift for values in band))


def _inputs(model: SiteModel, days: Indices, sites: Indices) -> list[Tensor]:
    """Return the last days' surprises and sea, and the regression's own predictors."""
    predictors = model.predictors
    past = (days[:, None] + np.arange(1 - HISTORY_DAYS, 1)).clip(min=0), sites[:, None]
    history = np.dstack([predictors.signals[past], model.record.sea_anomaly[past]])
    own = predictors.own[days, sites] / predictors.present[days, sites, None]
    context = np.hstack([own, model.offsets.seasons[days, sites]])
    return [torch.tensor(values, dtype=torch.float32) for values in (history, context)]


def _error(output: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    return networks.masked_mse(GAIN * output, wanted, weights)


def _share(output: Floats, wanted: Floats) -> Floats:
    """Return, for each knot, the factor on the output that fits best, from 0 to all of it."""
    power = (output**2 * np.isfinite(wanted)).sum(axis=0)
    return np.asarray((np.nansum(output * wanted, axis=0) / (power + 1e-9)).clip(0, GAIN))
