"""Withdraw or lower an alert whose grounds have gone since it was sent."""

from bisect import bisect_left
from dataclasses import replace

from oceancast.alerts.rules.lifecycle import Foresight, at_level
from oceancast.alerts.rules.state import Alert, Change
from oceancast.alerts.rules.summary import Outlook

REVISED, RESETTLED = "the data were revised", "the settings changed"


def review(alert: Alert, outlook: Outlook, ahead: Foresight | None) -> tuple[Alert, Change | None]:
    """Return an active alert as today's data and settings leave it, and any change to announce."""
    today = outlook.days[outlook.last] if outlook.last >= 0 else alert.changed
    if cause := _undone(alert, outlook, ahead):
        alert = replace(alert, stage="withdrawn", changed=today)
        return alert, Change("withdrawn", alert, cause)
    if alert.settings != outlook.settings:  # its limit may now stand at another level
        level = (
            alert.level if alert.limit_degc is None else outlook.limits.index(alert.limit_degc) + 1
        )
        alert = replace(alert, settings=outlook.settings, level=level, foreseen=0)
    if 0 < (reached := _reached(alert, outlook)) < alert.level:
        alert = replace(alert, changed=today, told=today, **at_level(outlook, reached))
        return alert, Change("update", alert, REVISED)
    return alert, None


def _undone(alert: Alert, outlook: Outlook, ahead: Foresight | None) -> str | None:
    """Tell whether the grounds on which the alert was sent have gone, and why."""
    past, last, resettled = outlook.history, outlook.last, alert.settings != outlook.settings
    cause = RESETTLED if resettled else REVISED
    if alert.limit_degc is not None and alert.limit_degc not in outlook.limits:
        return RESETTLED
    sent = bisect_left(outlook.days, alert.warned or alert.changed)
    if alert.stage == "watch":
        doubted = resettled or sent >= last or not past.seen[sent]
        is_unlikely = ahead is not None and not ahead.highest(0.5)
        return cause if is_unlikely and doubted and not past.active[last] else None
    if resettled:
        is_over = last >= 0 and past.calm_days[last] >= outlook.timing.clear
        return cause if is_over or not past.active[sent:].any() else None
    if alert.warned and alert.warned < outlook.days[0]:
        return None
    # A revision that only delays the fifth hot day leaves the warning standing.
    is_delayed = last >= sent and past.level[last] > 0
    return None if past.active[sent:].any() or is_delayed else cause


def _reached(alert: Alert, outlook: Outlook) -> int:
    """Return the highest level that a warning's days now show, from just before it last rose."""
    if alert.warned is None or (alert.risen or alert.warned) < outlook.days[0]:
        return 0
    first = bisect_left(outlook.days, alert.warned) - outlook.timing.onset + 1
    if alert.risen:
        first = max(first, bisect_left(outlook.days, alert.risen) - outlook.timing.easing + 1)
    return int(outlook.history.level[max(first, 0) :].max(initial=0))
