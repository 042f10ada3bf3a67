"""The linear member's response to the weather: two ridge regressions for each lead.

One also reads the weather that followed, as three sums that fade at different rates, each with
slopes that turn with the season. In use it is given the expected weather. The other reads the past
alone, and so learns how weather persists. It counts as far as no run speaks of those days.
"""

from dataclasses import dataclass

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.layout import in_batches
from oceancast.models.data.weather.forcing import Outlook
from oceancast.models.members import daily_features
from oceancast.models.members.linear import LONGEST_MEMORY, between_knots, knots_of
from oceancast.models.members.weather.member import ROWS_AT_ONCE, Examples, Rows, fading
from oceancast.models.training.rounds import State, TrainingRound
from oceancast.steps import harmonics
from oceancast.weather import RUN_DAYS

RATES = (0.0, 0.7, 0.97)  # the share of a day's forcing that is left a day later
PERSISTING_DAYS = 5  # after which, in most seas, the past says nothing of the weather
PERSISTENT = 0.1  # see `_persistence`
FOLDS = 5
PENALTIES = np.geomspace(1e-3, 1e2, 11)  # for each row, on features of unit size
CAUTION = 0.3  # see `_slowness_penalty`
LOCAL_PENALTY = 150  # in rows, at lead 1


@dataclass(frozen=True)
class RidgeResponse:
    rows: int = 200_000

    def fit(self, taught: Examples, checked: Examples | None, round_: TrainingRound) -> State:
        rows, knots = taught.rows, knots_of(round_.horizon)
        x, season = _past(rows), _season(rows)
        true = _following(rows)
        slow = _slowness_penalty(x, rows)
        past, beside, ahead, local = [], [], [], []
        for knot, kernel in zip(knots, fading(knots, RUN_DAYS, RATES), strict=True):
            z = _by_season((kernel @ true).reshape(*x.shape[:2], -1), season)
            y = taught.missed[..., knot - 1, None]
            table = np.concatenate([x, z, y], -1)
            table[np.isnan(y[..., 0])] = 0
            grams, count = _fold_grams(table), x.shape[-1]
            past.append(_ridge(grams, slow * knot)[0])
            slopes, penalty = _ridge(grams, np.pad(slow * knot, (0, z.shape[-1])))
            beside.append(slopes[:count])
            ahead.append(slopes[count:])
            left = table[..., -1] - table[..., :-1] @ slopes
            strength = max(LOCAL_PENALTY * knot**1.5 / x.shape[1], 10 * penalty)
            local.append(_local(table[..., count:-1], left, strength))
        by_place = np.tile(ahead, (rows.blocks.layout.size, 1, 1))
        by_place[rows.places[:, 0]] += np.stack(local, 1)
        state = {"past": np.array(past), "beside": np.array(beside), "ahead": by_place}
        return state | {"persistence": _persistence(rows, true)}

    def predict(self, state: State, rows: Rows, outlook: Outlook) -> Floats:
        leads, x = rows.blocks.climatology.leads, _past(rows)
        between = between_knots(len(leads))
        unknown = (1 - outlook.skill) @ (state["persistence"] * day_shares(leads)).T
        past, beside = (x @ state[name].T @ between for name in ("past", "beside"))
        ahead = forced(state, rows, outlook.expected)
        return np.asarray(beside + unknown * (past - beside) + ahead)

    def unexplained(self, state: State, examples: Examples) -> Examples:
        """Take away its response to the weather that really followed."""
        rows, left = examples.rows, examples.missed.copy()
        for at in in_batches(np.arange(len(left)), ROWS_AT_ONCE // left.shape[1]):
            some = rows._replace(starts=rows.starts[at], places=rows.places[at])
            true = _following(some)
            left[at] -= self.predict(state, some, Outlook(true, np.ones_like(true[..., 0])))
        return Examples(rows, left)


def forced(state: State, rows: Rows, forcing: Floats) -> Floats:
    """Return the response to forcing over (place, start, day, channel), as (place, start, lead)."""
    leads, season = rows.blocks.climatology.leads, _season(rows)
    slopes = between_knots(len(leads)).T @ state["ahead"][rows.places[:, 0]]
    slopes = slopes.reshape(*slopes.shape[:2], season.shape[-1], -1)
    sums = fading(leads, RUN_DAYS, RATES).reshape(-1, RUN_DAYS) @ forcing
    sums = sums.reshape(*forcing.shape[:2], len(leads), -1).swapaxes(1, 2)
    return np.asarray(np.vecdot(sums @ slopes.mT, season[:, None]).mT)


def day_shares(leads: Indices) -> Floats:
    """Return each day's share of the weather's effect at each lead, over (lead, day)."""
    variances = fading(leads, RUN_DAYS, RATES[-1:])[:, 0] ** 2
    return np.asarray(variances / variances.sum(axis=1, keepdims=True))


def _following(rows: Rows) -> Floats:
    return rows.forcing.days_from(rows.starts, rows.places, np.arange(1, RUN_DAYS + 1))


def _past(rows: Rows) -> Floats:
    """The sea's own features are read again, since the weather changes what they mean."""
    recent = rows.recent_weather()
    latest = _by_season(recent[..., :3, :].reshape(*recent.shape[:2], -1), _season(rows))
    sea = daily_features.summary(rows.blocks, rows.starts, rows.places)
    return np.concatenate([sea, latest, recent[..., 3, :]], -1)


def _season(rows: Rows) -> Floats:
    return harmonics(rows.blocks.times, 1).astype(np.float32)[rows.starts]


def _by_season(x: Floats, season: Floats) -> Floats:
    return np.asarray(season[..., None] * x[..., None, :]).reshape(*x.shape[:2], -1)


def _fold_grams(table: Floats) -> Floats:
    """Return the products of the columns in each of some runs of dates."""
    folds = (fold.reshape(-1, table.shape[-1]) for fold in np.array_split(table, FOLDS, axis=1))
    return np.array([fold.T @ fold for fold in folds], np.float64)


def _persistence(rows: Rows, following: Floats) -> Floats:
    """Return how far the past may speak for each coming day's weather, from 0 to 1.

    In the westerlies it does so for a few days, and what a regression finds beyond them is noise.
    Where sea and air are coupled, as in El Nino, a month's weather foretells the next's. That
    counts in full once it explains `PERSISTENT` of the variance.
    """
    count = len(rows.forcing.climatology.forecast_terms)
    before = rows.forcing.recent(rows.starts, rows.places)[..., -1, :count]
    after = following[..., PERSISTING_DAYS:, :count].mean(axis=-2)
    xy, xx, yy = ((x * y).sum((0, 1)) for x, y in ((before, after), (before,) * 2, (after,) * 2))
    explained = (xy**2 / (xx * yy + 1e-12)).sum() / max(count, 1)
    days = np.arange(RUN_DAYS)
    return np.where(days < PERSISTING_DAYS, 1, min(explained / PERSISTENT, 1)).astype(np.float32)


def _slowness_penalty(x: Floats, rows: Rows) -> Floats:
    """Penalise each feature by the days that it lasts, the more so in a short record.

    A year or two of weather share one warm or cold spell, which cross-validation takes for a law.
    """
    stride = np.median(np.diff(rows.starts[0]))
    power, change = (np.einsum("psf,psf->f", v, v) for v in (x, np.diff(x, axis=1)))
    lasting = stride * (4 * power / (change + 1e-12) - 2).clip(min=0)  # as for an AR(1)
    years = stride * x.shape[1] / 365
    return np.asarray(CAUTION * lasting.clip(max=LONGEST_MEMORY) / years**4)


def _ridge(grams: Floats, caution: Floats) -> tuple[Floats, float]:
    """Regress the last column on the first ones, with the penalty that cross-validates best.

    So weather that tells nothing, or a record too short to show what it tells, adds nothing.
    `caution` is a further penalty for each of those columns.
    """
    count = len(caution)
    size = np.sqrt(grams.sum(axis=0).diagonal()[:count] + 1e-6)
    xx, xy = grams[:, :count, :count] / np.outer(size, size), grams[:, :count, -1] / size
    all_xx, all_xy = xx.sum(axis=0) + np.diag(caution), xy.sum(axis=0)
    errors = np.zeros(len(PENALTIES))
    for gram, moment in zip(xx, xy, strict=True):
        strengths, axes = np.linalg.eigh(all_xx - gram)
        tried = axes @ ((axes.T @ (all_xy - moment))[:, None] / np.add.outer(strengths, PENALTIES))
        errors += np.einsum("fp,fp->p", tried, gram @ tried) - 2 * moment @ tried
    penalty = float(PENALTIES[errors.argmin()])
    slopes = np.linalg.solve(all_xx + penalty * np.eye(count), all_xy) / size
    return slopes.astype(np.float32), penalty


def _local(z: Floats, left: Floats, penalty: float) -> Floats:
    """Return slopes over (place, feature) for what the shared regression leaves."""
    grams = (z.mT @ z).astype(np.float64)
    ridge = penalty * np.diag(grams.mean(axis=0).diagonal() + 1e-6)
    return np.linalg.solve(grams + ridge, z.mT @ left[..., None])[..., 0].astype(np.float32)
