"""What follows a headline: when, how warm and how sure, in plain words and the room left."""

import textwrap
from bisect import bisect_left
from collections.abc import Mapping
from datetime import date
from functools import lru_cache

import numpy as np

from oceancast.alerts.headlines import HEATWAVES
from oceancast.alerts.rules.lifecycle import HIGHER
from oceancast.alerts.rules.state import Alert, Change, TrackRecord
from oceancast.alerts.rules.summary import Outlook, SiteSummary, last_of
from oceancast.config.alerting import RuleName
from oceancast.steps import Step

FEWEST_ALERTS = 10  # for a track record worth quoting
NO_BLOOM_WARNING = "This is not a harmful-bloom warning."

Records = Mapping[RuleName, TrackRecord]


def told_level(change: Change) -> int:
    """Return the level whose chance a message gives. A heatwave's is that of any category."""
    alert = change.alert
    if change.cause == HIGHER:
        return alert.foreseen
    return 1 if alert.rule in HEATWAVES or not alert.is_active else alert.level


def withdrawal(change: Change) -> str:
    return f"It no longer stands, because {change.cause}. This is not an all-clear."


def details(
    change: Change, site: SiteSummary, outlook: Outlook, today: int, record: str, room: int
) -> str:
    """Describe the observed day at position `today` and the forecast, in `room` characters.

    The day and the odds always stand. The rest go in by rank, each if it fits.
    """
    alert, water = change.alert, site.water
    odds = NO_BLOOM_WARNING if alert.rule == "chlorophyll" else _ahead(change, site, outlook)
    ranked = [
        (0, observed(site, outlook, today)),
        (2, _since(site, outlook, today)),
        (8, _span(alert, site, outlook, today)),
        (0, odds),
        (3, _extreme(site, alert.rule) if outlook.chances and alert.is_active else ""),
        (4 if alert.stage == "watch" else 6, record),  # a warning is observed, so needs it less
        (7, "Some recent days were missing." if has_gap(outlook, today) else ""),
        (5, source(water.description, water.distance_km)),
        (1, water.caveat),
    ]
    kept, left = set[str](), room + 1
    for rank, sentence in sorted(ranked):
        if sentence and (rank == 0 or len(sentence) < left):
            kept.add(sentence)
            left -= len(sentence) + 1
    return " ".join(sentence for _, sentence in ranked if sentence in kept)


@lru_cache(maxsize=1024)
def source(water: str, distance_km: float | None) -> str:
    name = textwrap.shorten(water.removeprefix("sea temperature from "), 50, placeholder="...")
    away = f", {distance_km:.0f} km away" if (distance_km or 0) >= 0.5 else ""
    return f"Source: {name}{away}."


def has_gap(outlook: Outlook, today: int) -> bool:
    """Whether a day that bears on the alert, in the four weeks to `today`, went unobserved."""
    recent = outlook.history.seen[max(today - 27, 0) : today + 1]
    return outlook.rule != "chlorophyll" and not recent.all()


def observed(site: SiteSummary, outlook: Outlook, today: int) -> str:
    if today < 0:
        return "There is no reading."
    value, when, measure = site.observed[today], site.days[today], outlook.history.measure
    if outlook.rule == "chlorophyll" and measure is not None:
        month = dated(when, Step.MONTH)
        return f"{value:.3g} mg/m³ in {month}, {measure[today]:.1f} times the normal."
    text = f"{value:.1f} °C on {dated(when)}"
    if outlook.rule == "coral" and measure is not None:
        return f"{text}, with {measure[today]:.1f} degree heating weeks."
    if abs(anomaly := site.anomaly(today)) >= 0.05:
        text += f", {abs(anomaly):.1f} {'above' if anomaly > 0 else 'below'} normal"
    if measure is not None:
        return f"Mean {text}; {measure[today]:.0%} of the sea is in a heatwave."
    return f"{text}."


