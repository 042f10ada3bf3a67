"""Send what is waiting: at least once, in order for each endpoint, and each endpoint by itself."""

import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from datetime import UTC, datetime, timedelta

from oceancast.alerts.delivery.forms import cap, cloudevent
from oceancast.alerts.delivery.outbox import read_cursor, save_cursor, waiting
from oceancast.alerts.delivery.webhook import Endpoint
from oceancast.alerts.journal import Journal, changing_journal, read_journal
from oceancast.config import Region
from oceancast.config.alerting import Webhook
from oceancast.errors import BusyError, ConfigError
from oceancast.fingerprint import fingerprint
from oceancast.storage.locks import locked
from oceancast.storage.store import products, state

log = logging.getLogger(__name__)

PAUSES_SECONDS = (2, 30, 300, 1800, 3600, 3 * 3600)  # after each failure in a row
LONGEST_PAUSE_SECONDS = 24 * 3600
TURN_SECONDS = 120  # an endpoint's time in one delivery; what is left waits for the next
FEED_EVENTS = 500


def deliver(region: Region, now: datetime | None = None) -> int:
    """Return how many events were taken. An endpoint that fails keeps its events for later."""
    write_feed(region)
    with ThreadPoolExecutor(len(region.webhooks) or 1) as pool:
        sends = [
            pool.submit(copy_context().run, _serve, region, hook, now) for hook in region.webhooks
        ]
    return sum(send.result() for send in sends)


def _serve(region: Region, hook: Webhook, now: datetime | None) -> int:
    if waiting(read_journal(region), hook, read_cursor(region, hook)):
        with suppress(BusyError), locked(state(region), f"outbox-{hook.name}", wait_seconds=90):
            return _send(region, hook, now or datetime.now(UTC))
    return 0


def _send(region: Region, hook: Webhook, now: datetime) -> int:
    cursor = read_cursor(region, hook)
    events = waiting(read_journal(region), hook, cursor)
    try:
        endpoint = Endpoint.of(hook)
    except ConfigError as error:
        log.warning("%d event(s) wait for %s: %s", len(events), hook.url_env, error)
        if cursor.fault != str(error):
            save_cursor(region, hook, cursor.model_copy(update={"fault": str(error)}))
        return 0
    digest = fingerprint(endpoint.url)
    if cursor.url_digest != digest:
        cursor = cursor.afresh(digest)
    if cursor.is_gone or (cursor.next_attempt and now < cursor.next_attempt):
        return 0
    deadline = time.monotonic() + TURN_SECONDS
    for sent, event in enumerate(events):
        if time.monotonic() > deadline:
            log.warning("%d event(s) wait for %s: it is slow", len(events) - sent, hook.url_env)
            return sent
        reply = endpoint.post(event)
        if reply.fault:
            pause = PAUSES_SECONDS[min(cursor.failures, len(PAUSES_SECONDS) - 1)]
            pause_seconds = min(max(pause, reply.retry_after_seconds), LONGEST_PAUSE_SECONDS)
            cursor.failures += 1
            cursor.fault, cursor.is_gone = reply.fault, reply.is_gone
            cursor.next_attempt = now + timedelta(seconds=pause_seconds)
            save_cursor(region, hook, cursor)
            log.warning(
                "%d event(s) wait for %s: %s", len(events) - sent, hook.url_env, reply.fault
            )
            return sent
        cursor = cursor.after(event, hook)
        save_cursor(region, hook, cursor)
    log.info("Delivered %d event(s) to %s", len(events), hook.url_env)
    return len(events)


def write_feed(region: Region) -> None:
    """CAP files go first, so that the feed never lists an event without one."""
    folder = products(region) / "alerts"
    journal = read_journal(region)
    if not journal.events or folder.read("feed.json") == _feed(journal):
        return
    with changing_journal(region) as journal:
        written = set(folder.names("cap"))
        for event in journal.events[-FEED_EVENTS:]:
            if event.kind != "published" and f"{event.id}.xml" not in written:
                folder.write(f"cap/{event.id}.xml", cap(event))
        folder.write("feed.json", _feed(journal))
        _forget_delivered(region, journal)


def _feed(journal: Journal) -> bytes:
    feed = {
        "format_version": 1,
        "events": [cloudevent(event) for event in journal.events[-FEED_EVENTS:]],
        "track_record": journal.record.model_dump(),
    }
    return json.dumps(feed, indent=1).encode()


def _forget_delivered(region: Region, journal: Journal) -> None:
    if len(journal.events) > FEED_EVENTS:
        cursors = [(hook, read_cursor(region, hook)) for hook in region.webhooks]
        owed = {e.id for hook, c in cursors if not c.is_gone for e in waiting(journal, hook, c)}
        journal.events[:-FEED_EVENTS] = [e for e in journal.events[:-FEED_EVENTS] if e.id in owed]
