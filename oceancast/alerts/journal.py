"""The state of every alert, and the events that announce it, in one document.

A change and its message are saved by the same write, so no kill can separate them.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from oceancast.alerts.state import Alert, TrackRecord
from oceancast.config import Region
from oceancast.config.alerting import EventKind, Webhook
from oceancast.fingerprint import fingerprint
from oceancast.storage.locks import locked
from oceancast.storage.store import Document, state

KEY = "alerts/journal.json"
FACTS = ("alert_id", "site", "product", "issued", "version", "cause")
TOPICS = {"stale": "input", "published": "forecast", "test": "webhook"}


class Event(BaseModel):
    sequence: int = 0
    id: str
    kind: EventKind | Literal["test"]
    time: datetime
    data: dict[str, Any]
    follows: tuple[str, datetime] | None = None  # the id and time of its alert's last event
    to: list[str] = Field(default_factory=list)  # the endpoints that had subscribed

    @property
    def type(self) -> str:
        return f"oceancast.{TOPICS.get(self.kind, 'heatwave')}.{self.kind}"


class Standing(BaseModel):
    alert: Alert
    last_event: Event
    headline: str = ""  # the alert's state at its last judgement
    summary: str = ""

    @model_validator(mode="after")
    def _starts_from_its_event(self) -> Self:
        self.headline = self.headline or self.last_event.data["headline"]
        self.summary = self.summary or self.last_event.data["summary"]
        if self.alert.rule == "limit" and self.alert.limit_degc is None:
            sent = re.search(r"water of (\S+) °C", self.headline)
            self.alert = replace(self.alert, category=1, limit_degc=sent and float(sent[1]))
        return self


class Journal(Document):
    alerts: dict[str, Standing] = Field(default_factory=dict)  # the latest for each subject
    judged: date | None = None  # the issue date of the last judgement
    sites_judged: dict[str, date] | None = None  # up to which each site's days have been judged
    inputs: str = ""  # a fingerprint of the data and rules that were last judged
    stale: dict[str, date] = Field(default_factory=dict)  # the last input of each notice sent
    announced: dict[str, str] = Field(default_factory=dict)  # the latest run of each product
    record: TrackRecord = Field(default_factory=TrackRecord)  # of the alerts that were sent
    sequence: int = 0
    events: list[Event] = Field(default_factory=list)

    @property
    def active(self) -> list[Standing]:
        return [standing for standing in self.alerts.values() if standing.alert.is_active]

    def add(
        self,
        region: Region,
        kind: EventKind,
        data: dict[str, Any],
        follows: tuple[str, datetime] | None = None,
    ) -> Event:
        event = new_event(region, kind, data, follows)
        self.sequence += 1
        event.sequence = self.sequence
        event.to = [hook.name for hook in region.webhooks if subscribes(hook, event)]
        self.events.append(event)
        return event


def new_event(
    region: Region,
    kind: EventKind | Literal["test"],
    data: dict[str, Any],
    follows: tuple[str, datetime] | None = None,
) -> Event:
    """The id follows from the facts, so a receiver can drop an event that a restore repeats."""
    facts = [data.get(key) for key in FACTS]
    return Event(
        id=f"evt_{fingerprint(region.name, kind, facts, follows and follows[0])}",
        kind=kind,
        time=datetime.now(UTC).replace(microsecond=0),
        data=data
        | {key: label(region) + data[key] for key in ("headline", "summary")}
        | {"region": region.name, "simulated": region.simulated},
        follows=follows,
    )


def label(region: Region) -> str:
    return "SIMULATED. " if region.simulated else ""


def read_journal(region: Region) -> Journal:
    return state(region).load(KEY, Journal) or Journal()


@contextmanager
def changing_journal(region: Region) -> Iterator[Journal]:
    with locked(state(region), "journal"):
        journal = read_journal(region)
        before = journal.model_dump_json()
        yield journal
        if journal.model_dump_json() != before:
            state(region).save(KEY, journal)


def subscribes(hook: Webhook, event: Event) -> bool:
    """By default, people are spared the daily notice of a new run, and programs are not."""
    by_default = event.kind != "published" or hook.format == "cloudevents"
    site = event.data.get("site")
    return (by_default if hook.events is None else event.kind in hook.events) and (
        site is None or hook.sites is None or site in hook.sites
    )
