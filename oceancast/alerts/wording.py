"""Say in plain words where, when, how warm, how long and how sure."""

from datetime import date, timedelta

from oceancast.alerts.lifecycle import EASING_DAYS, Change
from oceancast.alerts.outlook import Outlook
from oceancast.alerts.state import TrackRecord
from oceancast.config.alerting import CATEGORIES

FEWEST_ALERTS = 10  # for a track record worth quoting


def headline(change: Change, outlook: Outlook | None, region: str) -> str:
    alert = change.alert
    where = f"across {region}" if alert.rule == "area" else f"at {alert.site}"
    if alert.rule == "limit":
        limit = outlook.limit_degc if outlook else None
        what = "water over the set limit" if limit is None else f"water of {limit:g} °C or more"
    else:
        sized = change.kind in ("warning", "update") and alert.category
        what = f"{CATEGORIES[alert.category - 1].lower()} " * bool(sized) + "marine heatwave"
    phrases = {
        "watch": f"Watch: {what} likely {where}",
        "warning": f"Warning: {what} {where}",
        "update": f"Update: now a{'n' * what.startswith('e')} {what} {where}",
        "all_clear": f"All clear: {what} {'over' if alert.warned else 'no longer likely'} {where}",
        "withdrawn": f"Withdrawn: the alert of {what} {where}",
    }
    return phrases[change.kind]


def details(change: Change, outlook: Outlook | None, record: TrackRecord | None, reach: int) -> str:
    if change.kind == "withdrawn" or outlook is None:
        return f"It no longer stands, because {change.cause}. This is not an all-clear."
    sentences = [_now(change, outlook), _ahead(change, outlook, reach), _record(change, record)]
    if change.kind == "all_clear" and outlook.rule == "heatwave" and outlook.past.category[-1]:
        sentences.append("It is still unusually warm, but outside this site's alert rules.")
    if outlook.past.bridged[-EASING_DAYS:].any():
        sentences.append("Some recent days were missing, and were interpolated.")
    place = (
        f", {outlook.distance_km:.0f} km from the site" if outlook.distance_km is not None else ""
    )
    return " ".join([*filter(None, sentences), f"This is model surface temperature{place}."])


def _now(change: Change, outlook: Outlook) -> str:
    past, alert = outlook.past, change.alert
    water = "the sea averaged" if outlook.rule == "area" else "the water was"
    text = f"On {day(outlook.issued)} {water} {past.temperature[-1]:.1f} °C"
    if abs(past.anomaly[-1]) >= 0.05:
        side = "above" if past.anomaly[-1] > 0 else "below"
        text += f", {abs(past.anomaly[-1]):.1f} °C {side} normal"
    if outlook.share is not None:
        text += f", with {outlook.share:.0%} of its area in a heatwave"
    if alert.began and alert.is_active:
        return f"{text}. It began on {day(alert.began)}."
    if alert.began:
        span = past[-(outlook.issued - alert.began).days - 1 :]
        if span.hot.any():
            last = outlook.issued - timedelta(int(span.hot[::-1].argmax()))
            peak = span.temperature[span.hot].max()
            return (
                f"{text}. It ran from {day(alert.began)} to {day(last)}, and reached {peak:.1f} °C."
            )
    return f"{text}."


def _ahead(change: Change, outlook: Outlook, reach: int) -> str:
    ahead = outlook.prospect
    chance = f"{min(max(round(20 * ahead.chance), 1), 19) * 5}%"  # 100 members cannot say more
    if change.kind == "all_clear":
        what = "another" if change.alert.warned else "one"
        return f"The chance of {what} within {reach} days is {chance}."
    peak = f"{ahead.peak_degc:.1f} °C around {day(outlook.issued + timedelta(ahead.peak_lead))}"
    length = f"{'over' if ahead.outlasts_forecast else 'about'} {ahead.days}"
    if change.kind == "watch":
        onset = outlook.issued + timedelta(ahead.onset_lead)
        when = (
            "It may already have begun" if ahead.onset_lead == 1 else f"Likely start: {day(onset)}"
        )
        return (
            f"The chance within {reach} days is {chance}. {when}; it would last {length} "
            f"day{'s' * (ahead.days != 1)} and peak near {peak}."
        )
    if ahead.chance < 0.5:
        return f"It is likely to end within days; the chance that it goes on is {chance}."
    return (
        f"It is likely ({chance}) to go on, for {length} more day{'s' * (ahead.days != 1)}, "
        f"with a high near {peak}."
    )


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
