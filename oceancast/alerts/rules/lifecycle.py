"""One alert's life: watch, warning, updates and outlooks, and all-clear or withdrawal.

It is quick to rise and slow to fall, so water that hovers at the threshold sends one alert. Every
step down needs observed days, so missing data ends nothing.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

from oceancast.alerts.rules.history import days_running
from oceancast.alerts.rules.state import Alert, Change, Stage
from oceancast.alerts.rules.summary import Outlook
from oceancast.config.alerting import AlertKind
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves.rules import MAX_GAP

REST_DAYS = 5  # after an alert ends, before the next watch
CATCH_UP_DAYS = 60  # after a longer outage, older days are history and not news
WORSE_DEGC = 1.0  # by which the forecast's high, or low, must pass the one last told
SILENT_DAYS = 21  # after which a standing alert is told again, changed or not
HIGHER, WORSE, STANDING = "higher level", "worse forecast", "still standing"  # an outlook's causes


class Foresight(NamedTuple):
    """All that an alert's life needs of a forecast."""

    within: Sequence[float]  # the chance of each level within reach
    extreme_degc: float
    watch_chance: float

    def highest(self, share: float = 1.0) -> int:
        """Return the highest level that has this share of a watch's chance, or 0."""
        needed = share * self.watch_chance
        return sum([chance >= needed for chance in self.within])


def judge(
    alert: Alert | None, outlook: Outlook, judged: date | None, ahead: Foresight | None
) -> list[Change]:
    """Take a site's latest alert through each day observed after `judged`, and the last anew.

    The forecast bears on the last day alone.
    """
    changes: list[Change] = []
    last = outlook.last
    first = last if judged is None else bisect_right(outlook.days, judged)
    for today in range(max(min(first, last), last - CATCH_UP_DAYS, 0), last + 1):
        is_past = today < last
        if is_past and alert and alert.stage != "watch" and outlook.days[today] <= alert.changed:
            continue
        change = advance(alert, outlook, today, None if is_past else ahead)
        if change is None or (changes and change.kind == "outlook"):
            continue
        if changes and _only_rises(changes[-1], change):
            change = change._replace(kind=changes.pop().kind)
        alert = change.alert
        if is_past and ahead:  # its message quotes today's forecast
            alert = replace(alert, extreme_degc=ahead.extreme_degc)
        changes.append(change._replace(alert=alert))
    return changes


def _only_rises(earlier: Change, later: Change) -> bool:
    """Days that arrive together need one message for all their steps up."""
    rises = later.kind == "update" and later.alert.level >= earlier.alert.level
    return rises and earlier.kind in ("warning", "update")


def advance(
    alert: Alert | None, outlook: Outlook, today: int, ahead: Foresight | None
) -> Change | None:
    """Return the change, if any, that the day at position `today` makes to a site's latest alert.

    On a day with no reading, only the forecast counts: no warning begins, moves or ends.
    """
    past, day = outlook.history, outlook.days[today]
    if alert and alert.by_operator and day <= alert.changed:
        return None
    live, is_seen = alert if alert and alert.is_active else None, past.seen[today]
    # Without a forecast, nothing can be ruled out.
    possible = ahead.highest(0.5) if ahead else max(1, live.level if live else 0)

    def change(kind: AlertKind, stage: Stage, **more: Any) -> Change:
        told = {"told": day, "extreme_degc": ahead and ahead.extreme_degc}
        more |= told | {"stage": stage, "changed": day}
        return Change(kind, replace(live or _new(outlook, day, alert), **more))

    if live and live.stage == "warning":
        timing = outlook.timing
        needed = 1 if past.lapsed[today] else timing.sure if possible else timing.clear
        if past.calm_days[today] >= needed:
            return change("all_clear", "over")
        if is_seen and (level := _level(live, outlook, today, possible)) != live.level:
            risen, foreseen = (day, live.foreseen) if level > live.level else (live.risen, 0)
            more = at_level(outlook, level)
            return change("update", "warning", risen=risen, foreseen=foreseen, **more)
    elif is_seen and past.active[today]:
        run = int(days_running(past.level[max(today - 366, 0) : today + 1] > 0)[-1])
        level = int(past.level[today - min(run, outlook.timing.onset) + 1 : today + 1].max())
        began = outlook.days[today - run + 1]
        return change("warning", "warning", warned=day, began=began, **at_level(outlook, level))
    elif live:
        is_calm = past.calm_days[today] > MAX_GAP or not is_seen
        if not possible and is_calm and (day - live.changed).days > MAX_GAP:
            return change("all_clear", "over")
    elif ahead and (level := ahead.highest()) and _has_rested(alert, day):
        return change("watch", "watch", **at_level(outlook, level))
    return _outlook(live, day, ahead) if live and ahead else None


def _level(alert: Alert, outlook: Outlook, today: int, possible: int) -> int:
    """Return a warning's level. It steps down only when the recent days and the forecast agree."""
    past = outlook.history
    if past.level[today] > alert.level:
        return int(past.level[today])
    settled = (outlook.days[today] - alert.changed).days >= outlook.timing.easing
    if not (settled and past.active[today]):
        return alert.level
    return min(alert.level, max(int(past.recent_level[today]), possible))


def _outlook(alert: Alert, day: date, ahead: Foresight) -> Change | None:
    """Bring a standing alert up to date if its outlook is worse, or it has long been silent.

    This moves neither its stage nor its level, so an endpoint that takes no outlooks misses none.
    """
    silent, likely = (day - (alert.told or alert.changed)).days, ahead.highest()
    if silent < 1:
        return None
    told = ahead.extreme_degc if alert.extreme_degc is None else alert.extreme_degc
    worse = told - ahead.extreme_degc if alert.rule == "cold" else ahead.extreme_degc - told
    if likely > max(alert.level, alert.foreseen):
        cause, foreseen = HIGHER, likely
    elif worse >= WORSE_DEGC:
        cause, foreseen = WORSE, alert.foreseen
    elif silent >= SILENT_DAYS:
        cause, foreseen = STANDING, min(alert.foreseen, ahead.highest(0.5))
    else:
        return None
    alert = replace(alert, told=day, foreseen=foreseen, extreme_degc=ahead.extreme_degc)
    return Change("outlook", alert, cause)


def at_level(outlook: Outlook, level: int) -> dict[str, Any]:
    return {"level": level, "limit_degc": outlook.limits[level - 1] if outlook.limits else None}


def _has_rested(ended: Alert | None, day: date) -> bool:
    return ended is None or (day - ended.changed).days >= REST_DAYS


def _new(outlook: Outlook, day: date, previous: Alert | None) -> Alert:
    """The id follows from the facts, so a store restored from a copy gives the same one again."""
    identity = fingerprint(outlook.key, day, outlook.settings, previous and previous.id)
    return Alert(
        id=f"{day:%Y%m%d}-{identity[:10]}",
        site=outlook.site,
        rule=outlook.rule,
        stage="watch",
        changed=day,
        settings=outlook.settings,
    )
