"""Take each site's series from its summary, and carry its earlier forecasts along."""

from collections.abc import Iterator, Mapping
from datetime import date
from itertools import accumulate, pairwise
from statistics import fmean

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from oceancast.alerts.rules.summary import Outlook, SiteSummary, Spell, last_of
from oceancast.arrays import Indices
from oceancast.forecasting.forecast import Forecast
from oceancast.products.bulletin.panel import Course, Reading, Risk, Series, SitePanel
from oceancast.products.bulletin.quantity import Quantity, within_tenths
from oceancast.sites import Located, indexers
from oceancast.steps import Step, times_of

PAST_STEPS = {Step.DAY: 60, Step.MONTH: 18}
REMEMBERED_LEADS = {Step.DAY: (1, 3, 7), Step.MONTH: (1, 3)}
COMPARED_STEPS = {Step.DAY: 7, Step.MONTH: 1}
BLEACHING_WEEKS = {2: 4.0, 3: 8.0}  # the coral rule's levels that are NOAA's Alert Levels 1 and 2


def daily_site(summary: SiteSummary, leads: Indices) -> SitePanel:
    """`leads`, from 0, are those whose error is shown."""
    past = min(len(summary.observed), PAST_STEPS[Step.DAY])
    shown = slice(len(summary.observed) - past, len(summary.observed) + len(summary.expected))
    observed, expected, low, high, normal, threshold, (value, anomaly) = degrees(
        summary.observed[-past:],
        *(summary.expected, summary.low, summary.high),
        *(summary.normal[shown], summary.threshold[shown]),
        np.array([summary.observed[summary.last], summary.anomaly(summary.last)]),
    )
    site, last_day = summary.site, summary.days[summary.last]
    return SitePanel(
        name=site.name,
        issued=summary.issued,
        water=Course(observed=observed, expected=expected, low=low, high=high),
        last=None if value is None else Reading(day=last_day, value=value, anomaly=anomaly),
        normal=normal,
        threshold=threshold,
        description=summary.water.description,
        caveat=summary.water.caveat,
        identity=summary.water.identity,
        distance_km=summary.water.distance_km,
        is_logged=summary.water.is_logged,
        is_filtered=bool(
            site.months or site.min_degc is not None or site.min_category != "Moderate"
        ),
        sea=_sea(summary, past),
        errors=[] if summary.rmse is None else figures(summary.rmse[leads]),
        stress=_stress(summary, past),
        risks=[risk for outlook in summary.outlooks for risk in _risks(outlook)],
    )


def _sea(summary: SiteSummary, past: int) -> Series:
    """Lay the sea around a logger or a depth on the site's own days, which may end elsewhere."""
    if (sea := summary.sea) is None:
        return []
    seen = dict(zip(sea.days, *degrees(sea.observed), strict=False))
    return [seen.get(day) for day in summary.days[: len(summary.observed)][-past:]]


def _stress(summary: SiteSummary, past: int) -> Course | None:
    coral = next((outlook for outlook in summary.outlooks if "dhw" in outlook.series), None)
    if coral is None or coral.history.measure is None:
        return None
    ahead = (coral.series[name] for name in ("dhw", "dhw_p10", "dhw_p90"))
    observed, expected, low, high = degrees(coral.history.measure[-past:], *ahead)
    return Course(observed=observed, expected=expected, low=low, high=high)


def _risks(outlook: Outlook) -> Iterator[Risk]:
    """Each limit and each bleaching alert is a risk of its own. A heatwave's categories are not."""
    chances, history = outlook.chances, outlook.history
    if chances is None:
        return
    is_active = outlook.last >= 0 and history.active[outlook.last]
    limits = BLEACHING_WEEKS if outlook.rule == "coral" else dict(enumerate(outlook.limits, 1))
    for level, limit in limits.items() or [(1, None)]:
        spell = chances.spell(level) or Spell(0, 0, outlasts_forecast=False)
        yield Risk(
            rule=outlook.rule,
            level=level,
            limit=limit,
            daily=per_cent(chances.daily[level - 1]),
            within=round(100 * chances.within[level - 1]),
            onset=spell.onset,
            days=spell.days,
            under_way=bool(is_active and (level == 1 or history.level[outlook.last] >= level)),
        )


