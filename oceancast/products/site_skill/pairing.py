"""One site's past forecasts, each beside what was then observed and what its rivals said."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from oceancast.errors import InputError
from oceancast.products.history.encoding import ISSUED
from oceancast.products.site_skill import forecasts
from oceancast.products.site_skill.place import Place
from oceancast.storage.published import read_index
from oceancast.storage.runs import Run
from oceancast.variables import VARIABLES

LAST_READING_STEPS = 14  # how far back persistence looks for a value


@dataclass(frozen=True)
class SiteHistory:
    site: str
    water: str  # what was observed
    observed: pd.Series  # over the steps that were forecast
    pairs: pd.DataFrame  # a row for each forecast and lead


def site_history(run: Run, where: str, first: date | None, last: date | None) -> SiteHistory:
    """Pair the forecasts for the steps from `first` to `last` with what `run` knows of them.

    `where` is a site's name, or LAT,LON. If `first` lies before the oldest published run, the
    steps up to that run are hindcast.
    """
    place, step, name = Place.find(run, where), run.chain.step, run.chain.published_as
    rows = _forecasts(place, first, last)
    steps = step.calendar(step.shift(rows[ISSUED].min(), -LAST_READING_STEPS), rows["time"].max())
    observed, water = place.observed(steps), place.description
    anomaly, is_log = rows[f"{name}_anomaly"], VARIABLES[run.chain.target].log
    pairs = rows[["run_mode", ISSUED, "lead", "time"]].assign(
        observed=observed.reindex(rows["time"]).to_numpy(),
        oceancast=rows[name],
        p10=rows[f"{name}_p10"],
        p90=rows[f"{name}_p90"],
        persistence=observed.ffill(limit=LAST_READING_STEPS).reindex(rows[ISSUED]).to_numpy(),
        climatology=rows[name] / 10**anomaly if is_log else rows[name] - anomaly,
        provider=np.nan,
    )
    runs = pd.DatetimeIndex(rows["run"])
    if (theirs := place.provider_forecasts(runs.unique())) is not None:
        # A logger's forecast may start after the sea's, so these leads count from the run.
        leads = step.ordinals(pd.DatetimeIndex(rows["time"])) - step.ordinals(runs)
        pairs["provider"] = theirs.reindex(pd.MultiIndex.from_arrays([runs, leads])).to_numpy()
    return SiteHistory(place.name, water, observed.loc[rows["time"].min() :], pairs)


def _forecasts(place: Place, first: date | None, last: date | None) -> pd.DataFrame:
    run, chain, step = place.run, place.run.chain, place.run.chain.step
    listed = read_index(run.region.view(None), chain).runs
    oldest, calendar = pd.Timestamp(listed[0].issued if listed else run.issued), run.calendar
    start, end = step.shift(first or oldest), step.shift(min(last or date.max, run.issued))
    starts = calendar[(step.shift(start, -chain.horizon) <= calendar) & (calendar < end)]
    found = forecasts.published(place, starts)
    if start < oldest:
        found += forecasts.hindcast(place, starts[starts < oldest])
    found = [x[x["time"].between(start, end) & x[chain.published_as].notna()] for x in found]
    if not any(map(len, found)):
        raise InputError(
            f"There is no {chain.product} forecast to score for those dates. Published runs start "
            f"on {oldest:%Y-%m-%d}, observations end on {run.issued}, and only the last fifth of "
            "the training record can be hindcast. Choose other dates, or run the backfill flow."
        )
    rows = pd.concat(found).sort_values(["run", "lead"])
    return rows.drop_duplicates(["run_mode", ISSUED, "lead"], ignore_index=True)
