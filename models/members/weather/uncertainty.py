"""What doubt about the weather does to a forecast's error: its size, and its trajectories."""

from dataclasses import replace

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.weather.climatology import mean_of_finite
from oceancast.models.members.member import TrainedMembers
from oceancast.models.members.weather.member import (
    Examples,
    Response,
    Rows,
    WithWeather,
    in_blocks,
    response_state,
)
from oceancast.models.members.weather.ridge import RidgeResponse, day_shares, forced
from oceancast.models.training.rounds import State, TrainingRound
from oceancast.weather import RUN_DAYS

ROWS = 8000
SURE = 0.7  # of a fresh run's error variance: no agreement among members takes it lower
LEAST_GAIN = 0.02  # that runs are taken to bring, so that their spread always counts for something


def with_weather_errors(data: Anomalies, members: TrainedMembers, until: int) -> Anomalies:
    """Measure what the weather gains on the held-out steps, if a response was learned before."""
    cases, steps = [], range(until - 1, len(data.times))
    for member, state in _responding(members):
        if examples := member.examples(state, data, steps, ROWS):
            cases.append(_errors(member.response, response_state(state), examples))
    return _with_errors(data, cases)


def with_own_weather_errors(data: Anomalies, members: TrainedMembers) -> Anomalies:
    """Measure it on the weather's last third, where the held-out steps could not.

    That is so when the weather covers only the last few years of a long record.
    """
    if data.weather is None or data.weather.climatology.errors.size:
        return data
    cases, ridge, horizon = [], RidgeResponse(), len(data.climatology.leads)
    for member, state in _responding(members)[:1]:
        if examples := member.examples(state, data, range(len(data.times)), 6 * ROWS):
            split, round_ = examples.missed.shape[1] * 2 // 3, TrainingRound(horizon, 0)
            early = ridge.fit(examples.during(slice(split)), None, round_)
            cases.append(_errors(ridge, early, examples.during(slice(split, None))))
    return _with_errors(data, cases)


def error_factor(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    """Return the error's size as a share of that without weather, over (start, lead, cell).

    The variance is linear in the weather's doubt, and passes through the two measured cases. So a
    late run gets a band between theirs, and a run whose members disagree gets a wider one.
    """
    forcing, leads = data.weather, data.climatology.leads
    if forcing is None or not forcing.climatology.errors.size:
        return np.ones((1, 1, 1), np.float32)
    coarse, shares = data.derived(in_blocks), day_shares(leads)
    places = coarse.blocks_under(cells)
    fresh, past = forcing.climatology.errors
    explained = shares @ forcing.climatology.usual_skill
    slope = np.maximum(past - fresh, LEAST_GAIN * explained) / (explained + 1e-3)
    doubt = forcing.doubts(starts[:, None], places) @ shares.T
    variance = np.maximum(past + slope * (doubt - 1), SURE * fresh)
    variance[~forcing.known[starts][:, places]] = 1
    factor = np.ones((len(starts), len(leads), coarse.layout.size), np.float32)
    factor[..., places] = np.sqrt(variance).swapaxes(1, 2)
    return np.asarray(coarse.spread(factor, cells))


def member_effects(
    data: Anomalies, members: TrainedMembers, start: int, cells: Indices
) -> Floats | None:
    """Return how far each member of the run takes the sea from the mean: (member, lead, cell)."""
    responding = _responding(members)
    if data.weather is None or not responding:
        return None
    departures = data.weather.members(start)
    if departures is None:
        return None
    coarse = data.derived(in_blocks)
    places = coarse.blocks_under(cells)
    rows = Rows(coarse.blocks, data.weather, np.array([[start]]), places[:, None])
    effects = forced(response_state(responding[0][1]), rows, departures[places]).transpose(1, 2, 0)
    by_block = np.zeros((*effects.shape[:2], coarse.layout.size), np.float32)
    by_block[..., places] = effects
    return np.asarray(coarse.spread(by_block, cells))


def _responding(members: TrainedMembers) -> list[tuple[WithWeather, State]]:
    pairs = ((member, members.states[member.name]) for member in members.members)
    return [
        (m, state) for m, state in pairs if isinstance(m, WithWeather) and response_state(state)
    ]


def _errors(response: Response, state: State, examples: Examples) -> list[Floats]:
    """Return the errors with a fresh run, with the past alone, and with no weather.

    A start that had no fresh run gets an imitation.
    """
    rows, missed = examples
    forcing, at = rows.forcing, (rows.starts, rows.places)
    imitated, none = (
        forcing.imitation(*at, skill, years=np.array(3))
        for skill in forcing.climatology.skill_at(np.array([0, RUN_DAYS]))
    )
    fresh = np.where(
        ((forcing.ages == 0) & (forcing.newest >= 0))[rows.starts, None],
        response.predict(state, rows, forcing.outlook(*at)),
        response.predict(state, rows, imitated),
    )
    return [missed - fresh, missed - response.predict(state, rows, none), missed]


def _with_errors(data: Anomalies, cases: list[list[Floats]]) -> Anomalies:
    """Keep the first two of `_errors` over (case, lead), as shares of the third's variance."""
    if data.weather is None or not cases:
        return data
    squares = np.mean(cases, axis=0) ** 2
    variances = mean_of_finite(squares.reshape(len(squares), -1, squares.shape[-1]), 1)
    errors = np.nan_to_num(variances[:2] / (variances[2] + 1e-12), nan=1).clip(0.05, 1)
    climatology = replace(data.weather.climatology, errors=errors.astype(np.float32))
    return replace(
        data,
        climatology=replace(data.climatology, weather=climatology),
        weather=replace(data.weather, climatology=climatology),
    )
