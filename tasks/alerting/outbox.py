"""Each endpoint's place in the journal."""

from datetime import datetime

from oceancast.config import Region
from oceancast.config.alerting import Webhook
from oceancast.tasks.alerting.journal import Event, Journal
from oceancast.tasks.store import Document, state


class Cursor(Document):
    delivered: int = 0  # the sequence number of the last event that it took
    failures: int = 0
    fault: str | None = None
    is_gone: bool = False
    next_attempt: datetime | None = None
    url_digest: str = ""  # a new URL gets a fresh start


def read_cursor(region: Region, hook: Webhook) -> Cursor:
    return state(region).load(f"outbox/{hook.name}.json", Cursor) or Cursor()


def save_cursor(region: Region, hook: Webhook, cursor: Cursor) -> None:
    state(region).save(f"outbox/{hook.name}.json", cursor)


def waiting(journal: Journal, hook: Webhook, cursor: Cursor) -> list[Event]:
    return [e for e in journal.events if e.sequence > cursor.delivered and hook.name in e.to]
