"""Say in plain words where, what, when, how warm and how sure, in under 300 characters."""

import textwrap
from bisect import bisect_left
from collections.abc import Mapping
from datetime import date

import numpy as np

from oceancast.alerts.rules.coral import ALERTED
from oceancast.alerts.rules.lifecycle import HIGHER, STANDING
from oceancast.alerts.rules.state import Alert, Change, TrackRecord
from oceancast.alerts.rules.summary import Outlook, SiteSummary, last_of
from oceancast.config.alerting import CATEGORIES, RuleName

LONGEST = 299
FEWEST_ALERTS = 10  # for a track record worth quoting
NO_BLOOM_WARNING = "This is not a harmful-bloom warning."

Records = Mapping[RuleName, TrackRecord]


def level_name(rule: RuleName, level: int) -> str | None:
    """Return a heatwave's category, or NOAA's name for a level of coral stress."""
    names = {"heatwave": CATEGORIES, "area": CATEGORIES, "coral": ALERTED}.get(rule)
    return names[level - 1] if names and level else None


def told_level(change: Change) -> int:
    """Return the level whose chance a message gives. A heatwave's is that of any category."""
    alert = change.alert
    if change.cause == HIGHER:
        return alert.foreseen
    return 1 if alert.rule in ("heatwave", "area") or not alert.is_active else alert.level


def headline(change: Change, region: str, limits: tuple[float, ...] = ()) -> str:
    alert = change.alert
    where = f"Across {region}" if alert.rule == "area" else alert.site
    is_graded = alert.stage == "warning" or (alert.stage == "watch" and alert.rule == "coral")
    what = _danger(alert.rule, alert.level if is_graded else 0, alert.limit_degc)
    standing = f"{what} likely" if alert.stage == "watch" else what
    if change.cause == HIGHER:
        limit = limits[alert.foreseen - 1] if limits else None
        return f"{where}: worse outlook, {_danger(alert.rule, alert.foreseen, limit)} likely"
    if change.kind == "all_clear" and alert.limit_degc is not None and alert.warned:
        return f"{where}: all clear, water back within limits"
    phrases = {
        "watch": f"watch, {standing}",
        "warning": f"warning, {what}",
        "update": f"update, now {what}",
        "outlook": f"{f'{alert.stage} stands' if change.cause == STANDING else 'worse outlook'}"
        f", {standing}",
        "all_clear": f"all clear, {what} {'over' if alert.warned else 'no longer likely'}",
        "withdrawn": f"alert withdrawn, {what}",
    }
    return f"{where}: {phrases[change.kind]}"


def _danger(rule: RuleName, level: int, limit: float | None) -> str:
    name = level_name(rule, level)
    if rule in ("limit", "cold"):
        side = "less" if rule == "cold" else "more"
        return "water past its limit" if limit is None else f"water of {limit:g} °C or {side}"
    if rule == "coral":
        return f"coral stress at {name}" if name else "coral stress"
    if rule == "chlorophyll":
        return "high chlorophyll"
    return f"{name.lower()} marine heatwave" if name else "marine heatwave"


def withdrawal(change: Change) -> str:
    return f"It no longer stands, because {change.cause}. This is not an all-clear."


def details(
    change: Change, site: SiteSummary, outlook: Outlook, today: int, record: str, room: int
) -> str:
    """Describe the observed day at position `today` and the forecast, in `room` characters.

    What does not fit is left out, the least needed first. The day, the odds and the caveat stay.
    """
    alert, water = change.alert, site.water
    away = f", {water.distance_km:.0f} km away" if (water.distance_km or 0) >= 0.5 else ""
    source = water.description.removeprefix("sea temperature from ")
    ranked = [
        (0, observed(site, outlook, today)),
        (5, _span(alert, site, outlook, today)),
        (0, NO_BLOOM_WARNING if alert.rule == "chlorophyll" else _ahead(change, site, outlook)),
        (1, _extreme(site, alert.rule) if outlook.chances and alert.is_active else ""),
        (3, record),
        (4, "Some recent days were missing." if has_gap(outlook, today) else ""),
        (2, f"Source: {textwrap.shorten(source, 50, placeholder='...')}{away}."),
        (0, water.caveat),
    ]
    for last in range(5, -1, -1):
        text = " ".join(sentence for rank, sentence in ranked if sentence and rank <= last)
        if len(text) <= room:
            break
    return text


