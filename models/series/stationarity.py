"""The augmented Dickey-Fuller test, and how often to difference a series that fails it."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SIGNIFICANCE = 0.05
MOST_DIFFERENCES = 2
MOST_EQUATIONS = 50_000


class UnitRootTest(NamedTuple):
    statistic: float
    p_value: float
    lags: int

    @property
    def finds_unit_root(self) -> bool:
        return self.p_value >= SIGNIFICANCE


def adf(values: np.ndarray) -> UnitRootTest:
    """The t statistic of g in  dy_t = c + g y_(t-1) + sum_i b_i dy_(t-i) + e_t.

    The number of lags minimises AIC, up to Schwert's 12 (n / 100)^(1/4), and the p value is
    MacKinnon's. Equations that touch a NaN are left out, so series can be joined with one between
    them. The statistic is NaN for a constant, or too few values.
    """
    from statsmodels.tsa.adfvalues import mackinnonp

    count = int(np.isfinite(values).sum())
    untestable = UnitRootTest(np.nan, np.nan, 0)
    if count < 20 or not np.nanstd(values):
        return untestable
    values = (values - np.nanmean(values)) / np.nanstd(values)
    most = min(int(np.ceil(12 * (min(count, MOST_EQUATIONS) / 100) ** 0.25)), count // 2 - 2)
    while (factor := _factorise(values, most))[1] < min(count, MOST_EQUATIONS) / 3 and most:
        most //= 2  # gaps have spoilt most of the equations
    root, equations = factor
    if root is None:
        return untestable
    unexplained = np.cumsum(root[::-1, -1] ** 2)[::-1][2:]  # with 0, 1, ... lags
    lags = int(np.argmin(equations * np.log(unexplained) + 2 * np.arange(most + 1)))

    root, equations = _factorise(values, lags)
    assert root is not None
    level = np.linalg.inv(root[:-1, :-1])[1]
    error = np.linalg.norm(level) * root[-1, -1] / np.sqrt(equations - lags - 2)
    statistic = float(level @ root[:-1, -1] / error)
    return UnitRootTest(statistic, float(mackinnonp(statistic)), lags)


def differences_needed(values: np.ndarray) -> int:
    for order in range(MOST_DIFFERENCES):
        if not adf(np.diff(values, order)).finds_unit_root:
            return order
    return MOST_DIFFERENCES


def _factorise(values: np.ndarray, lags: int) -> tuple[np.ndarray | None, int]:
    """R of the QR factors of [1, y, lagged changes, change], and the number of usable equations.

    One such factor holds the fit for every smaller number of lags too.
    """
    changes = sliding_window_view(np.diff(values), lags + 1)
    gaps = np.r_[0, np.isnan(np.diff(values)).cumsum()]
    usable = np.flatnonzero(gaps[lags + 1 :] == gaps[: -lags - 1])
    rows = usable[-MOST_EQUATIONS:]
    if len(rows) <= lags + 3:
        return None, 0
    lagged = changes[rows]
    design = np.column_stack(
        [np.ones(len(rows)), values[rows + lags], lagged[:, -2::-1], lagged[:, -1]]
    )
    # The small ridge lets exact lines and waves through, whose lags are collinear.
    gram = design.T @ design + 1e-12 * len(rows) * np.eye(lags + 3)
    return np.linalg.cholesky(gram, upper=True), len(rows)
