"""Track how each logger differs from the sea's normal, with a Kalman filter (Kalman, 1960).

    logger = sea's normal + seasonal offset + coupling x sea's anomaly + three local anomalies

The seasonal offset and the coupling are unknown constants. The local anomalies fade in days, weeks
and months. So one filter serves a record of a week or of decades: it knows how little it knows of
a season that it has not seen, goes on from the sea through a gap, and never looks ahead.
"""

from dataclasses import dataclass

import numpy as np

from oceancast.arrays import Doubles, Indices
from oceancast.models.site.record import KNOTS, SEA_MEMORY_DAYS, SiteRecord
from oceancast.steps import harmonics

# The prior standard deviation of each part of the state, in degC unless it is a factor.
WAVES = (0.9, 0.15, 0.12)  # yearly, half-yearly, and three times a year
SEASONAL = (5.0, *WAVES, *WAVES, 0.3)  # the last multiplies the sea's own cycle
COUPLING, USUAL_COUPLING = 0.6, 0.6
LOCAL, LOCAL_DAYS = (1.0, 0.7, 0.3), (3, 25, 600)
READING_ERROR = 0.1

SEASONS, SEA, LOCALS = np.s_[..., : len(SEASONAL)], np.s_[..., len(SEASONAL)], np.s_[..., -3:]
PRIOR = np.array([*SEASONAL, COUPLING, *LOCAL]) ** 2
KEPT = np.concatenate([np.ones(len(SEASONAL) + 1), np.exp(-1 / np.array(LOCAL_DAYS))])  # a day
DAILY_VARIANCE = float(PRIOR @ (1 - KEPT**2)) + READING_ERROR**2


@dataclass(frozen=True)
class Offsets:
    """The filter at the end of each day. Its variances are those of a typical coastal site."""

    record: SiteRecord
    seasons: Doubles  # what the seasonal offset multiplies, over (day of the calendar, site, term)
    states: Doubles  # over (day, site, part)
    surprises: Doubles  # each reading less what was expected of it; zero where there was none
    surprise_variances: Doubles  # infinite where there was no reading
    variances: Doubles  # of a forecast, over (day, knot, site)

    @property
    def freshness(self) -> Doubles:
        """About 1 for a reading that follows another, less after a gap, and 0 for none."""
        return DAILY_VARIANCE / self.surprise_variances

    def forecast(self, starts: Indices, leads: Indices) -> Doubles:
        """Return the expected temperature over (start, lead, site)."""
        state, ahead = self.states[starts], starts[:, None] + leads
        seasonal = np.einsum("slpt,spt->slp", self.seasons[ahead], state[SEASONS])
        coupled = state[SEA] * self.record.sea_anomaly[starts]
        sea = coupled[:, None] * np.exp(-leads / SEA_MEMORY_DAYS)[:, None]
        local = (state[LOCALS] @ KEPT[LOCALS][:, None] ** leads).swapaxes(1, 2)
        return np.asarray(self.record.sea_normal[ahead] + seasonal + sea + local)


def track_offsets(record: SiteRecord) -> Offsets:
    (days, sites), parts = record.logger.shape, len(PRIOR)
    waves = np.repeat(harmonics(record.calendar, len(WAVES))[:, None], sites, axis=1)
    seasons = np.dstack([waves, record.sea_normal - record.sea_cycle[0]])
    terms = np.dstack([seasons, np.zeros_like(record.sea_normal), np.ones((*waves.shape[:2], 3))])
    terms[:days][SEA] = record.sea_anomaly
    departures, seen = record.logger - record.sea_normal[:days], np.isfinite(record.logger)
    departures[~seen] = 0

    state, covariance = np.zeros((sites, parts)), np.tile(np.diag(PRIOR), (sites, 1, 1))
    state[SEA] = USUAL_COUPLING
    fading, renewal = np.outer(KEPT, KEPT), np.diag(PRIOR * (1 - KEPT**2))
    reach = KEPT ** KNOTS[:, None, None]
    reach[SEA] = 0  # the sea's coming anomaly is not known yet
    states, variances = np.empty((days, sites, parts)), np.empty((days, len(KNOTS), sites))
    surprises, surprise_variances = np.empty((2, days, sites))
    for day in range(days):
        state, covariance = state * KEPT, covariance * fading + renewal
        shared = (covariance @ terms[day, ..., None])[..., 0]
        surprises[day] = departures[day] - (state * terms[day]).sum(axis=1)
        surprise_variances[day] = (shared * terms[day]).sum(axis=1) + READING_ERROR**2
        gain = shared * (seen[day] / surprise_variances[day])[:, None]
        states[day] = state = state + gain * surprises[day, :, None]
        covariance -= gain[:, :, None] * shared[:, None]
        ahead = (terms[day + KNOTS] * reach).swapaxes(0, 1)
        variances[day] = (ahead @ covariance * ahead).sum(axis=2).T
    variances += ((1 - KEPT ** (2 * KNOTS[:, None])) @ PRIOR + READING_ERROR**2)[:, None]
    surprise_variances[~seen] = np.inf
    return Offsets(record, seasons, states, surprises * seen, surprise_variances, variances)
