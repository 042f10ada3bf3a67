"""The state of every alert, and the events that announce it.

A change and its message are saved by the same write, so no kill can separate them. A small journal
is saved whole. A large one gets a file of what changed, and is saved whole only now and then.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import lru_cache
from typing import Any, ClassVar, cast

from pydantic import Field, model_validator

from oceancast.alerts.journal.events import Event, Kind, Message, subscribes
from oceancast.alerts.journal.format1 import upgrade
from oceancast.alerts.rules.state import Alert, TrackRecord
from oceancast.config import Region
from oceancast.storage.locks import locked
from oceancast.storage.store import Document, Store, state

KEY = "journal.json"
ENTRIES_PER_FILE = 250  # a journal of n entries is saved whole after n / 250 files of changes


class Tables(Document):
    """Their values are replaced, and never changed in place."""

    FORMAT: ClassVar[int] = 2
    sequence: int = 0  # of the last event
    alerts: dict[str, Alert] = Field(default_factory=dict)  # the latest of each rule at each site
    events: dict[int, Event] = Field(default_factory=dict)  # by sequence number
    judged: dict[str, date] = Field(default_factory=dict)  # each alert's days, up to this one
    issued: dict[str, date] = Field(default_factory=dict)  # each chain's last judgement
    inputs: dict[str, str] = Field(default_factory=dict)  # and a digest of what it judged
    spells: dict[str, date] = Field(default_factory=dict)  # of blindness, that have been told
    announced: dict[str, str] = Field(default_factory=dict)  # each product's run, each digest
    records: dict[str, TrackRecord] = Field(default_factory=dict)  # by "client:rule"


_parsed = lru_cache(maxsize=64)(Store.parse)
TABLES = [name for name, field in Tables.model_fields.items() if field.default_factory]


class Changes(Tables):
    """The entries that one write added or replaced, and the keys that it removed."""

    removed: dict[str, list[int | str]] = Field(default_factory=dict)


class Journal(Tables):
    generation: str = ""  # names the folder of the changes that follow
    changes: int = Field(default=0, exclude=True)  # how many of those have been read

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        return upgrade(stored) if stored.get("format_version") == 1 else stored

    @property
    def active(self) -> list[Alert]:
        return [alert for alert in self.alerts.values() if alert.is_active]

    def add(self, region: Region, kind: Kind, data: Message, follows: Event | None = None) -> Event:
        event = Event.of(kind, data, follows)
        event.to = [hook.name for hook in region.webhooks if subscribes(hook, event)]
        self.sequence = event.sequence = self.sequence + 1
        self.events[event.sequence] = event
        return event


def alerts_folder(region: Region) -> Store:
    return state(region) / "alerts"


def load_shared[D: Document](folder: Store, key: str, kind: type[D]) -> D | None:
    """Load a document that must not be changed, since every reader of those bytes gets the same.

    A cycle reads the journal ten times, and that of 2,000 sites takes a fifth of a second to parse.
    """
    content = folder.read(key)
    return None if content is None else cast(D, _parsed(folder, key, content, kind))


def read_journal(region: Region) -> Journal:
    folder = alerts_folder(region)
    stored = load_shared(folder, KEY, Journal) or Journal()
    journal = stored.model_copy(update={name: dict(getattr(stored, name)) for name in TABLES})
    while changes := load_shared(folder, _next_key(journal), Changes):
        for name in TABLES:
            table = getattr(journal, name)
            table.update(getattr(changes, name))
            for key in changes.removed.get(name, ()):
                del table[key]
        journal.sequence, journal.changes = changes.sequence, journal.changes + 1
    return journal


@contextmanager
def changing_journal(region: Region) -> Iterator[Journal]:
    with locked(state(region), "journal"):
        journal = read_journal(region)
        before = {name: dict(getattr(journal, name)) for name in TABLES}
        yield journal
        changes = Changes(sequence=journal.sequence)
        for name, old in before.items():
            new = getattr(journal, name)
            setattr(changes, name, {k: v for k, v in new.items() if not _same(old.get(k), v)})
            if gone := sorted(old.keys() - new.keys()):
                changes.removed[name] = gone
        if changes.removed or any(getattr(changes, name) for name in TABLES):
            _save(alerts_folder(region), journal, changes)


def _save(folder: Store, journal: Journal, changes: Changes) -> None:
    entries, earlier = len(journal.alerts) + len(journal.events), journal.generation
    if earlier and (journal.changes + 1) * ENTRIES_PER_FILE < entries:
        folder.save(_next_key(journal), changes)
        return
    journal.generation = uuid.uuid4().hex[:12]
    folder.save(KEY, journal)
    for name in folder.names("changes"):
        if name != earlier:  # which a reader may be in the middle of
            folder.delete(f"changes/{name}")


def _next_key(journal: Journal) -> str:
    return f"changes/{journal.generation or 'none'}/{journal.changes + 1}.json"


def _same(old: object, new: object) -> bool:
    return old is new or old == new
