"""Which columns of a table give the time, which tell its series apart, and which predict."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype

from oceancast.errors import InputError

STEP_NAMES = ("time", "timestamp", "t", "step", "period", "date", "day", "week", "year")
CLOCK_TIME = r"\d{1,2}:\d{2}(:\d{2})?"
MISSING_CODES = (-999, -999.9, -999.99, -9999, -9999.9, -99999)


@dataclass(frozen=True)
class Columns:
    """A table, taken apart. Every member has the table's rows, in the file's order."""

    target: pd.Series
    time: pd.Series | None  # dates, or numbered steps
    series: list[str]  # the predictors that together name a series
    predictors: pd.DataFrame


def identify(
    table: pd.DataFrame, target: str, *, time: str | None = None, series: Sequence[str] = ()
) -> Columns:
    """Work out `time` and `series` where they are not given."""
    table = table.reset_index(drop=True).rename(columns=str)
    target = _named(table, target)
    values = _numbers(table[target])
    stamps, keys, others = take_apart(table.drop(columns=target), values, time=time, series=series)
    return Columns(values, stamps, keys, others)


def take_apart(
    table: pd.DataFrame,
    values: pd.Series | None = None,
    *,
    time: str | None = None,
    series: Sequence[str] = (),
) -> tuple[pd.Series | None, list[str], pd.DataFrame]:
    """The time, the columns that name a series, and the other useful columns, those included.

    Series are found where `values` differ at one time; without `values`, where any number does.
    """
    table = table.reset_index(drop=True).rename(columns=str)
    stamps, others = _take_time(table, time and _named(table, time))
    keys = [_named(others, name) for name in series]
    others = others[[name for name in others.columns if name in keys or _predicts(others[name])]]
    if stamps is not None and not keys and not others.empty:
        if values is None:
            values = others.select_dtypes("number").sum(axis=1)
        keys = _series_keys(others, stamps, values)
    for name in others.select_dtypes("number").columns.difference(keys):
        others[name] = _without_missing_codes(others[name])
    return stamps, keys, others


def _take_time(
    table: pd.DataFrame, name: str | None = None
) -> tuple[pd.Series | None, pd.DataFrame]:
    """Split off the time: a date, with any column for the time of day; date parts; or a count."""
    lower = {column.strip().lower(): column for column in table.columns}
    dates = [column for column in table.columns if is_datetime64_any_dtype(table[column])]
    if name is None and dates:
        name = max(dates, key=lambda column: table[column].nunique())
    if name is None and {"year", "month"} <= lower.keys():
        units = [unit for unit in ("year", "month", "day", "hour", "minute") if unit in lower]
        parts = pd.DataFrame({"day": 1} | {unit: table[lower[unit]] for unit in units})
        stamps = pd.to_datetime(parts, errors="coerce").rename("time")
        if stamps.notna().any():
            return stamps, table.drop(columns=[lower[unit] for unit in units])
    if name is None:
        counts = (lower[step] for step in STEP_NAMES if step in lower)
        name = next((column for column in counts if _counts_steps(table[column])), None)
    if name is None:
        return None, table
    if name in dates:
        return _with_time_of_day(table[name].dt.tz_localize(None), table.drop(columns=name))
    if not is_numeric_dtype(table[name]):
        raise InputError(
            f"The time column {name!r} holds neither dates nor numbers, as in "
            f"{table[name].iloc[0]!r}. Write its dates like 2024-01-31."
        )
    return table[name].astype(float), table.drop(columns=name)


def _counts_steps(column: pd.Series) -> bool:
    """Unlike a temperature `t` or a `day` of the week, a count seldom goes back."""
    if not is_numeric_dtype(column):
        return False
    changes = column.diff()
    return bool((changes < 0).sum() < 0.05 * (changes > 0).sum())


def _with_time_of_day(days: pd.Series, table: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    if (days.dropna() != days.dropna().dt.normalize()).any():
        return days, table
    for name in table.columns:
        column = table[name].dropna()
        if is_numeric_dtype(column):
            if name.strip().lower() in ("hour", "hr") and column.between(0, 24).all():
                return days + pd.to_timedelta(table[name], "h"), table.drop(columns=name)
        elif len(column) and column.head(100).astype(str).str.fullmatch(CLOCK_TIME).all():
            clock = table[name].astype(str).str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True)
            return days + pd.to_timedelta(clock, errors="coerce"), table.drop(columns=name)
    return days, table


def _named(table: pd.DataFrame, name: str) -> str:
    alike = [column for column in table.columns if column.casefold() == name.strip().casefold()]
    if name in table.columns:
        return name
    if len(alike) == 1:
        return alike[0]
    raise InputError(f"The table has no column {name!r}. Choose from: {', '.join(table.columns)}.")


def _numbers(column: pd.Series) -> pd.Series:
    if not is_numeric_dtype(column):
        text = column.dropna().astype(str)
        wrong = text[pd.to_numeric(text, errors="coerce").isna()]
        if len(wrong):
            raise InputError(
                f"The target {column.name!r} must hold numbers, but data row {wrong.index[0] + 1} "
                f"has {wrong.iloc[0]!r}. Correct it, leave it empty, or choose another column."
            )
    return _without_missing_codes(column)


def _without_missing_codes(column: pd.Series) -> pd.Series:
    """Loggers write -999 or -9999 for no reading. It is a reading if others come near it."""
    values = column.astype(float).replace([np.inf, -np.inf], np.nan)
    coded = values.isin(MISSING_CODES)
    return values.mask(coded & (values < 2 * values[~coded].min()))


def _predicts(column: pd.Series) -> bool:
    """Not other dates, nor the row labels that pandas and R save under an empty heading."""
    unnamed = re.fullmatch(r"\s*|Unnamed: \d+", str(column.name))
    return not unnamed and not is_datetime64_any_dtype(column)


def _series_keys(table: pd.DataFrame, stamps: pd.Series, target: pd.Series) -> list[str]:
    """The fewest columns that explain why one time has several values of the target.

    Any column with many values would explain it. So each series that they name must also be there
    on a fair share of the dates from its first to its last.
    """
    dates, values = pd.factorize(stamps, sort=True)[0], pd.factorize(target)[0]

    def split(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return np.asarray(pd.factorize(groups * (codes.max() + 2) + codes + 1)[0])

    def clashes(groups: np.ndarray) -> int:
        slots = split(groups, dates)
        return int(split(slots, values).max() - slots.max())

    def is_dense(groups: np.ndarray) -> bool:
        by_series = pd.Series(dates).groupby(groups)
        spans = by_series.max() - by_series.min() + 1
        return bool(len(dates) > 0.25 * spans.sum() and by_series.nunique().mean() > 4)

    keys: list[str] = []
    groups = np.zeros(len(table), np.int64)
    first = left = clashes(groups)
    if first < 0.02 * len(table):
        return []
    text_first = sorted(table.columns, key=lambda name: is_numeric_dtype(table[name]))
    codes = {name: pd.factorize(table[name])[0] for name in text_first}
    codes = {name: code for name, code in codes.items() if code.max() < len(table) / 4}
    while left > 0.01 * first:
        trials = {name: split(groups, code) for name, code in codes.items() if name not in keys}
        scores = {name: clashes(trial) for name, trial in trials.items() if is_dense(trial)}
        best = min(scores, key=scores.__getitem__, default=None)
        if best is None or scores[best] > 0.8 * left:
            break
        keys, groups, left = [*keys, best], trials[best], scores[best]
    return keys if left <= 0.6 * first and keys else []
