"""How far a site's forecasts miss: by season, by its recent unrest, and by the logger's age."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.ndimage import uniform_filter1d

from oceancast.arrays import Doubles, Floats, Indices
from oceancast.models.calibration.ensemble import MEMBERS
from oceancast.models.calibration.spread import even_levels
from oceancast.models.site.offset import Offsets
from oceancast.models.site.record import HORIZON, KNOTS, between_knots, running_mean

LEVELS = even_levels(MEMBERS)
YEAR, SEASON_DAYS, RECENT_DAYS = 365, 45, 12
PRIOR_DAYS = 2  # that a broader estimate of unrest counts for
RECENT_SHARE, RECENT_REACH = 0.7, 30  # in tomorrow's unrest, and the days in which that fades
FAR_POWER, POWER_REACH = 0.55, 4  # far errors grow as this power of a site's usual unrest
PRIOR_ERRORS = 100  # the independent errors that a broader estimate of their quantiles counts for
PRIOR_QUANTILES = 0.9 * stats.t.ppf(LEVELS, df=5)


@dataclass(frozen=True)
class Unrest:
    """The mean square of the filter's standardised surprises, which is 1 at a typical site.

    Each value rests on earlier days alone.
    """

    usual: Doubles  # over the whole record so far
    recent: Doubles
    in_season: Doubles  # summed around the same date in earlier years, over the calendar
    days_in_season: Doubles

    @classmethod
    def of(cls, offsets: Offsets) -> "Unrest":
        """Measure it from the filter's surprises.

        A reading after a gap says less of a day's unrest, and counts for less.
        """
        weights = offsets.freshness
        squares = weights * offsets.surprises**2 / offsets.surprise_variances
        usual = (squares.cumsum(axis=0) + PRIOR_DAYS) / (weights.cumsum(axis=0) + PRIOR_DAYS)
        total, count = (RECENT_DAYS * running_mean(x, RECENT_DAYS) for x in (squares, weights))
        recent = (total + usual) / (count + 1)
        return cls(usual, recent, _in_earlier_years(squares), _in_earlier_years(weights))

    def expected(self, starts: Indices, leads: Indices, age: Indices) -> Doubles:
        """Return the unrest to expect over (start, lead, site)."""
        ahead, usual = starts[:, None] + leads, self.usual[starts, None]
        prior = 5 * PRIOR_DAYS
        seasonal = (self.in_season[ahead] + prior * usual) / (self.days_in_season[ahead] + prior)
        share = RECENT_SHARE * np.exp(-(age[:, None] + leads[:, None]) / RECENT_REACH)
        share += (1 - share) * 0.5 * prior / (self.days_in_season[ahead] + prior)
        return np.asarray(share * self.recent[starts, None] + (1 - share) * seasonal)


def _in_earlier_years(values: Doubles) -> Doubles:
    years = -(-(len(values) + HORIZON) // YEAR)
    padded = np.pad(values, ((YEAR, years * YEAR - len(values)), (0, 0)))
    around = SEASON_DAYS * uniform_filter1d(padded, SEASON_DAYS, axis=0, mode="constant")
    summed = around.reshape(years + 1, YEAR, -1).cumsum(axis=0)
    return np.asarray(summed.reshape(padded.shape)[: len(values) + HORIZON].clip(min=0))


def error_sizes(offsets: Offsets, unrest: Unrest, starts: Indices, leads: Indices) -> Doubles:
    """Return the size of error to expect over (start, lead, site), but for a site's own factor.

    Water that changes little from day to day may still drift far in a month.
    """
    age = offsets.record.age[starts]
    power = FAR_POWER + (1 - FAR_POWER) * np.exp(-(age[:, None] + leads[:, None] - 1) / POWER_REACH)
    variances = between_knots(leads) @ offsets.variances[starts]
    level = unrest.usual[starts, None] ** (power - 1)
    return np.sqrt(variances * unrest.expected(starts, leads, age) * level)


def fit_quantiles(errors: Floats) -> Doubles:
    """Return quantiles over (site, knot, level) of errors over (start, knot, site), given in sizes.

    A site's own quantiles lean on those of all sites, and these on a heavy-tailed bell.
    """
    quantiles = np.empty((errors.shape[2], len(KNOTS), MEMBERS))
    for knot, lead in enumerate(KNOTS):
        own = [site[np.isfinite(site)] for site in errors[:, knot].T]
        pooled = _leaning(np.concatenate(own), lead, PRIOR_QUANTILES)
        quantiles[:, knot] = [_leaning(site, lead, pooled) for site in own]
    return quantiles


def _leaning(errors: Floats, lead: int, prior: Doubles) -> Doubles:
    if not len(errors):
        return prior
    independent = len(errors) / lead
    own = np.interp(LEVELS, even_levels(len(errors)), np.sort(errors))
    return np.asarray((independent * own + PRIOR_ERRORS * prior) / (independent + PRIOR_ERRORS))
