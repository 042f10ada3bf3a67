"""Weights for the members, by lead, from their errors on held-out dates.

The weights minimise the blend's squared error w'Gw, where G holds the mean products of the members'
errors, subject to w >= 0 and sum(w) = 1. A few years of errors pin them down only loosely, so G is
pooled over nearby leads, and the weights are averaged over block-bootstrap resamples (bagging).
"""

from dataclasses import dataclass

import numpy as np

from oceancast.arrays import Floats

RESAMPLES = 48
# Errors stay correlated beyond a block, more so at long leads, and so resamples agree too well.
DOUBT = 4
LEAD_POOLING = 0.25  # the width of the Gaussian over log(lead)


@dataclass(frozen=True)
class Blend:
    weights: Floats  # (lead, member)
    out_of_bag: Floats  # (block, lead, member): from the resamples that left that block out


def lead_pooling(horizon: int) -> Floats:
    """Return the weight that each lead (a row) gives to the errors at each other lead."""
    logs = np.log(np.arange(1, horizon + 1))
    kernel: Floats = np.exp(-0.5 * (np.subtract.outer(logs, logs) / LEAD_POOLING) ** 2)
    return kernel


def error_products(errors: Floats) -> Floats:
    """Sum errors over (member, start, lead, cell), zero if unseen, to (lead, member, member)."""
    by_lead = errors.transpose(2, 0, 1, 3).reshape(errors.shape[2], len(errors), -1)
    by_lead = by_lead.astype(np.float64)
    products: Floats = by_lead @ by_lead.transpose(0, 2, 1)
    return products


def fit_blend(products: Floats, verified_leads: int, trusted: int = 0) -> Blend:
    """Weigh the members, given `error_products` for each block of start dates.

    The weights leave the `trusted` member only as far as the resamples agree (James-Stein).
    Where the blend does no better out of bag than the first member, that member stands alone.
    Leads past `verified_leads` have too few errors, and repeat the weights of that lead.
    """
    blocks, horizon, members, _ = products.shape
    size = np.einsum("blmm->lm", products).min(axis=1)[:, None, None]
    pooled = np.einsum(
        "kl,blmn->bkmn",
        lead_pooling(horizon)[np.arange(horizon).clip(max=verified_leads - 1), :verified_leads],
        (products / (size + 1e-12))[:, :verified_leads],
    )
    draws = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    resampled = np.array(
        [[_best_weights(gram) for gram in grams] for grams in np.tensordot(draws, pooled, 1)]
    )
    mean, gram, prior = resampled.mean(axis=0), pooled.sum(axis=0), np.eye(members)[trusted]
    noise = np.einsum("rlm,lmn,rln->l", resampled - mean, gram, resampled - mean) / RESAMPLES
    signal = np.einsum("lm,lmn,ln->l", mean - prior, gram, mean - prior)
    doubt = DOUBT * np.sqrt(np.arange(1, horizon + 1)) * noise
    resampled = prior + (resampled - prior) * (signal / (signal + doubt + 1e-30))[:, None]
    voters = (draws == 0).T + 1e-9  # a block that no resample left out takes them all
    weights = resampled.mean(axis=0)
    out_of_bag = np.tensordot(voters / voters.sum(axis=1, keepdims=True), resampled, 1)
    error = np.einsum("blm,blmn,bln->l", out_of_bag, pooled, out_of_bag)
    no_better = error >= pooled[..., 0, 0].sum(axis=0)
    weights[no_better] = out_of_bag[:, no_better] = np.eye(members)[0]
    return Blend(weights, out_of_bag)


def _best_weights(gram: Floats) -> Floats:
    """Minimise w'Gw + (sum(w) - 1)^2 for w >= 0, whose answer is a multiple of the one sought."""
    from scipy.optimize import nnls

    members = len(gram)
    scaled = gram / (gram.trace() + 1e-30) + 1e-10 * np.eye(members)
    system = np.vstack([np.linalg.cholesky(scaled).T, np.ones(members)])
    weights, _ = nnls(system, np.eye(members + 1)[-1])
    shares: Floats = weights / weights.sum()
    return shares
