"""Correct the filter by a regression that all sites learn together.

Each site's slopes are drawn from a common normal distribution, whose mean is unknown (Lindley and
Smith, 1972). So a new logger starts from the others' slopes, and moves to its own as days arrive.
"""

from dataclasses import dataclass

import numpy as np

from oceancast.arrays import Doubles, Flags, Floats, Indices
from oceancast.models.site.predictors import Predictors
from oceancast.models.site.record import HORIZON, KNOTS, between_knots
from oceancast.models.site.weather import SiteWeather

COMMON_SLOPE = 0.06  # the prior standard deviation of the sites' mean slope
OWN_SLOPE = 0.07  # and of a site's departure from it
NEIGHBOUR_SLOPE = 0.07
MOST_LEVERAGE = 0.5
FADING_DAYS = 30  # of what a reading says, once it is older than the horizon


@dataclass(frozen=True)
class Correction:
    predictors: Predictors
    neighbours: Indices  # over (site, neighbour)
    slopes: Doubles  # over (site, knot, predictor): own, then the neighbours', then the weather's
    optimism: Doubles  # how many times larger new errors are than fitted ones, over (knot, site)
    weather: SiteWeather | None  # if the coming weather is among the predictors

    @classmethod
    def fit(
        cls, predictors: Predictors, errors: Floats, sizes: Floats, weather: SiteWeather | None
    ) -> "Correction":
        """Learn from errors over (day, knot, site), which are NaN where they must not be used.

        The response to the weather is learned from the weather that came, so no past run is needed.
        """
        neighbours, grams, moments = predictors.choose_neighbours(len(errors)), [], []
        for site in range(errors.shape[2]):
            starts = np.flatnonzero(np.isfinite(errors[..., site]).any(axis=1))
            known = _known(predictors, starts, site, neighbours[site])
            rows = np.tile(known, (len(KNOTS), 1, 1))
            if weather:
                ahead = (starts[:, None] + np.arange(1, HORIZON + 1)).clip(max=len(errors) - 1)
                forced = predictors.forced(weather.past[ahead, site], starts, KNOTS, site)
                rows = np.dstack([rows, forced.swapaxes(0, 1)])
            missed, size = errors[starts, :, site].T, sizes[starts, :, site].T
            # Errors at lead n overlap, so n of them count as one.
            weights = (np.isfinite(missed) / size / np.sqrt(KNOTS)[:, None])[..., None]
            rows *= weights
            grams.append(rows.swapaxes(1, 2) @ rows)
            moments.append(rows.swapaxes(1, 2) @ (np.nan_to_num(missed)[..., None] * weights))
        is_shared = np.ones(len(grams[0][0]), bool)
        is_shared[predictors.own.shape[2] : known.shape[1]] = False
        slopes, freedom = _pooled(np.array(grams, float), np.array(moments, float), is_shared)
        leverage = freedom.T * KNOTS[:, None] / np.isfinite(errors).sum(axis=0).clip(min=1)
        optimism = 1 / (1 - leverage.clip(max=MOST_LEVERAGE))  # as in generalised cross-validation
        return cls(predictors, neighbours, slopes, optimism, weather)

    def predict(self, starts: Indices, leads: Indices) -> Doubles:
        """Return the correction over (start, lead, site).

        A late logger's is that of a longer forecast from its last reading.
        """
        record, corrections = self.predictors.offsets.record, []
        for site, slopes in enumerate(self.slopes):
            age = record.age[starts, site]
            known = _known(self.predictors, starts - age, site, self.neighbours[site])
            reach = age[:, None] + leads
            at_knots = known @ slopes[:, : known.shape[1]].T
            correction = (between_knots(reach) @ at_knots[..., None])[..., 0]
            correction *= np.exp(-(reach - HORIZON).clip(min=0) / FADING_DAYS)
            if self.weather:
                forced = self.predictors.forced(
                    self.weather.ahead(starts, site), starts, leads, site
                )
                response = between_knots(leads) @ slopes[:, known.shape[1] :]
                correction += (forced * response).sum(axis=2)
            corrections.append(correction)
        return np.dstack(corrections)


def _known(predictors: Predictors, days: Indices, site: int, neighbours: Indices) -> Floats:
    return np.hstack([predictors.own[days, site], predictors.of_neighbours(days, site, neighbours)])


def _pooled(grams: Doubles, moments: Doubles, is_shared: Flags) -> tuple[Doubles, Doubles]:
    """Return the slopes' posterior mean, and the degrees of freedom that each site's fit uses.

    `grams` and `moments` are X'X and X'y, over (site, knot, ...).
    """
    own = np.diag(np.where(is_shared, OWN_SLOPE, NEIGHBOUR_SLOPE) ** -2.0)
    common = np.diag(np.where(is_shared, COMMON_SLOPE, 1e-6) ** -2.0)
    inverses = np.linalg.inv(grams + own)
    fitted, leaning = inverses @ grams, inverses @ own
    covariance = np.linalg.inv(common + (own @ fitted).sum(axis=0))
    mean = covariance @ (own @ inverses @ moments).sum(axis=0)
    freedom = np.linalg.trace(fitted + leaning @ covariance @ own @ fitted)
    return (inverses @ moments + leaning @ mean)[..., 0], freedom
