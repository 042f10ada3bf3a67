"""What doubt about the weather does to a forecast's error: its size, and its trajectories."""

from dataclasses import replace

import numpy as np

from oceancast.arrays import Floats, Indices
from oceancast.models.data.anomalies import Anomalies
from oceancast.models.data.weather.climatology import mean_of_finite
from oceancast.models.members.member import TrainedMembers
from oceancast.models.members.weather.member import Rows, WithWeather, in_blocks, response_state
from oceancast.models.members.weather.ridge import RidgeResponse, day_shares, forced
from oceancast.weather import RUN_DAYS

ROWS = 8000
SURE = 0.7  # of a fresh run's error variance: no agreement among members takes it lower
LEAST_GAIN = 0.02  # that runs are taken to bring, so that their spread always counts for something


def with_weather_errors(data: Anomalies, members: TrainedMembers, until: int) -> Anomalies:
    """Measure the error with a fresh run, and with the past alone, on the held-out steps.

    Both are kept over (case, lead), as shares of the error variance without weather. The runs are
    imitated, since those steps may have few real ones or none.
    """
    if data.weather is None:
        return data
    cases, steps = [], range(until - 1, len(data.times))
    for member in members.members:
        state = members.states[member.name]
        if not isinstance(member, WithWeather) or not (own := response_state(state)):
            continue
        if examples := member.examples(state, data, steps, ROWS):
            rows, years = examples.rows, np.array(3)
            outlooks = (
                data.weather.imitation(rows.starts, rows.places, skill, years)
                for skill in data.weather.climatology.skill_at(np.array([0, RUN_DAYS]))
            )
            added = [member.response.predict(own, rows, outlook) for outlook in outlooks]
            cases.append([*(examples.missed - response for response in added), examples.missed])
    if not cases:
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
    states = [
        response_state(members.states[member.name])
        for member in members.members
        if isinstance(member, WithWeather) and isinstance(member.response, RidgeResponse)
    ]
    if data.weather is None or not any(states):
        return None
    departures = data.weather.members(start)
    if departures is None:
        return None
    coarse = data.derived(in_blocks)
    places = coarse.blocks_under(cells)
    rows = Rows(coarse.blocks, data.weather, np.array([[start]]), places[:, None])
    effects = forced(states[0], rows, departures[places]).transpose(1, 2, 0)
    by_block = np.zeros((*effects.shape[:2], coarse.layout.size), np.float32)
    by_block[..., places] = effects
    return np.asarray(coarse.spread(by_block, cells))
