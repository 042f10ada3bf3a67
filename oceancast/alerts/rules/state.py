"""What is remembered of an alert between runs, and of how such alerts have fared."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, NamedTuple

from oceancast.config.alerting import AlertKind, RuleName

Stage = Literal["watch", "warning", "over", "withdrawn"]


@dataclass(frozen=True, kw_only=True)
class Alert:
    id: str
    site: str
    rule: RuleName
    stage: Stage
    level: int = 0  # the rule's, from 1
    limit_degc: float | None = None  # the temperature of that level, as it was sent
    began: date | None = None  # the first day that counted
    warned: date | None = None
    risen: date | None = None  # when a warning last stepped up
    changed: date  # the observed day of its last change of stage or level
    told: date | None = None  # and of its last message, which may be a later outlook
    foreseen: int = 0  # the highest level that subscribers have been told is likely
    extreme_degc: float | None = None  # the forecast's high, or low, in that message
    settings: str
    by_operator: bool = False  # withdrawn by hand, so only a later day may raise another
    client: str | None = None
    last_event: int = 0  # the sequence number of the event that announced its last change

    @property
    def key(self) -> str:
        return f"{self.rule}:{self.site}"

    @property
    def is_active(self) -> bool:
        return self.stage in ("watch", "warning")

    def restated(self) -> "Change":
        """Return an active alert as if it were raised today, to put it into words."""
        return Change("watch" if self.stage == "watch" else "warning", self)


class Change(NamedTuple):
    kind: AlertKind
    alert: Alert  # as the change leaves it
    cause: str = ""  # of a withdrawal or an outlook


@dataclass(frozen=True)
class TrackRecord:
    """Counts of alerts whose outcome is known."""

    watches: int = 0
    hits: int = 0  # watches that became warnings
    days_of_warning: int = 0  # summed over hits: from the watch to the warning
    warnings: int = 0
    lasting: int = 0  # warnings that still stood two weeks on, or for chlorophyll a month on

    def after(self, change: Change, before: Alert | None) -> "TrackRecord":
        """Count one change. `before` is the subject's alert as it was."""
        alert = change.alert
        if before is None or before.id != alert.id or change.kind == "outlook":
            return self
        if before.stage == "watch":
            is_hit = change.kind == "warning"
            ahead = max((alert.changed - before.changed).days, 0) if is_hit else 0
            hits, days = self.hits + is_hit, self.days_of_warning + ahead
            return replace(self, watches=self.watches + 1, hits=hits, days_of_warning=days)
        if alert.warned and not alert.is_active:
            least = 31 if alert.rule == "chlorophyll" else 14
            lasted = change.kind == "all_clear" and (alert.changed - alert.warned).days > least
            return replace(self, warnings=self.warnings + 1, lasting=self.lasting + lasted)
        return self
