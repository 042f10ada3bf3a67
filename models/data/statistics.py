"""How each cell's anomaly behaves: how long it lasts, how large it is, and what it moves with."""

from dataclasses import replace

import numpy as np

from oceancast.arrays import Floats
from oceancast.models.data.anomalies import Anomalies

PRIOR_STEPS = 3.0  # how many observations a coarser estimate of a variance counts for
SUMMED_LEADS = np.r_[1:11, 12, 14, 18, 23, 30, 37]  # sums at the others are interpolated
PATTERNS = 48
SAMPLED_FIELDS = 400
SAMPLED_CELLS = 4000


def with_statistics(data: Anomalies, horizon: int, region: Anomalies | None = None) -> Anomalies:
    """Complete the climatology from the steps that its cycle was fitted on.

    Each cell is drawn towards its region: all of `data`, or for a tile a sample of the whole sea.
    """
    until = int(data.times.searchsorted(data.climatology.last, "right"))
    climatology = replace(
        data.climatology,
        damping=fit_damping(data, until, horizon, region),
        variability=fit_variability(data, until, region),
        patterns=fit_patterns(data, 1 + horizon // 6, region),
    )
    return replace(data, climatology=climatology)


def fit_damping(data: Anomalies, until: int, horizon: int, region: Anomalies | None) -> Floats:
    """Regress the anomaly a lead later on the latest one, giving slopes over (lead, cell)."""
    products, power = own = _lagged_sums(data, until, horizon)
    totals = (_lagged_sums(region, until, horizon) if region else own).sum(axis=-1, keepdims=True)
    reach = max(int(np.count_nonzero(totals[1])), 1)  # a longer lead borrows its slope
    regional = np.divide(totals[0], totals[1], out=np.ones_like(totals[0]), where=totals[1] > 0)
    departure = (products - regional * power) / (power + data.climatology.cycle.damping_prior)
    return np.asarray((regional + departure).clip(0, 1)[np.arange(horizon).clip(max=reach - 1)])


def _lagged_sums(data: Anomalies, until: int, horizon: int) -> Floats:
    """Sum the anomaly times what is observed a lead later, and its square: (2, lead, cell)."""
    inputs, truth = data.values[0, :until], data.truth[:until]
    known, seen = _zeroed(truth)
    pairs = (inputs, known), (inputs**2, seen)
    leads = np.unique(np.r_[SUMMED_LEADS.clip(max=horizon), horizon])
    sums = np.array([[np.einsum("tc,tc->c", x[:-n], y[n:]) for n in leads] for x, y in pairs])
    between = [np.interp(np.arange(horizon) + 1, leads, hat) for hat in np.eye(len(leads))]
    return np.asarray(np.array(between, np.float32).T @ sums)


def fit_variability(data: Anomalies, until: int, region: Anomalies | None = None) -> Floats:
    """Return the log mean square of the anomaly, then of its change a step, by month and cell."""
    sums = _monthly_squares(data, until)
    if region is None:  # a tile has no halo to blur with, and a daily record has days enough
        sums = data.layout.blur(sums, 1.0)
    totals = (_monthly_squares(region, until) if region else sums).sum(axis=(2, 3), keepdims=True)
    (total, count), regional = sums, (totals[0] + 1e-3) / (totals[1] + 1e-3)
    yearly = (total.sum(1, keepdims=True) + PRIOR_STEPS * regional) / (
        count.sum(1, keepdims=True) + PRIOR_STEPS
    )
    relative = np.log((total + PRIOR_STEPS * yearly) / (count + PRIOR_STEPS) / regional)
    return np.asarray(relative.clip(-6, 6) + np.log(regional + 1e-9), np.float32)


def _monthly_squares(data: Anomalies, until: int) -> Floats:
    """Return sums, then counts, over (level or change, month, cell), with the adjacent months."""
    truth, month = data.truth[:until], data.times.month.to_numpy()[:until] - 1
    distance = abs((np.arange(12)[:, None] - month + 6) % 12 - 6)
    nearness = np.select([distance == 0, distance == 1], [1, 0.4]).astype(np.float32)
    sums = [
        [nearness @ part for part in _zeroed(x * x)]
        for x in (truth, np.diff(truth, axis=0, prepend=np.float32(np.nan)))
    ]
    return np.array(sums).swapaxes(0, 1)


def _zeroed(values: Floats) -> tuple[Floats, Floats]:
    """Return the values with zero in their gaps, and a weight of one for each that is no gap."""
    seen = np.isfinite(values)
    return np.where(seen, values, 0), seen.astype(np.float32)


def fit_patterns(data: Anomalies, lead: int, region: Anomalies | None) -> Floats:
    """Return the leading patterns (pattern, cell) of the anomaly's change over `lead` steps."""
    changes = _changes(data, lead)
    sample = _changes(region, lead) if region else changes[:, data.layout.sample(SAMPLED_CELLS)]
    leading = np.linalg.eigh(sample @ sample.T.astype(float)).eigenvectors[:, ::-1][:, :PATTERNS]
    patterns = leading.T.astype(np.float32) @ changes
    patterns[0, ~patterns.any(axis=0)] = 1  # a cell that never changed follows the region
    return np.asarray(patterns / np.linalg.norm(patterns, axis=0), np.float16)


def _changes(data: Anomalies, lead: int) -> Floats:
    steps = np.unique(np.linspace(0, len(data.times) - 1, SAMPLED_FIELDS).astype(int))
    changes = data.values[0, steps] - data.values[0, (steps - lead).clip(min=0)]
    return np.asarray(changes / (changes.std(axis=0) + 1e-6))
