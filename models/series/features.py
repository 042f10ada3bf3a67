"""Numbers, text and dates as network inputs. Every scale and category is the training rows'."""

import numpy as np
import pandas as pd

from oceancast.errors import InputError
from oceancast.models.series.rows import TRAINING, Rows
from oceancast.models.series.stationarity import adf

MOST_CATEGORIES = 64  # of one text column; rarer ones get no input
MOST_VALUES = 300_000_000  # steps x inputs, of four bytes each
OUTLIER = 5.0  # standard deviations


def carried_forward(values: np.ndarray, rows: Rows) -> np.ndarray:
    """Fill each gap with the last value before it in the same run."""
    return pd.Series(values).groupby(rows.run).ffill().to_numpy()


def training_runs(values: np.ndarray, rows: Rows) -> np.ndarray:
    """The training rows, with a NaN between runs, as the ADF test takes them."""
    training = rows.part == TRAINING
    return np.insert(values[training], np.flatnonzero(np.diff(rows.run[training])) + 1, np.nan)


def encode(rows: Rows) -> np.ndarray:
    """The predictors, the calendar, and whether the target was observed: [row, input]."""
    inputs = [np.isnan(rows.target), *_calendar(rows)]
    for name, column in rows.predictors.items():
        if pd.api.types.is_numeric_dtype(column) and name not in rows.series:
            inputs += _number(column.to_numpy(float), rows)
        else:
            inputs += _categories(column, rows)
        if len(inputs) * len(rows.target) > MOST_VALUES:
            raise InputError(
                f"The table makes more than {MOST_VALUES:,} input values, which is the limit. "
                "Keep fewer rows or columns."
            )
    training = rows.part == TRAINING
    varying = [x for x in inputs if x[training].min() != x[training].max()]
    return np.array(varying, np.float32).reshape(-1, len(rows.target)).T.copy()


def _number(values: np.ndarray, rows: Rows) -> list[np.ndarray]:
    training = rows.part == TRAINING
    known = values[training & ~np.isnan(values)]
    if not len(known):
        return []
    typical = np.median(known)
    if known.min() >= 0 and known.mean() > 2 * typical > 0:  # spread over orders of magnitude
        values = np.arcsinh(10 * values / typical)
    drifts = adf(training_runs(values, rows)).finds_unit_root
    values = carried_forward(values, rows)
    if drifts:  # its later levels would be new to the network
        values = np.where(rows.age > 0, np.diff(values, prepend=np.nan), np.nan)
    known = values[training & ~np.isnan(values)]
    trimmed = known.clip(*np.quantile(known, [0.001, 0.999]))
    if trimmed.std() <= 1e-9 * abs(trimmed.mean()):
        return []
    scaled = (values - trimmed.mean()) / trimmed.std()
    return [np.nan_to_num(scaled).clip(-OUTLIER, OUTLIER).astype(np.float32)]


def _categories(column: pd.Series, rows: Rows) -> list[np.ndarray]:
    codes, _ = pd.factorize(column)
    counts = np.bincount(codes[(rows.part == TRAINING) & (codes >= 0)])
    commonest = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    return [codes == code for code in commonest if counts[code] >= 10]


def _calendar(rows: Rows) -> list[np.ndarray]:
    """Waves of the day, week and year, for each that training sees come round twice or so."""
    if rows.time is None or not pd.api.types.is_datetime64_any_dtype(rows.time):
        return []
    days = ((rows.time - pd.Timestamp("2001-01-01")) / pd.Timedelta(days=1)).ffill().fillna(0)
    seen = days[rows.part == TRAINING]
    step = np.diff(np.unique(seen)).min(initial=np.inf)
    waves = []
    for period, harmonics in ((1, 4), (7, 3), (365.25, 2)):
        for harmonic in range(1, harmonics + 1):
            if seen.max() - seen.min() >= 1.5 * period and period / harmonic > 2 * step:
                angle = 2 * np.pi * harmonic * days.to_numpy() / period
                waves += [np.sin(angle).astype(np.float32), np.cos(angle).astype(np.float32)]
    return waves
