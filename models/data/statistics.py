"""How each cell's anomaly behaves: how long it lasts, how large it is, and what it moves with."""

from dataclasses import replace

import numpy as np

from oceancast.arrays import Floats
from oceancast.models.data.anomalies import Anomalies

PRIOR_STEPS = 3.0  # how many observations a coarser estimate of a variance counts for
PATTERNS = 48
SAMPLED_FIELDS = 400
SAMPLED_CELLS = 4000


def with_statistics(data: Anomalies, horizon: int) -> Anomalies:
    """Complete the climatology from the steps that its cycle was fitted on."""
    until = int(data.times.searchsorted(data.climatology.last, "right"))
    climatology = replace(
        data.climatology,
        damping=fit_damping(data, until, horizon),
        variability=fit_variability(data, until),
        patterns=fit_patterns(data, lead=1 + horizon // 6),
    )
    return replace(data, climatology=climatology)


def fit_damping(data: Anomalies, until: int, horizon: int) -> Floats:
    """Regress the anomaly a lead later on the latest one, giving slopes over (lead, cell).

    Each cell's slope is drawn towards the region's.
    """
    inputs, truth = data.values[0, :until], data.truth[:until]
    seen, known, squares = np.isfinite(truth), np.nan_to_num(truth), inputs**2
    damping = np.ones((horizon, data.layout.size), np.float32)
    for lead in range(1, horizon + 1):
        products = np.einsum("tc,tc->c", inputs[:-lead], known[lead:])
        power = np.einsum("tc,tc->c", squares[:-lead], seen[lead:])
        if not power.any():  # a lead longer than the record
            damping[lead - 1] = damping[max(lead - 2, 0)]
            continue
        regional = products.sum() / power.sum()
        own = (products - regional * power) / (power + data.climatology.cycle.damping_prior)
        damping[lead - 1] = (regional + own).clip(0, 1)
    return damping


def fit_variability(data: Anomalies, until: int) -> Floats:
    """Return the log mean square of the anomaly, then of its change a step, by month and cell."""
    truth, month = data.truth[:until], data.times.month.to_numpy()[:until] - 1
    distance = abs((np.arange(12)[:, None] - month + 6) % 12 - 6)
    nearness = np.select([distance == 0, distance == 1], [1, 0.4]).astype(np.float32)
    tables = []
    for squares in (truth**2, np.diff(truth, axis=0, prepend=np.float32(np.nan)) ** 2):
        seen = np.isfinite(squares)
        total = data.layout.blur(nearness @ np.where(seen, squares, 0), 1.0)
        count = data.layout.blur(nearness @ seen.astype(np.float32), 1.0)
        regional = (total.sum() + 1e-3) / (count.sum() + 1e-3)
        yearly = (total.sum(0) + PRIOR_STEPS * regional) / (count.sum(0) + PRIOR_STEPS)
        tables.append(np.log((total + PRIOR_STEPS * yearly) / (count + PRIOR_STEPS) / regional))
        tables[-1] = tables[-1].clip(-6, 6) + np.log(regional + 1e-9)
    return np.array(tables, np.float32)


def fit_patterns(data: Anomalies, lead: int) -> Floats:
    """Return the leading patterns (pattern, cell) of the anomaly's change over `lead` steps."""
    steps = np.unique(np.linspace(0, len(data.times) - 1, SAMPLED_FIELDS).astype(int))
    changes = data.values[0, steps] - data.values[0, (steps - lead).clip(min=0)]
    changes /= changes.std(axis=0) + 1e-6
    sample = changes[:, data.layout.sample(SAMPLED_CELLS)].astype(np.float64)
    leading = np.linalg.eigh(sample @ sample.T).eigenvectors[:, ::-1][:, :PATTERNS]
    patterns = leading.T.astype(np.float32) @ changes
    patterns[0, ~patterns.any(axis=0)] = 1  # a cell that never changed follows the region
    unit: Floats = (patterns / np.linalg.norm(patterns, axis=0)).astype(np.float16)
    return unit