def _since(site: SiteSummary, outlook: Outlook, today: int) -> str:
    """Days may arrive in a batch, and what is told of an early one may be over by the last."""
    if today == outlook.last or outlook.rule == "chlorophyll":
        return ""
    return f"Latest: {site.observed[outlook.last]:.1f} °C on {day(site.days[outlook.last])}."


def _extreme(site: SiteSummary, rule: RuleName) -> str:
    if (reading := site.extreme(rule)) is None:
        return ""
    if reading.day == site.day_ahead(len(site.expected) - 1):
        way = "Falling" if rule == "cold" else "Rising"
        return f"{way} to {reading.value:.1f} °C by {day(reading.day)}."
    turn = "Low" if rule == "cold" else "High"
    return f"{turn} near {reading.value:.1f} °C on {day(reading.day)}."


def _span(alert: Alert, site: SiteSummary, outlook: Outlook, today: int) -> str:
    if alert.began is None or alert.rule == "chlorophyll":
        return ""
    if alert.is_active:  # beside a higher limit, the day would read as that limit's
        return f"It began on {day(alert.began)}." if alert.rule in HEATWAVES else ""
    first, counted = bisect_left(site.days, alert.began), outlook.history.level[: today + 1] > 0
    values = site.observed[first : today + 1][counted[first:]]
    if not np.isfinite(values).any():
        return ""
    reached = np.nanmin(values) if alert.rule == "cold" else np.nanmax(values)
    if (ended := site.days[last_of(counted)]) == alert.began:
        return f"It reached {reached:.1f} °C on {day(ended)} only."
    return f"It ran from {day(alert.began)} to {day(ended)}, and reached {reached:.1f} °C."


def _ahead(change: Change, site: SiteSummary, outlook: Outlook) -> str:
    if (chances := outlook.chances) is None:
        return "There is no forecast."
    level, alert = told_level(change), change.alert
    spell, chance = chances.spell(level), f"{_percent(chances.within[level - 1])} chance"
    within = f"within {chances.reach} days"
    if change.kind == "all_clear":
        return f"{chance} of {'a return' if alert.warned else 'it'} {within}."
    if alert.stage == "watch" or change.cause == HIGHER:
        when = "from about" if spell and spell.days else "likeliest on"
        onset = f", {when} {day(site.day_ahead(spell.onset))}" if spell else ""
        return f"{chance} {within}{onset}."
    if not (spell and spell.days):
        return f"{chance} of another such day {within}."
    last = spell.onset + spell.days - 1
    least = 10 * min(int(10 * chances.daily[level - 1, spell.onset : last + 1].min()), 9)
    subject = "Heatwave at least" if alert.rule in HEATWAVES else "At least"  # of any category
    start = f"from {day(site.day_ahead(spell.onset))} " if spell.onset else ""
    until = f"{start}until {day(site.day_ahead(last))}"
    if spell.outlasts_forecast and not start:
        until = f"for {spell.days} days"
    return f"{subject} {least}% likely each day {until}."


def _percent(chance: float) -> str:
    """A hundred trajectories cannot tell 99% from certainty."""
    return "Over 95%" if chance > 0.95 else "Under 5%" if chance < 0.05 else f"{chance:.0%}"


def track_record(rule: RuleName, stage: str, records: Records, *, is_sea: bool) -> str:
    """Say how such alerts fared in past years at the sea's cells, which a logger is not."""
    record = records.get(rule, TrackRecord())
    if stage == "watch":
        good, total, outcome = record.hits, record.watches, "watches came true"
    else:
        lasted = "a second month" if rule == "chlorophyll" else "two weeks"
        good, total, outcome = record.lasting, record.warnings, f"warnings lasted {lasted}"
    if total < FEWEST_ALERTS:
        return "No track record yet."
    where = "" if is_sea else "At the open sea's surface, "
    return f"{where}{round(10 * good / total)} in 10 such {outcome}."


@lru_cache(maxsize=1024)
def day(when: date) -> str:
    return f"{when.day} {when:%b}"


def dated(when: date, step: Step = Step.DAY) -> str:
    return f"{day(when)} {when.year}" if step is Step.DAY else f"{when:%b %Y}"