def has_gap(outlook: Outlook, today: int) -> bool:
    """Whether a day that bears on the alert, in the four weeks to `today`, went unobserved."""
    recent = outlook.history.seen[max(today - 27, 0) : today + 1]
    return outlook.rule != "chlorophyll" and not recent.all()


def observed(site: SiteSummary, outlook: Outlook, today: int) -> str:
    if today < 0:
        return "There is no reading."
    value, when, measure = site.observed[today], site.days[today], outlook.history.measure
    if outlook.rule == "chlorophyll" and measure is not None:
        return f"{value:.3g} mg/m³ in {when:%b %Y}, {measure[today]:.1f} times the normal."
    text = f"{value:.1f} °C on {day(when)} {when.year}"
    if outlook.rule == "coral" and measure is not None:
        return f"{text}, with {measure[today]:.1f} degree heating weeks."
    if abs(anomaly := site.anomaly(today)) >= 0.05:
        text += f", {abs(anomaly):.1f} {'above' if anomaly > 0 else 'below'} normal"
    if measure is not None:
        return f"Mean {text}; {measure[today]:.0%} of the sea is in a heatwave."
    return f"{text}."


def _extreme(site: SiteSummary, rule: RuleName) -> str:
    if (reading := site.extreme(rule)) is None:
        return ""
    return (
        f"{'Low' if rule == 'cold' else 'High'} of {reading.value:.1f} °C due {day(reading.day)}."
    )


def _span(alert: Alert, site: SiteSummary, outlook: Outlook, today: int) -> str:
    if alert.began is None or alert.rule == "chlorophyll":
        return ""
    if alert.is_active:
        return f"It began on {day(alert.began)}."
    first, counted = bisect_left(site.days, alert.began), outlook.history.level[: today + 1] > 0
    values = site.observed[first : today + 1][counted[first:]]
    if not np.isfinite(values).any():
        return ""
    reached = np.nanmin(values) if alert.rule == "cold" else np.nanmax(values)
    span = f"from {day(alert.began)} to {day(site.days[last_of(counted)])}"
    return f"It ran {span}, and reached {reached:.1f} °C."


def _ahead(change: Change, site: SiteSummary, outlook: Outlook) -> str:
    if (chances := outlook.chances) is None:
        return "There is no forecast."
    level, alert = told_level(change), change.alert
    spell, chance = chances.spell(level), f"{_percent(chances.within[level - 1])} chance"
    within = f"within {chances.reach} days"
    if change.kind == "all_clear":
        return f"{chance} of {'a return' if alert.warned else 'it'} {within}."
    if alert.stage == "watch" or change.cause == HIGHER:
        onset = f", from about {day(site.day_ahead(spell.onset))}" if spell else ""
        return f"{chance} {within}{onset}."
    if not (spell and spell.days):
        return f"{chance} of more {within}."
    start = f"from {day(site.day_ahead(spell.onset))} " if spell.onset else ""
    end = day(site.day_ahead(spell.onset + spell.days - 1))
    until = "beyond" if spell.outlasts_forecast and not start else "until"
    return f"More likely than not to hold {start}{until} {end}."


def _percent(chance: float) -> str:
    """A hundred trajectories cannot tell 99% from certainty."""
    return "Over 95%" if chance > 0.95 else "Under 5%" if chance < 0.05 else f"{chance:.0%}"


def track_record(rule: RuleName, stage: str, records: Records) -> str:
    """Say how such watches or warnings fared when past years were replayed."""
    record = records.get(rule, TrackRecord())
    if stage == "watch":
        good, total, outcome = record.hits, record.watches, "watches here came true"
    else:
        lasted = "a second month" if rule == "chlorophyll" else "two weeks"
        good, total, outcome = record.lasting, record.warnings, f"warnings here lasted {lasted}"
    if total < FEWEST_ALERTS:
        return "Too few past cases for a track record."
    return f"{round(10 * good / total)} in 10 past {outcome}."


def day(when: date) -> str:
    return f"{when.day} {when:%b}"
