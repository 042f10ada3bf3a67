"""Say in plain words what a site's water is doing, what is coming, and how good we have been."""

from collections.abc import Iterator
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from oceancast.alerts.active import ActiveAlert
from oceancast.products.bulletin.panel import REMOTE, Reading, Risk, SitePanel
from oceancast.products.bulletin.quantity import MINUS, Quantity
from oceancast.products.bulletin.sections import UNPROVEN, Section
from oceancast.variables import CATEGORIES

LIKELY, LEANING, POSSIBLE = 50, 40, 20  # in per cent. A tercile's usual chance is 33.
TREND_DAYS, LEAST_TREND = 7, 0.3  # in degC
FEWEST_SCORED = 3
UNBROKEN_DAYS = 3
MOST_PRESSING = ("limit", "cold", "coral", "heatwave", "area")


class Phrases(NamedTuple):
    heading: str  # of a table's column
    event: str  # that may happen
    state: str  # that follows


DEGREES = "{}\N{NO-BREAK SPACE}°C"
PHRASES = {
    "limit": Phrases(f"≥{DEGREES}", f"reach {DEGREES}", f"at {DEGREES} or more"),
    "cold": Phrases(f"≤{DEGREES}", f"fall to {DEGREES}", f"at {DEGREES} or less"),
    "coral": Phrases("Coral alert {}", "reach bleaching alert {}", "at bleaching alert {}"),
    "heatwave": Phrases("Heatwave", "enter a heatwave", "in a heatwave"),
    "area": Phrases("Heatwave", "enter a heatwave", "in a heatwave"),
    "upper_tercile": Phrases("Above normal", "be above normal", "above normal"),
    "lower_tercile": Phrases("Below normal", "be below normal", "below normal"),
}
PLAIN_NAMES = {
    "limit": "Over its limit",
    "coral": "Coral heat stress",
    "chlorophyll": "High chlorophyll",
}


def heading(risk: Risk) -> str:
    return _phrases(risk.rule, risk.level, risk.limit).heading


@lru_cache(maxsize=256)
def _phrases(rule: str, level: int, limit: float | None) -> Phrases:
    number = level - 1 if rule == "coral" else limit or 0
    written = f"{number:g}".replace("-", MINUS)
    return Phrases(*(phrase.format(written) for phrase in PHRASES[rule]))


def alert_name(standing: ActiveAlert) -> str:
    """Name an alert in a word or three."""
    alert = standing.alert
    if alert.rule in ("heatwave", "area"):
        is_graded = alert.stage == "warning" and alert.level
        return f"{CATEGORIES[alert.level - 1]} heatwave" if is_graded else "Heatwave"
    if alert.limit_degc is None and (alert.rule != "coral" or alert.level < 2):
        return PLAIN_NAMES[alert.rule]
    name = _phrases(alert.rule, alert.level, alert.limit_degc).state.removeprefix("at ")
    return f"{name[0].upper()}{name[1:]}"


def on_own_page(headline: str, site: str) -> str:
    """Take the site's name out of an alert's headline."""
    before, name, rest = headline.partition(f"{site}: ")
    return f"{before}{rest[0].upper()}{rest[1:]}" if name else headline


def chance(per_cent: int) -> str:
    """A hundred trajectories cannot tell 99% from certainty. Alerts stop at the same ends."""
    if per_cent < REMOTE:
        return f"<{REMOTE}%"
    return f">{100 - REMOTE}%" if per_cent > 100 - REMOTE else f"{per_cent}%"


def _odds(per_cent: int) -> str:
    return f"({chance(per_cent).replace('>', 'over ')} chance)"


def anomaly(reading: Reading, quantity: Quantity) -> str:
    if reading.anomaly is None:
        return ""
    if quantity.is_log:
        return f"{quantity.number(reading.anomaly)} times normal"
    if abs(reading.anomaly) < 0.05:
        return "normal for the season"
    side = "above" if reading.anomaly > 0 else "below"
    return f"{quantity.amount(abs(reading.anomaly))} {side} normal"


def sentence(site: SitePanel, section: Section, subject: str) -> str:
    quantity, last, ahead = section.quantity, site.last, coming(site, section)
    if last is None:
        return f"There is no recent reading here, but {subject} {ahead}."
    was = ", ".join(filter(None, [quantity.amount(last.value), anomaly(last, quantity)]))
    when = f"{'on' if quantity.is_daily else 'in'} {section.when(last.day)}"
    if last.day < site.issued and (not quantity.is_daily or section.is_old(last.day)):
        return f"When last seen, {when}, {subject} was {was}, and it {ahead}."
    return f"{when[0].upper()}{when[1:]} {subject} was {was}, and it {ahead}."


def coming(site: SitePanel, section: Section) -> str:
    """Return the one thing that matters most, as a phrase that follows "it"."""
    if not site.water.expected:
        return "has no forecast"
    return _days(site, section) if section.quantity.is_daily else _month(site, section)


