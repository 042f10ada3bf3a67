"""Weights for the members, by lead, from their errors on held-out dates.

The weights minimise the blend's squared error w'Gw, where G holds the mean products of the members'
errors, subject to w >= 0 and sum(w) = 1. A few years of errors pin them down only loosely, so G is
pooled over nearby leads, and the weights are averaged over block-bootstrap resamples (bagging).
"""

import numpy as np

from oceancast.arrays import Floats, Indices

RESAMPLES = 48
# Errors stay correlated beyond a block, more so at long leads, and so resamples agree too well.
DOUBT = 4
FEW_BLOCKS = 12  # with fewer than this, that doubt grows quickly
LEAD_POOLING = 0.25  # the width of the Gaussian over log(lead)
FEWEST_BLOCKS = 3  # resamples of fewer agree by chance
LEAST_GAIN = 0.002  # of the squared error, for a member to be worth running
KNOTS = np.array([1, 2, 3, 5, 8, 14, 24, 45])  # the leads between which weights are straight


def lead_pooling(horizon: int, width: float = LEAD_POOLING) -> Floats:
    """Return the weight that each lead (a row) gives to the errors at each other lead."""
    logs = np.log(np.arange(1, horizon + 1))
    kernel: Floats = np.exp(-0.5 * (np.subtract.outer(logs, logs) / width) ** 2)
    return kernel


def error_products(errors: Floats, blocks: Indices) -> Floats:
    """Sum errors over (member, start, lead, cell) to (block, lead, member, member), skipping NaN.

    `blocks` numbers the block of each start and lead.
    """
    known = np.where(np.isnan(errors).any(axis=0), 0, errors).transpose(1, 2, 0, 3)
    products = np.zeros((blocks.max() + 1, errors.shape[2], len(errors), len(errors)))
    for block, by_lead in zip(blocks, known, strict=True):
        products[block, np.arange(len(block))] += by_lead @ by_lead.astype(np.float64).mT
    return products


def fit_blend(products: Floats, prior: Floats) -> Floats:
    """Return weights over (lead, member), given `error_products`.

    They leave the `prior` weights only as far as the resamples agree (James-Stein), and not at all
    at a lead with too few errors. Where the blend does clearly worse out of bag than the first
    member, that member stands alone.
    """
    blocks, horizon, members, _ = products.shape
    weights = np.tile(prior, (horizon, 1))
    reach = np.count_nonzero(np.count_nonzero(products.any(axis=(2, 3)), axis=0) >= FEWEST_BLOCKS)
    if not reach:
        return weights
    knots = np.unique(KNOTS.clip(max=reach))
    size = np.einsum("blmm->lm", products).min(axis=1)[:, None, None]
    pooled = np.einsum("kl,blmn->bkmn", lead_pooling(horizon)[knots - 1], products / (size + 1e-12))
    draws = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    resampled = _best_weights(np.tensordot(draws, pooled, 1))
    mean, gram = resampled.mean(axis=0), pooled.sum(axis=0)
    noise = np.einsum("rlm,lmn,rln->l", resampled - mean, gram, resampled - mean) / RESAMPLES
    signal = np.einsum("lm,lmn,ln->l", mean - prior, gram, mean - prior)
    doubt = DOUBT * (1 + (FEW_BLOCKS / blocks) ** 2) * np.sqrt(knots) * noise
    resampled = prior + (resampled - prior) * (signal / (signal + doubt + 1e-30))[:, None]
    voters = (draws == 0).T + 1e-9  # a block that no resample left out takes them all
    out_of_bag = np.tensordot(voters / voters.sum(axis=1, keepdims=True), resampled, 1)
    excess = np.einsum("blm,blmn,bln->bl", out_of_bag, pooled, out_of_bag) - pooled[..., 0, 0]
    at_knots = _pruned(resampled.mean(axis=0), gram, prior)
    at_knots[excess.sum(axis=0) > np.linalg.norm(excess, axis=0)] = np.eye(members)[0]
    weights[:reach] = np.transpose([np.interp(np.arange(reach) + 1, knots, w) for w in at_knots.T])
    return weights


def _pruned(weights: Floats, gram: Floats, prior: Floats) -> Floats:
    """Give the prior the weight of the members that add next to nothing, so that they need not run.

    All that are dropped at a lead cost less than `LEAST_GAIN` together.
    """
    allowed = (1 + LEAST_GAIN) * np.einsum("lm,lmn,ln->l", weights, gram, weights)
    for member in np.flatnonzero(prior == 0)[::-1]:  # the costliest come last in a recipe
        without = weights + np.outer(weights[:, member], prior)
        without[:, member] = 0
        is_spare = np.einsum("lm,lmn,ln->l", without, gram, without) < allowed
        weights = np.where(is_spare[:, None], without, weights)
    return weights


def _best_weights(grams: Floats) -> Floats:
    """Minimise w'Gw + (sum(w) - 1)^2 for w >= 0, whose answer is a multiple of the one sought."""
    from scipy.optimize import nnls

    members = grams.shape[-1]
    flat = grams.reshape(-1, members, members)
    scaled = flat / (np.einsum("gmm->g", flat)[:, None, None] + 1e-30) + 1e-10 * np.eye(members)
    systems = np.concatenate([np.linalg.cholesky(scaled).mT, np.ones_like(flat[:, :1])], axis=1)
    wanted = np.eye(members + 1)[-1]
    weights = np.reshape([nnls(system, wanted)[0] for system in systems], grams.shape[:-1])
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