def monthly_sites(product: xr.Dataset, forecast: Forecast, quantity: Quantity) -> list[SitePanel]:
    """A monthly forecast has no trajectories, so its numbers are the forecast file's."""
    name, times = quantity.chain.published_as, times_of(forecast.observed).date
    sites = forecast.sites
    seen, usual = at_sites(forecast.observed, sites), at_sites(_past_normal(forecast), sites)
    expected, low, high, anomaly = (
        at_sites(product[name + end], sites) for end in ("", "_p10", "_p90", "_anomaly")
    )
    normal = expected / 10**anomaly if quantity.is_log else expected - anomaly
    terciles = {
        third: np.nan_to_num(at_sites(product[f"{third}_probability"], sites), nan=1 / 3)
        for third in ("upper_tercile", "lower_tercile")
    }
    panels = []
    for n, located in enumerate(sites):
        past, last = figures(seen[n, -PAST_STEPS[Step.MONTH] :]), last_of(np.isfinite(seen[n]))
        water = Course(
            observed=past, expected=figures(expected[n]), low=figures(low[n]), high=figures(high[n])
        )
        reading = (
            _month(times[last], seen[n, last], usual[n, last], quantity) if last >= 0 else None
        )
        panels.append(
            SitePanel(
                name=located.site.name,
                issued=times[-1],
                water=water,
                last=reading,
                normal=figures(usual[n, -len(past) :]) + figures(normal[n]),
                distance_km=located.distance_km,
                risks=[Risk(rule=third, daily=per_cent(p[n])) for third, p in terciles.items()],
            )
        )
    return panels


def _past_normal(forecast: Forecast) -> xr.DataArray:
    """Return the model's normal, over the steps and places of the forecast's observations."""
    climatology = forecast.forecaster.climatology
    usual = climatology.layout.label(climatology.normal(times_of(forecast.observed)), "time")
    usual = usual.sel(forecast.sea.indexes)
    return 10**usual if Quantity(forecast.run.chain).is_log else usual


def _month(month: date, value: float, usual: float, quantity: Quantity) -> Reading:
    anomaly = value / usual if quantity.is_log else value - usual
    return Reading(day=month, value=value, anomaly=None if np.isnan(anomaly) else anomaly)


def add_monthly_baseline(site: SitePanel, summary: SiteSummary, quantity: Quantity) -> None:
    """Show a site that has chlorophyll alerts against the normal and threshold of those alerts."""
    end = len(summary.observed)
    shown = slice(end - len(site.water.observed), end + len(site.water.expected))
    site.normal, site.threshold = figures(summary.normal[shown]), figures(summary.threshold[shown])
    if summary.last >= 0:
        value, usual = float(summary.observed[summary.last]), float(summary.normal[summary.last])
        site.last = _month(summary.days[summary.last], value, usual, quantity)


def remember(sites: list[SitePanel], before: Mapping[str, SitePanel], quantity: Quantity) -> None:
    """Add to each site what earlier runs said of its days, and how far its forecast has moved.

    A day keeps the first forecast that was made for it at each lead: the one people acted on.
    """
    step, gaps = quantity.chain.step, dict[tuple[date, date], int]()
    for site in sites:
        past, old = len(site.water.observed), before.get(site.name)
        size, leads = past + len(site.water.expected), REMEMBERED_LEADS[step]
        site.earlier = {lead: [None] * min(past + lead, size) for lead in leads}
        if old and (old.identity, old.cell) == (site.identity, site.cell):
            if (dates := (old.issued, site.issued)) not in gaps:
                gaps[dates] = step.between(*dates)
            start = len(old.water.observed) + gaps[dates] - past
            for lead, series in old.earlier.items():
                kept = [None] * -start + series[max(start, 0) :]
                site.earlier[lead] = (kept + site.earlier[lead])[: len(site.earlier[lead])]
            site.shift = _shift(site, old.water.expected[gaps[dates] :], quantity)
        for lead, series in site.earlier.items():
            if past + lead <= size and series[-1] is None:
                series[-1] = site.water.expected[lead - 1]


def _shift(site: SitePanel, before: Series, quantity: Quantity) -> float | None:
    coming = zip(site.water.expected[: COMPARED_STEPS[quantity.chain.step]], before, strict=False)
    moves = [
        np.log10(now / then) if quantity.is_log else now - then
        for now, then in coming
        if now is not None and then is not None
    ]
    return round(fmean(moves), 3) if moves else None


def at_sites(field: xr.DataArray, sites: list[Located]) -> np.ndarray:
    """Return a field's values with the sites on the first axis."""
    return field.isel(indexers(sites, "row")).transpose("row", ...).to_numpy()


def degrees(*series: np.ndarray) -> list[Series]:
    """Round to hundredths. Several series go at once, since each call to NumPy costs more."""
    values = within_tenths(np.concatenate(series, dtype=np.float64), 0.01) / 100
    listed: Series = values.tolist()
    for gap in np.flatnonzero(np.isnan(values)).tolist():
        listed[gap] = None
    return [listed[first:end] for first, end in pairwise(accumulate(map(len, series), initial=0))]


def figures(values: ArrayLike) -> Series:
    """Round to four significant figures."""
    return [None if np.isnan(x) else float(f"{x:.4g}") for x in np.asarray(values).tolist()]


def per_cent(chances: np.ndarray) -> list[int]:
    whole: list[int] = np.rint(100 * chances).astype(int).tolist()
    return whole
