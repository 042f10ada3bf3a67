"""What is remembered of an alert between runs, and of how such alerts have fared."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

Kind = Literal["watch", "warning", "update", "all_clear", "withdrawn"]


class Alert(BaseModel):
    id: str
    site: str
    rule: Literal["heatwave", "limit", "area"]
    level: Literal["watch", "warning", "over", "withdrawn"]
    category: int = 0
    began: date | None = None  # the heatwave's first day
    warned: date | None = None
    changed: date  # the issue date of its last message
    judged: date
    settings: str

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
