"""Each site's past alerts. The journal keeps only a region's last few hundred events."""

from collections.abc import Collection
from datetime import date

from pydantic import BaseModel, Field

from oceancast.alerts.journal.events import Dated, Event
from oceancast.storage.store import Document

KEPT = 20  # for each site


class PastAlert(BaseModel):
    id: str
    day: date
    kind: str
    headline: str


class PastAlerts(Document):
    sites: dict[str, list[PastAlert]] = Field(default_factory=dict)  # the newest first

    def updated(self, events: list[Event], names: Collection[str]) -> "PastAlerts":
        """Add the journal's events, and keep only the sites named."""
        sites = {name: self.sites.get(name, []) for name in names}
        for event in events:
            known = sites.get(name := event.data.site or "")
            if known is None or not isinstance(event.data, Dated):
                continue
            if any(alert.id == event.id for alert in known):
                continue
            day, headline = event.data.issued, event.data.headline
            sites[name] = [
                PastAlert(id=event.id, day=day, kind=event.kind, headline=headline),
                *known,
            ]
        by_day = {
            name: sorted(own, key=lambda a: a.day, reverse=True) for name, own in sites.items()
        }
        return PastAlerts(sites={name: own[:KEPT] for name, own in by_day.items() if own})

    def since(self, day: date) -> list[PastAlert]:
        return [alert for own in self.sites.values() for alert in own if alert.day >= day]