def _days(site: SitePanel, section: Section) -> str:
    """A site's own limits come before a heatwave, whose alert stands beside these words anyway."""
    said = [
        (urgency, MOST_PRESSING.index(risk.rule), -risk.level, phrase)
        for risk in site.risks
        for urgency, phrase in _of_risk(risk, site, section)
    ]
    return min(said)[-1] if said else _trend(site, section)


def _of_risk(risk: Risk, site: SitePanel, section: Section) -> Iterator[tuple[int, str]]:
    """Yield what there is to say of a risk, if anything, after how urgent that is, from 0."""
    if not risk.under_way and risk.within < POSSIBLE:
        return
    when, days = section.quantity.when, section.quantity.ahead(site.issued)
    _, event, state = _phrases(risk.rule, risk.level, risk.limit)
    odds, is_own = _odds(risk.within), risk.limit is not None
    horizon = when(days[section.panel.reach - 1])
    if not risk.under_way and risk.within >= LIKELY:
        # A level can be likely on some day, though on no single one.
        start = f"from about {when(days[risk.onset])}" if risk.days else f"by {horizon}"
        yield 0, f"is likely to {event} {start} {odds}"
    elif not risk.under_way:
        yield 1 if is_own else 3, f"may {event} by {horizon} {odds}"
    elif risk.days and not risk.onset:
        # Each day is likely by itself, which does not make a long unbroken run likely.
        lasting = f"stay {state}" if risk.days <= UNBROKEN_DAYS else f"be {state} on most days"
        end = "until at least" if risk.days == len(days) else "until"
        yield 0 if is_own else 2, f"is likely to {lasting} {end} {when(days[risk.days - 1])}"
    elif risk.within >= POSSIBLE:
        yield 2, f"should ease, but may be {state} again by {horizon} {odds}"
    else:
        yield 3, f"is unlikely to stay {state}"


def _trend(site: SitePanel, section: Section) -> str:
    quantity, days = section.quantity, section.quantity.ahead(site.issued)
    lead = min(section.coming + TREND_DAYS, len(days)) - 1
    start = site.water.observed[-1] or site.water.expected[0]
    then, when = site.water.expected[lead], quantity.when(days[lead])
    if start is None or then is None or lead + 1 in section.panel.unskilled:
        return "cannot be forecast better than by what is normal for the season"
    if abs(then - start) < LEAST_TREND:
        return f"should stay near {quantity.amount(then)} until {when}"
    return f"should {'warm' if then > start else 'cool'} to {quantity.amount(then)} by {when}"


def _month(site: SitePanel, section: Section) -> str:
    lead, quantity = section.coming, section.quantity
    month = f"{quantity.ahead(site.issued)[lead]:%B}"
    ending = f"at about {quantity.amount(site.water.expected[lead])}"
    if has_no_skill := lead + 1 in section.panel.unskilled:
        ending = UNPROVEN
    risk = max(site.risks, key=lambda risk: risk.daily[lead], default=None)
    if risk is None:
        return f"should be about {quantity.amount(site.water.expected[lead])} in {month}"
    state, odds = _phrases(risk.rule, 1, None).state, risk.daily[lead]
    if odds < LEANING:
        return f"shows no lean from normal in {month}, {ending}"
    verb = "is likely to be" if odds >= LIKELY and not has_no_skill else "leans"
    return f"{verb} {state} in {month} {_odds(odds)}, {ending}"


def scored_lead(site: SitePanel) -> int | None:
    """Return the longest lead of which enough forecasts have met their observation."""
    leads = sorted(site.earlier, reverse=True)
    return next((lead for lead in leads if len(_scored(site, lead)) >= FEWEST_SCORED), None)


def record(site: SitePanel, lead: int, quantity: Quantity) -> str:
    """Say how far out the recent forecasts at one lead have been."""
    pairs = _scored(site, lead)
    misses = [abs(np.log10(a / b) if quantity.is_log else a - b) for a, b in pairs]
    return (
        f"On {len(pairs)} recent {quantity.chain.step}s, the forecast from {quantity.span(lead)} "
        f"before was out by {quantity.error(fmean(misses))} on average, "
        f"and by {quantity.error(max(misses))} at worst."
    )


def _scored(site: SitePanel, lead: int) -> list[tuple[float, float]]:
    pairs = zip(site.earlier[lead], site.water.observed, strict=False)
    return [(said, seen) for said, seen in pairs if said is not None and seen is not None]


def tested(errors: dict[int, float], quantity: Quantity) -> str:
    """Put the held-out error at the first lead, and a week or a season on, into words."""
    wanted = TREND_DAYS if quantity.is_daily else 3
    first, later = min(errors), min(errors, key=lambda lead: abs(lead - wanted))
    return (
        f"In tests on past data, the forecast here was typically out by "
        f"{quantity.error(errors[first])} at {quantity.span(first)} ahead, and by "
        f"{quantity.error(errors[later])} at {quantity.span(later)}."
    )
