"""What one audience may see of the alerts: those that stand today, and the past events."""

from typing import NamedTuple

from pydantic import BaseModel, Field

from oceancast.alerts.journal.events import Event
from oceancast.alerts.journal.journal import Journal, alerts_folder, load_shared, read_journal
from oceancast.alerts.rules.state import Alert
from oceancast.config import Region
from oceancast.errors import StoreError
from oceancast.storage.store import Document

KEY = "today.json"


class Words(BaseModel):
    headline: str
    summary: str
    track_record: str = ""


class Today(Document):
    """Each active alert as it stood at the last judgement, by the id of its last event.

    It changes daily, and every judgement makes it anew, so it is kept out of the journal.
    """

    words: dict[str, Words] = Field(default_factory=dict)


class ActiveAlert(NamedTuple):
    alert: Alert
    headline: str
    summary: str
    track_record: str


def active_alerts(
    region: Region, journal: Journal | None = None, *, of_clients_too: bool = False
) -> list[ActiveAlert]:
    """List the standing alerts of a region's audience, or for the operator all of them."""
    journal, today, owners = journal or read_journal(region), _today(region).words, region.owners()
    found = []
    for alert in journal.active:
        if of_clients_too or owners.get(alert.site, alert.client) == region.audience:
            event = journal.events[alert.last_event]
            words = today.get(event.id) or Words.model_validate(dict(event.data))
            found.append(ActiveAlert(alert, words.headline, words.summary, words.track_record))
    return found


def past_events(region: Region, journal: Journal | None = None) -> list[Event]:
    """List, oldest first, the kept events of an audience's sites, and those that are for all."""
    owners, events = region.owners(), (journal or read_journal(region)).events.values()

    def is_ours(event: Event) -> bool:
        site = event.data.site
        return site is None or (event.data.client or owners.get(site)) == region.audience

    return [event for event in events if event.kind != "digest" and is_ours(event)]


def save_today(region: Region, journal: Journal, words: dict[str, Words]) -> None:
    """Replace the words of some alerts. The caller holds the journal's lock."""
    before = _today(region).words
    known, standing = before | words, (journal.events[a.last_event].id for a in journal.active)
    if (after := {key: known[key] for key in standing if key in known}) != before:
        alerts_folder(region).save(KEY, Today(words=after))


def _today(region: Region) -> Today:
    try:
        return load_shared(alerts_folder(region), KEY, Today) or Today()
    except StoreError:  # the next judgement replaces it, and must not fail on it
        return Today()
