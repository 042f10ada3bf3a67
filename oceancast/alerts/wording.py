"""Say in plain words where, when, how warm, how long and how sure."""

from bisect import bisect_left
from datetime import date

import numpy as np

from oceancast.alerts.lifecycle import Change
from oceancast.alerts.state import Alert, TrackRecord
from oceancast.alerts.summary import Outlook, SiteSummary, last_of
from oceancast.config.alerting import CATEGORIES

FEWEST_ALERTS = 10  # for a track record worth quoting


def headline(change: Change, region: str) -> str:
    alert = change.alert
    where = f"across {region}" if alert.rule == "area" else f"at {alert.site}"
    what = "marine heatwave"
    if alert.limit_degc is not None:
        what = f"water of {alert.limit_degc:g} °C or more"
    elif alert.rule == "limit":
        what = "water over the set limit"
    elif change.kind in ("warning", "update"):
        what = f"{CATEGORIES[alert.category - 1].lower()} {what}"
    article = "" if alert.rule == "limit" else "an " if what.startswith("e") else "a "
    phrases = {
        "watch": f"Watch: {what} likely {where}",
        "warning": f"Warning: {what} {where}",
        "update": f"Update: now {article}{what} {where}",
        "all_clear": f"All clear: {what} {'over' if alert.warned else 'no longer likely'} {where}",
        "withdrawn": f"Withdrawn: the alert of {what} {where}",
    }
    return phrases[change.kind]


def withdrawal(change: Change) -> str:
    return f"It no longer stands, because {change.cause}. This is not an all-clear."


def details(
    change: Change, site: SiteSummary, outlook: Outlook, today: int, record: TrackRecord | None
) -> str:
    """Describe the observed day at position `today`, and the forecast."""
    distance = site.water.distance_km
    place = "" if distance is None else f", {distance:.0f} km from the site"
    sentences = [
        _observed(change.alert, site, outlook, today),
        _ahead(change, site, outlook),
        _record(change, record),
        "Some recent days were missing." if has_gap(outlook, today) else "",
        f"This is {site.water.description}{place}.",
        site.water.caveat,
    ]
    return " ".join(filter(None, sentences))


def has_gap(outlook: Outlook, today: int) -> bool:
    """Whether a day that bears on the alert, in the four weeks to `today`, went unobserved."""
    return not outlook.history.seen[max(today - 27, 0) : today + 1].all()


def _observed(alert: Alert, site: SiteSummary, outlook: Outlook, today: int) -> str:
    water = "the sea averaged" if alert.rule == "area" else "the water was"
    text = f"On {day(site.days[today])} {water} {site.observed[today]:.1f} °C"
    if abs(anomaly := site.anomaly(today)) >= 0.05:
        text += f", {abs(anomaly):.1f} °C {'above' if anomaly > 0 else 'below'} normal"
    if outlook.history.measure is not None:
        text += f", with {outlook.history.measure[today]:.0%} of its area in a heatwave"
    if alert.began and alert.is_active:
        return f"{text}. It began on {day(alert.began)}."
    hot = outlook.history.level[: today + 1] > 0
    if alert.began and hot[(first := bisect_left(site.days, alert.began)) :].any():
        peak = np.nanmax(site.observed[first : today + 1][hot[first:]])
        span = f"from {day(alert.began)} to {day(site.days[last_of(hot)])}"
        return f"{text}. It ran {span}, and reached {peak:.1f} °C."
    return f"{text}."


def _ahead(change: Change, site: SiteSummary, outlook: Outlook) -> str:
    if outlook.chances is None or site.peak is None:
        return "There is no forecast from that day."
    chances, spell = outlook.chances, outlook.chances.spell()
    chance = f"{min(max(round(100 * chances.within[0]), 1), 99)}%"
    if change.kind == "all_clear":
        what = "another" if change.alert.warned else "one"
        return f"The chance of {what} within {chances.reach} days is {chance}."
    peak = f"The forecast's high is {site.peak.value:.1f} °C, on {day(site.peak.day)}."
    if change.kind == "watch":
        onset = day(site.day_ahead(spell.onset))
        return f"The chance within {chances.reach} days is {chance}, from about {onset}. {peak}"
    if not spell.days:
        return f"The chance of more within {chances.reach} days is {chance}. {peak}"
    start = f"from {day(site.day_ahead(spell.onset))} " if spell.onset else ""
    end = f"{'beyond' if spell.outlasts_forecast else 'until'} "
    end += day(site.day_ahead(spell.onset + spell.days - 1))
    return f"It is more likely than not to hold {start}{end}. {peak}"


def _record(change: Change, record: TrackRecord | None) -> str:
    if change.kind == "all_clear":
        return ""
    if change.alert.rule != "heatwave":
        return "Hindcasts score heatwave alerts at single places, and not this kind."
    if record:
        if change.kind == "watch" and record.watches >= FEWEST_ALERTS:
            share = record.hits / record.watches
            return f"In this region's hindcasts, {share:.0%} of {record.watches} watches came true."
        if change.kind != "watch" and record.warnings >= FEWEST_ALERTS:
            share = record.lasting / record.warnings
            return (
                f"In this region's hindcasts, {share:.0%} of {record.warnings} warnings "
                "still stood two weeks later."
            )
    return "This region's hindcasts hold too few such alerts to say how often they prove right."


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"
