"""One alert's life: watch, warning, update, and all-clear or withdrawal.

It is quick to rise and slow to fall, so water that hovers at the threshold sends one alert. Every
step down needs observed days, so missing data ends nothing.
"""

from datetime import timedelta
from typing import NamedTuple

import numpy as np

from oceancast.alerts.outlook import Outlook, Past
from oceancast.alerts.state import Alert, Kind
from oceancast.arrays import Flags
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves.rules import MAX_GAP, MIN_DURATION

CLEAR_DAYS = 5  # cool days that end an alert, if the forecast agrees
SURE_DAYS = 10  # and whatever the forecast says
LAPSE_DAYS = 30  # without a heatwave day, however many single hot ones
EASING_DAYS = 28  # below its category, before a warning steps down
REST_DAYS = 5  # after an alert ends, before the next watch
REVISABLE_DAYS = 365


class Change(NamedTuple):
    kind: Kind
    alert: Alert
    cause: str = ""  # of a withdrawal


def advance(
    alert: Alert | None, outlook: Outlook, watch_chance: float
) -> tuple[Alert | None, list[Change]]:
    """Return a subject's latest alert after this outlook, and the changes to announce."""
    changes = []
    if alert and alert.is_active and (cause := _undone(alert, outlook, watch_chance)):
        alert = alert.model_copy(update={"level": "withdrawn", "changed": outlook.issued})
        changes.append(Change("withdrawn", alert, cause))
    if step := _next(alert, outlook, watch_chance):
        alert = step.alert
        changes.append(step)
    if alert and alert.is_active:
        alert = alert.model_copy(update={"settings": outlook.settings, "judged": outlook.issued})
    return alert, changes


def _undone(alert: Alert, outlook: Outlook, watch_chance: float) -> str | None:
    """Tell whether the grounds on which the alert was sent have gone, and why."""
    past, resettled = outlook.past, alert.settings != outlook.settings
    cause = "the settings changed" if resettled else "the data were revised"
    if alert.level == "watch":
        same_day = alert.judged == outlook.issued
        unlikely = outlook.prospect.chance < watch_chance / 2 and not past.active[-1]
        return (
            cause
            if unlikely and (resettled or (same_day and alert.changed == alert.judged))
            else None
        )
    age = (outlook.issued - alert.warned).days + 1 if alert.warned else 1
    since = past[-age:]
    if resettled and np.isfinite(past.temperature[-1]):
        return cause if not since.active.any() or _is_over(past, 0, watch_chance) else None
    grounds = past[-age - MIN_DURATION + 1 :]
    whole = age <= min(len(past.hot), REVISABLE_DAYS) and np.isfinite(grounds.temperature).all()
    # A revision that only delays the fifth hot day leaves the warning standing.
    return cause if whole and not since.active.any() and not past.hot[-1] else None


def _next(alert: Alert | None, outlook: Outlook, watch_chance: float) -> Change | None:
    past, chance, today = outlook.past, outlook.prospect.chance, outlook.issued
    if np.isnan(past.temperature[-1]):
        return None
    live = alert if alert and alert.is_active else None

    def change(kind: Kind, level: str, **more: object) -> Change:
        base = live or _new(outlook, alert)
        return Change(kind, base.model_copy(update={"level": level, "changed": today, **more}))

    if live and live.level == "warning":
        if _is_over(past, chance, watch_chance):
            return change("all_clear", "over")
        category = _category(outlook, live) if outlook.rule != "limit" else live.category
        return change("update", "warning", category=category) if category != live.category else None
    if past.active[-1]:
        began = today - timedelta(_days_running(past.hot) - 1)
        category = int(past.category[-MIN_DURATION:].max())
        return change("warning", "warning", category=category, warned=today, began=began)
    if live:
        faded = chance < watch_chance / 2 and _cool_days(past) > MAX_GAP
        return (
            change("all_clear", "over") if faded and (today - live.changed).days > MAX_GAP else None
        )
    rested = alert is None or (today - alert.changed).days >= REST_DAYS
    if chance >= watch_chance and rested:
        return change("watch", "watch", category=outlook.prospect.category)
    return None


def _new(outlook: Outlook, previous: Alert | None) -> Alert:
    """The id follows from the facts, so a store restored from a copy gives the same one again."""
    identity = fingerprint(outlook.key, outlook.issued, outlook.settings, previous and previous.id)
    return Alert(
        id=f"{outlook.issued:%Y%m%d}-{identity[:10]}",
        site=outlook.site,
        rule=outlook.rule,
        level="watch",
        changed=outlook.issued,
        judged=outlook.issued,
        settings=outlook.settings,
    )


def _is_over(past: Past, chance: float, watch_chance: float) -> bool:
    cool, month = _cool_days(past), past[-LAPSE_DAYS:]
    lapsed = np.isfinite(month.temperature).all() and not month.active.any()
    needed = 1 if lapsed else CLEAR_DAYS if chance < watch_chance / 2 else SURE_DAYS
    return cool >= needed


def _category(outlook: Outlook, alert: Alert) -> int:
    """It steps down only when the past weeks and the forecast agree."""
    past, current = outlook.past, alert.category
    if past.hot[-1] and past.category[-1] > current:
        return int(past.category[-1])
    lately = past[-EASING_DAYS:]
    settled = (outlook.issued - alert.changed).days >= EASING_DAYS
    if not (settled and past.active[-1] and np.isfinite(lately.temperature).all()):
        return current
    return min(current, max(1, int(lately.category.max()), outlook.prospect.category))


def _cool_days(past: Past) -> int:
    """Bridged days are not observed ones, so they do not count."""
    return _days_running(~past.hot & np.isfinite(past.temperature) & past.seen)


def _days_running(flags: Flags) -> int:
    breaks = np.flatnonzero(~flags)
    return len(flags) - 1 - int(breaks[-1]) if len(breaks) else len(flags)
