"""Each endpoint's place in the journal."""

from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from oceancast.alerts.journal.events import Event, subscribes
from oceancast.alerts.journal.journal import Journal, read_journal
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


class Backlog(NamedTuple):
    hook: Webhook
    cursor: Cursor
    events: list[Event]


def read_cursor(region: Region, hook: Webhook) -> Cursor:
    return state(region).load(f"outbox/{hook.name}.json", Cursor) or Cursor()


def save_cursor(region: Region, hook: Webhook, cursor: Cursor) -> None:
    state(region).save(f"outbox/{hook.name}.json", cursor)


def backlogs(region: Region, journal: Journal | None = None) -> list[Backlog]:
    """List the endpoints that have events waiting."""
    if not region.webhooks:
        return []
    journal = journal or read_journal(region)
    cursors = [(hook, read_cursor(region, hook)) for hook in region.webhooks]
    found = (Backlog(hook, cursor, waiting(journal, hook, cursor)) for hook, cursor in cursors)
    return [backlog for backlog in found if backlog.events]


def waiting(journal: Journal, hook: Webhook, cursor: Cursor) -> list[Event]:
    """List the events that an endpoint is owed, oldest first.

    One that subscribes in mid-alert is also owed that alert's latest event.
    """
    name, caught_up = hook.name, set(cursor.caught_up)
    due = [e for e in journal.events.values() if e.sequence > cursor.delivered and name in e.to]
    for alert in journal.active:
        event = journal.events[alert.last_event]
        is_missed = name not in event.to and event.id not in caught_up
        # A site that has changed hands since must not tell its new or its old owner of the other.
        if is_missed and event.data.client == alert.client and subscribes(hook, event):
            due.append(event)
    # An endpoint that no longer names a client gets none of the events that waited for it.
    due = [event for event in due if event.data.client in (None, *hook.clients)]
    return sorted(due, key=lambda event: event.sequence)
