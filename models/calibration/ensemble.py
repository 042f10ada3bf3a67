"""Whole trajectories whose errors hang together in time and space as real errors do.

A Gaussian field is drawn with the held-out errors' correlation between leads, and the anomaly's
own patterns of change in space. At each lead and cell its ranks then pick evenly spaced quantiles
of the forecast distribution, so the ensemble agrees with the published quantiles. The draw is the
same every day: a chance moves when the forecast does, and not by sampling noise.
"""

import numpy as np

from oceancast.arrays import Floats, Indices

MEMBERS = 100  # of every published ensemble
LEAST_OWN_VARIANCE = 0.2
MOST_DEVIATIONS = 64  # that a draw can lie from zero


def fit_lead_correlation(standard: Floats) -> Floats:
    """Return the correlation between leads of errors given over (start, lead, cell).

    A random walk's correlation counts for a few trajectories, and stands alone if none is whole.
    """
    horizon = standard.shape[1]
    rows = standard.transpose(1, 0, 2).reshape(horizon, -1)
    seen = np.isfinite(rows)
    rows, weights = np.where(seen, rows, 0), seen.astype(np.float32)
    leads = np.arange(1, horizon + 1)
    walk = np.sqrt(np.minimum.outer(leads, leads) / np.maximum.outer(leads, leads))
    prior = 20 * standard.shape[2]
    products = (rows @ rows.T + prior * walk) / (weights @ weights.T + prior)
    correlation: Floats = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    return correlation


def draw_errors(
    quantiles: Floats,
    lead_correlation: Floats,
    patterns: Floats,
    cells: Indices,
    weather: Floats | None = None,
) -> Floats:
    """Arrange quantiles over (member, lead) into trajectories over (member, lead, cell).

    `weather` holds the effect of each weather member, in standard deviations of the error. The
    trajectories take these members in turn, and the Gaussian field supplies the rest.
    """
    members, horizon = quantiles.shape
    values, vectors = np.linalg.eigh(lead_correlation)
    root = (vectors * np.sqrt(values.clip(min=0))) @ vectors.T
    noise = np.random.default_rng(0).standard_normal((members, horizon, len(patterns)))
    amplitudes = (root @ noise).transpose(1, 2, 0).astype(np.float32)
    field = patterns[:, cells].T.astype(np.float32) @ amplitudes
    if weather is not None:
        field *= np.sqrt((1 - weather.var(axis=0)).clip(min=LEAST_OWN_VARIANCE))[..., None]
        effects = weather.clip(-MOST_DEVIATIONS / 2, MOST_DEVIATIONS / 2)
        field += np.moveaxis(effects, 0, -1)[..., np.arange(members) % len(weather)]
    errors = np.empty(field.shape, np.float32)  # (lead, cell, member)
    firsts = members * np.arange(len(cells))[:, None]
    for own, drawn, ranked in zip(errors, field, quantiles.T, strict=True):
        own.ravel()[firsts + _order(drawn)] = ranked
    return errors.transpose(2, 0, 1)


def _order(draws: Floats) -> Indices:
    """Sort the members of Gaussian draws over (cell, member), and return their numbers.

    Each number rides in the last bits of its rounded draw, as sorting is far quicker than argsort.
    """
    members = draws.shape[1]
    span = 1 << (members - 1).bit_length()
    keys = (draws * (2**31 / span / MOST_DEVIATIONS)).astype(np.int32) * span
    keys += np.arange(members, dtype=np.int32)
    keys.sort()
    return np.asarray(keys & (span - 1))
