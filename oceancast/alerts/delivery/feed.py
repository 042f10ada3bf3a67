"""Each audience's feed of recent events, and their CAP files."""

import json
from collections import Counter
from dataclasses import asdict

from oceancast.alerts.active import past_events
from oceancast.alerts.delivery.forms import cap, cloudevent
from oceancast.alerts.delivery.outbox import backlogs
from oceancast.alerts.journal.events import Event
from oceancast.alerts.journal.journal import Journal, changing_journal
from oceancast.alerts.rules.state import TrackRecord
from oceancast.config import Region
from oceancast.storage.store import products

FEED_EVENTS = 500


def write_feeds(region: Region) -> None:
    """Bring the feeds up to date, and then forget the events that nobody needs any more."""
    with changing_journal(region) as journal:
        for view in region.views() if journal.events else ():
            _write_feed(view, journal)
        _forget_old(region, journal)


def _write_feed(view: Region, journal: Journal) -> None:
    """Write one audience's feed and CAP files.

    CAP files go first, so that the feed never lists an event without one. Programs read it, so it
    holds no outlooks.
    """
    folder, ours = products(view) / "alerts", past_events(view, journal)
    events = [event for event in ours if event.kind != "outlook"][-FEED_EVENTS:]
    owner = f"{view.audience or ''}:"
    records = {k.removeprefix(owner): r for k, r in journal.records.items() if k.startswith(owner)}
    feed = {
        "format_version": 1,
        "events": list(map(cloudevent, events)),
        "track_record": asdict(records.get("heatwave", TrackRecord())),
        "track_records": {rule: asdict(record) for rule, record in records.items()},
    }
    content = json.dumps(feed).encode()
    if folder.read("feed.json") == content:
        return
    written = {name.removesuffix(".xml") for name in folder.names("cap")}
    new = [event for event in events if event.kind != "published" and event.id not in written]
    folder.write_all({f"cap/{event.id}.xml": cap(event) for event in new}, final=True)
    folder.write("feed.json", content)
    others = {event.id for event in journal.events.values()} - {event.id for event in ours}
    for name in written & others:  # of a site that has since been given to a client
        folder.delete(f"cap/{name}.xml")


def _forget_old(region: Region, journal: Journal) -> None:
    """Keep each audience's last events, each active alert's, and all that still wait."""
    counts, old = Counter[object](), list[Event]()
    for event in reversed(journal.events.values()):
        kind = event.kind if event.kind in ("outlook", "digest") else None
        counts[event.data.client, kind] += 1
        if counts[event.data.client, kind] > (1 if kind == "digest" else FEED_EVENTS):
            old.append(event)
    if old:
        owed = (b.events for b in backlogs(region, journal) if not b.cursor.is_gone)
        kept = {event.sequence for events in owed for event in events}
        kept |= {alert.last_event for alert in journal.active}
        for event in old:
            if event.sequence not in kept:
                del journal.events[event.sequence]
