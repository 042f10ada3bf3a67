"""Each endpoint's place in the journal."""

from datetime import datetime

from pydantic import Field

from oceancast.alerts.journal import Event, Journal, subscribes
from oceancast.config import Region
from oceancast.config.alerting import Webhook
from oceancast.storage.store import Document, state


class Cursor(Document):
    delivered: int = 0  # the sequence number of the last event that it took
    caught_up: list[str] = Field(default_factory=list)  # ids, from before it subscribed
    failures: int = 0
    fault: str | None = None
    is_gone: bool = False
    next_attempt: datetime | None = None
    url_digest: str = ""  # a new URL gets a fresh start

    def afresh(self, url_digest: str) -> "Cursor":
        """Keep its place, and forget its failures."""
        return Cursor(delivered=self.delivered, caught_up=self.caught_up, url_digest=url_digest)

    def after(self, event: Event, hook: Webhook) -> "Cursor":
        cursor = self.afresh(self.url_digest)
        cursor.delivered = max(self.delivered, event.sequence)
        if hook.name not in event.to:
            cursor.caught_up.append(event.id)
        return cursor


def read_cursor(region: Region, hook: Webhook) -> Cursor:
    return state(region).load(f"outbox/{hook.name}.json", Cursor) or Cursor()


def save_cursor(region: Region, hook: Webhook, cursor: Cursor) -> None:
    state(region).save(f"outbox/{hook.name}.json", cursor)


def waiting(journal: Journal, hook: Webhook, cursor: Cursor) -> list[Event]:
    """One that subscribes in mid-alert is also owed that alert's latest event."""
    latest = (standing.last_event for standing in journal.active)
    missed = [e for e in latest if hook.name not in e.to and e.id not in cursor.caught_up]
    due = [e for e in journal.events if e.sequence > cursor.delivered and hook.name in e.to]
    return sorted(due + [e for e in missed if subscribes(hook, e)], key=lambda e: e.sequence)
