"""One alert's life: watch, warning, update, and all-clear or withdrawal.

It is quick to rise and slow to fall, so water that hovers at the threshold sends one alert. Every
step down needs observed days, so missing data ends nothing.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

from oceancast.alerts.history import days_running
from oceancast.alerts.state import Alert, Kind
from oceancast.alerts.summary import Outlook
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves.rules import MAX_GAP

REST_DAYS = 5  # after an alert ends, before the next watch
CATCH_UP_DAYS = 60  # after a longer outage, older days are history and not news
REVISED, RESETTLED = "the data were revised", "the settings changed"


class Change(NamedTuple):
    kind: Kind
    alert: Alert
    cause: str = ""  # of a withdrawal


def judge(
    alert: Alert | None, outlook: Outlook, judged: date | None, watch_chance: float
) -> tuple[Alert | None, list[Change]]:
    """Review an alert, then take it through each day observed after `judged`, and the last anew.

    Return the site's latest alert, and the changes to announce. The forecast bears on the last
    day alone.
    """
    alert, changes = review(alert, outlook, watch_chance)
    last = outlook.last
    first = last if judged is None else bisect_right(outlook.days, judged)
    for today in range(max(min(first, last), last - CATCH_UP_DAYS, 0), last + 1):
        is_past = today < last
        if is_past and alert and alert.level != "watch" and outlook.days[today] <= alert.changed:
            continue
        within = None if is_past or not outlook.chances else outlook.chances.within
        if change := advance(alert, outlook, today, within, watch_chance):
            alert = change.alert
            if changes and _only_rises(changes[-1], change):
                change = change._replace(kind=changes.pop().kind)
            changes.append(change)
    return alert, changes


def _only_rises(earlier: Change, later: Change) -> bool:
    """Days that arrive together need one message for all their steps up."""
    rises = later.kind == "update" and later.alert.category >= earlier.alert.category
    return rises and earlier.kind in ("warning", "update")


def review(
    alert: Alert | None, outlook: Outlook, watch_chance: float
) -> tuple[Alert | None, list[Change]]:
    """Withdraw or lower an alert whose grounds have gone since it was sent."""
    if alert is None or not alert.is_active:
        return alert, []
    today = outlook.days[outlook.last] if outlook.last >= 0 else alert.changed
    if cause := _undone(alert, outlook, watch_chance):
        alert = replace(alert, level="withdrawn", changed=today)
        return alert, [Change("withdrawn", alert, cause)]
    if alert.settings != outlook.settings:
        alert = replace(alert, settings=outlook.settings)
    if alert.limit_degc is not None:
        alert = replace(alert, category=outlook.limits.index(alert.limit_degc) + 1)
    if alert.warned and alert.warned >= outlook.days[0]:
        first = bisect_left(outlook.days, alert.warned) - outlook.timing.onset + 1
        reached = int(outlook.history.level[max(first, 0) :].max(initial=0))
        if 0 < reached < alert.category:
            alert = replace(alert, changed=today, **_at_level(outlook, reached))
            return alert, [Change("update", alert)]
    return alert, []


def _undone(alert: Alert, outlook: Outlook, watch_chance: float) -> str | None:
    """Tell whether the grounds on which the alert was sent have gone, and why."""
    past, last, resettled = outlook.history, outlook.last, alert.settings != outlook.settings
    cause = RESETTLED if resettled else REVISED
    if alert.limit_degc is not None and alert.limit_degc not in outlook.limits:
        return RESETTLED
    sent = bisect_left(outlook.days, alert.warned or alert.changed)
    if alert.level == "watch":
        unlikely = outlook.chances is not None and outlook.chances.within[0] < watch_chance / 2
        doubted = resettled or sent >= last or not past.seen[sent]
        return cause if unlikely and doubted and not past.active[last] else None
    if resettled:
        is_over = last >= 0 and past.calm_days[last] >= outlook.timing.clear
        return cause if is_over or not past.active[sent:].any() else None
    if alert.warned and alert.warned < outlook.days[0]:
        return None
    # A revision that only delays the fifth hot day leaves the warning standing.
    is_delayed = last >= sent and past.level[last] > 0
    return None if past.active[sent:].any() or is_delayed else cause


def advance(
    alert: Alert | None,
    outlook: Outlook,
    today: int,
    within: Sequence[float] | None,
    watch_chance: float,
) -> Change | None:
    """Return the change, if any, that the day at position `today` makes to a site's latest alert.

    `within` is the chance of each level within reach. Without it, only observations count.
    """
    past, day = outlook.history, outlook.days[today]
    if not past.seen[today] or (alert and alert.by_operator and day <= alert.changed):
        return None
    live = alert if alert and alert.is_active else None
    # Without a forecast, nothing can be ruled out.
    possible = (
        _highest(within, watch_chance / 2) if within else max(1, live.category if live else 0)
    )

    def change(kind: Kind, level: str, **more: Any) -> Change:
        base = live or _new(outlook, day, alert)
        return Change(kind, replace(base, level=level, changed=day, **more))  # type: ignore[arg-type]

    if live and live.level == "warning":
        timing = outlook.timing
        needed = 1 if past.lapsed[today] else timing.sure if possible else timing.clear
        if past.calm_days[today] >= needed:
            return change("all_clear", "over")
        level = _level(live, outlook, today, possible)
        if level != live.category:
            return change("update", "warning", **_at_level(outlook, level))
    elif past.active[today]:
        run = int(days_running(past.level[max(today - 366, 0) : today + 1] > 0)[-1])
        level = int(past.level[today - min(run, outlook.timing.onset) + 1 : today + 1].max())
        began = outlook.days[today - run + 1]
        return change("warning", "warning", warned=day, began=began, **_at_level(outlook, level))
    elif live:
        if not possible and min(past.calm_days[today], (day - live.changed).days) > MAX_GAP:
            return change("all_clear", "over")
    elif within and within[0] >= watch_chance and _has_rested(alert, day):
        return change("watch", "watch", **_at_level(outlook, _highest(within, watch_chance)))
    return None


def _level(alert: Alert, outlook: Outlook, today: int, possible: int) -> int:
    """Return a warning's level. It steps down only when the recent days and the forecast agree."""
    past = outlook.history
    if past.level[today] > alert.category:
        return int(past.level[today])
    settled = (outlook.days[today] - alert.changed).days >= outlook.timing.easing
    if not (settled and past.active[today]):
        return alert.category
    return min(alert.category, max(int(past.recent_level[today]), possible))


def _has_rested(ended: Alert | None, day: date) -> bool:
    return ended is None or (day - ended.changed).days >= REST_DAYS


def _highest(within: Sequence[float], chance: float) -> int:
    """Return the highest level that has this chance, or 0."""
    return sum(own >= chance for own in within)


def _at_level(outlook: Outlook, level: int) -> dict[str, Any]:
    return {"category": level, "limit_degc": outlook.limits[level - 1] if outlook.limits else None}


def _new(outlook: Outlook, day: date, previous: Alert | None) -> Alert:
    """The id follows from the facts, so a store restored from a copy gives the same one again."""
    identity = fingerprint(outlook.key, day, outlook.settings, previous and previous.id)
    return Alert(
        id=f"{day:%Y%m%d}-{identity[:10]}",
        site=outlook.site,
        rule=outlook.rule,
        level="watch",
        changed=day,
        settings=outlook.settings,
    )
