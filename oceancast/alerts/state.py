"""What is remembered of an alert between runs, and of how such alerts have fared."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from pydantic import BaseModel

Kind = Literal["watch", "warning", "update", "all_clear", "withdrawn"]
RuleName = Literal["heatwave", "limit", "area"]


@dataclass(frozen=True, kw_only=True)
class Alert:
    id: str
    site: str
    rule: RuleName
    level: Literal["watch", "warning", "over", "withdrawn"]
    category: int = 0  # the rule's level, from 1
    limit_degc: float | None = None  # the temperature of that level, as it was sent
    began: date | None = None  # the first day that counted
    warned: date | None = None
    changed: date  # the observed day of its last message
    settings: str
    by_operator: bool = False  # withdrawn by hand, so only a later day may raise another

    @property
    def is_active(self) -> bool:
        return self.level in ("watch", "warning")


class TrackRecord(BaseModel):
    """Counts of alerts whose outcome is known."""

    watches: int = 0
    hits: int = 0  # watches that became warnings
    days_of_warning: int = 0  # summed over hits: from the watch to the warning
    warnings: int = 0
    lasting: int = 0  # warnings that still stood two weeks on

    def count(self, kind: Kind, before: Alert | None, alert: Alert) -> None:
        """Add one change. `before` is the subject's alert as it was."""
        was = before.level if before and before.id == alert.id else None
        if was == "watch" and before:
            self.watches += 1
            if kind == "warning":
                self.hits += 1
                self.days_of_warning += (alert.changed - before.changed).days
        elif was == "warning" and alert.warned and not alert.is_active:
            self.warnings += 1
            self.lasting += kind == "all_clear" and (alert.changed - alert.warned).days > 14
