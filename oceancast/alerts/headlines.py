"""The first words of every alert: where, and what has changed."""

from typing import NamedTuple

from oceancast.alerts.rules.coral import ALERTED
from oceancast.alerts.rules.lifecycle import HIGHER, WORSE
from oceancast.alerts.rules.revision import REVISED
from oceancast.alerts.rules.state import Change
from oceancast.config.alerting import RuleName
from oceancast.variables import CATEGORIES

HEATWAVES = ("heatwave", "area")  # the rules whose levels are categories


def level_name(rule: RuleName, level: int) -> str | None:
    """Return a heatwave's category, or NOAA's name for a level of coral stress."""
    names = {"heatwave": CATEGORIES, "area": CATEGORIES, "coral": ALERTED}.get(rule)
    return names[level - 1] if names and level else None


def headline(change: Change, region: str, limits: tuple[float, ...] = ()) -> str:
    where = f"Across {region}" if change.alert.rule == "area" else change.alert.site
    return f"{where}: {news(change, limits)}"


def news(change: Change, limits: tuple[float, ...] = ()) -> str:
    """Say what has changed. `limits` are all of the rule's, which an outlook may name."""
    alert = change.alert
    is_graded = alert.stage == "warning" or (alert.stage == "watch" and alert.rule == "coral")
    danger = _danger(alert.rule, alert.level if is_graded else 0, alert.limit_degc)
    if change.cause == HIGHER:
        limit = limits[alert.foreseen - 1] if limits else None
        return f"worse outlook, {_danger(alert.rule, alert.foreseen, limit).likely}"
    match change.kind:
        case "watch":
            return f"watch, {danger.likely}"
        case "warning":
            return f"warning, {danger.here}"
        case "update" if change.cause == REVISED:
            return f"warning corrected to {danger.name}"
        case "update" if alert.risen == alert.changed:
            return f"warning raised, {danger.here}"
        case "update":
            return f"warning lowered to {danger.name}"
        case "outlook":
            standing = danger.likely if alert.stage == "watch" else danger.here
            if change.cause == WORSE:
                return f"{'colder' if alert.rule == 'cold' else 'warmer'} forecast, {standing}"
            return f"{alert.stage} stands, {standing}"
        case "all_clear":
            passed = danger.likely.replace("likely", "no longer likely")
            return f"all clear, {danger.over if alert.warned else passed}"
        case "withdrawn":
            return f"alert withdrawn for {danger.name}"


class _Danger(NamedTuple):
    name: str
    likely: str
    here: str
    over: str


def _danger(rule: RuleName, level: int, limit: float | None) -> _Danger:
    if limit is not None:
        reach, reached = ("fall to", "fallen to") if rule == "cold" else ("reach", "reached")
        return _Danger(
            f"the {limit:g} °C limit",
            f"water likely to {reach} {limit:g} °C",
            f"water has {reached} {limit:g} °C",
            "water back within limits",
        )
    grade = level_name(rule, level)
    if rule == "coral":
        name = f"coral stress at {grade}" if grade else "coral stress"
    elif rule == "chlorophyll":
        name = "high chlorophyll"
    else:
        name = f"{grade.lower()} marine heatwave" if grade else "marine heatwave"
    return _Danger(name, f"{name} likely", name, f"{name} over")
