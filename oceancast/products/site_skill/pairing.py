"""One site's past forecasts, each beside what was then observed and what its rivals said."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from oceancast.arrays import Floats
from oceancast.errors import InputError
from oceancast.products.history.encoding import ISSUED
from oceancast.products.site_skill import forecasts
from oceancast.products.site_skill.place import Place
from oceancast.steps import harmonics
from oceancast.storage.published import read_index
from oceancast.storage.runs import Run
from oceancast.variables import VARIABLES

MONTHS, OWN_HARMONICS = 12, 2
LAST_READING_STEPS = 14  # how far back persistence looks for a value


@dataclass(frozen=True)
class SiteHistory:
    site: str
    water: str  # what was observed
    observed: pd.Series  # over the steps that were forecast
    pairs: pd.DataFrame  # a row for each forecast and lead
    is_of_cell: bool  # whether `observed` is the sea's cell, and no series of the site's own
    runs_of_the_cell: int  # that are scored against the site's own water, but did not forecast it


def site_history(run: Run, where: str, first: date | None, last: date | None) -> SiteHistory:
    """Pair the forecasts for the steps from `first` to `last` with what `run` knows of them.

    `where` is a site's name, or LAT,LON. If `first` lies before the oldest published run, the
    steps up to that run are hindcast.
    """
    place, step, name = Place.find(run, where), run.chain.step, run.chain.published_as
    rows = _forecasts(place, first, last)
    steps = step.calendar(step.shift(rows[ISSUED].min(), -LAST_READING_STEPS), rows["time"].max())
    observed = place.observed.reindex(steps)
    pairs = rows[["run_mode", ISSUED, "lead", "time"]].assign(
        observed=observed.reindex(rows["time"]).to_numpy(),
        oceancast=rows[name],
        p10=rows[f"{name}_p10"],
        p90=rows[f"{name}_p90"],
        persistence=observed.ffill(limit=LAST_READING_STEPS).reindex(rows[ISSUED]).to_numpy(),
        climatology=_normal(place, rows),
        provider=np.nan,
    )
    runs = pd.DatetimeIndex(rows["run"])
    if (theirs := place.provider_forecasts(runs.unique())) is not None:
        # A logger's forecast may start after the sea's, so these leads count from the run.
        leads = step.ordinals(pd.DatetimeIndex(rows["time"])) - step.ordinals(runs)
        pairs["provider"] = theirs.reindex(pd.MultiIndex.from_arrays([runs, leads])).to_numpy()
    return SiteHistory(
        site=place.name,
        water=place.description,
        observed=observed.loc[rows["time"].min() :],
        pairs=pairs,
        is_of_cell=place.own is None,
        runs_of_the_cell=_runs_of_the_cell(place, rows),
    )


def _normal(place: Place, rows: pd.DataFrame) -> Floats:
    """Return the normal that was published, or the seasons of a site's own earlier readings."""
    if place.own is not None:
        earlier = place.own.loc[: rows[ISSUED].min()]
        days = pd.DatetimeIndex(earlier.index)
        if days.month.nunique() == MONTHS:
            cycle = np.linalg.lstsq(harmonics(days, OWN_HARMONICS), earlier.to_numpy(float))[0]
            return np.asarray(harmonics(pd.DatetimeIndex(rows["time"]), OWN_HARMONICS) @ cycle)
    name = place.run.chain.published_as
    value, anomaly = rows[name].to_numpy(float), rows[f"{name}_anomaly"].to_numpy(float)
    is_log = VARIABLES[place.run.chain.target].log
    return np.asarray(value / 10**anomaly if is_log else value - anomaly)


def _runs_of_the_cell(place: Place, rows: pd.DataFrame) -> int:
    physics = place.run.region.physics
    if place.own is None or physics is None:
        return 0
    published = rows[rows["run_mode"] != "hindcast"].reindex(columns=["run", "water"])
    of_cell = published["water"].isna() | (published["water"] == physics.description)
    return published["run"][of_cell].nunique()


def _forecasts(place: Place, first: date | None, last: date | None) -> pd.DataFrame:
    run, chain, step = place.run, place.run.chain, place.run.chain.step
    listed = read_index(run.region.view(None), chain).runs
    oldest, calendar = pd.Timestamp(listed[0].issued if listed else run.issued), run.calendar
    newest = place.observed.index[-1].date()
    start, end = step.shift(first or oldest), step.shift(min(last or date.max, newest))
    starts = calendar[(step.shift(start, -chain.horizon) <= calendar) & (calendar < end)]
    found = forecasts.published(place, starts)
    if start < oldest:
        found += forecasts.hindcast(place, starts[starts < oldest])
    found = [x[x["time"].between(start, end) & x[chain.published_as].notna()] for x in found]
    if not any(map(len, found)):
        raise InputError(
            f"There is no {chain.product} forecast to score for those dates. Published runs start "
            f"on {oldest:%Y-%m-%d}, observations end on {newest}, and hindcasts reach back only "
            "over a logger's record or the last fifth of the sea's. Choose other dates."
        )
    rows = pd.concat(found).sort_values(["run", "lead"])
    return rows.drop_duplicates(["run_mode", ISSUED, "lead"], ignore_index=True)
