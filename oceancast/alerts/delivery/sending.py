"""Send what is waiting: at least once, in order for each endpoint, and each endpoint by itself."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from datetime import UTC, datetime, timedelta

from oceancast.alerts.delivery.endpoints import Post, Reply, endpoint_of
from oceancast.alerts.delivery.feed import write_feeds
from oceancast.alerts.delivery.outbox import backlogs, read_cursor, save_cursor, waiting
from oceancast.alerts.journal.events import PROGRAMS, Event
from oceancast.alerts.journal.journal import read_journal
from oceancast.config import Region
from oceancast.config.alerting import Webhook
from oceancast.errors import BusyError, ConfigError
from oceancast.fingerprint import fingerprint
from oceancast.storage.locks import locked
from oceancast.storage.store import state

log = logging.getLogger(__name__)

PAUSES_SECONDS = (2, 30, 300, 1800, 3600, 3 * 3600)  # after each failure in a row
LONGEST_PAUSE_SECONDS = 24 * 3600
TURN_SECONDS = 120  # an endpoint's time in one delivery; what is left waits for the next
UNSAVED_SECONDS = 1  # of deliveries to a program, which a kill repeats and it drops by their ids
SHORT_WAIT_SECONDS, SHORT_WAITS = 60, 3  # a Retry-After that is waited out, so often for an event
# Between posts. Slack allows one a second, Discord five in two seconds, and Teams four a second.
PACE_SECONDS = {"slack": 1.0, "discord": 0.45, "teams": 0.3}
WAITING = "%d event(s) wait for %s: %s"


def deliver(region: Region, now: datetime | None = None) -> int:
    """Return how many events were taken. An endpoint that fails keeps its events for later."""
    hooks = [backlog.hook for backlog in backlogs(region)]
    with ThreadPoolExecutor(len(hooks) or 1) as pool:
        sends = [pool.submit(copy_context().run, _serve, region, hook, now) for hook in hooks]
        write_feeds(region)
    return sum(send.result() for send in sends)


def _serve(region: Region, hook: Webhook, now: datetime | None) -> int:
    with suppress(BusyError), locked(state(region), f"outbox-{hook.name}", wait_seconds=90):
        return _send(region, hook, now or datetime.now(UTC))
    return 0


def _send(region: Region, hook: Webhook, now: datetime) -> int:
    cursor = read_cursor(region, hook)
    events = waiting(read_journal(region), hook, cursor)
    try:
        endpoint = endpoint_of(hook)
    except ConfigError as error:
        if cursor.fault != str(error):
            save_cursor(region, hook, cursor.model_copy(update={"fault": str(error)}))
        log.warning(WAITING, len(events), hook.url_env, error)
        return 0
    if cursor.url_digest != (digest := fingerprint(endpoint.url)):
        cursor = cursor.afresh(digest)
    if cursor.is_gone or (cursor.next_attempt and now < cursor.next_attempt):
        return 0
    sent, saved = 0, time.monotonic()
    with endpoint.posting() as post:
        for event, reply in _turn(post, events, PACE_SECONDS.get(hook.format, 0)):
            if reply.fault:
                cursor.next_attempt = now + _pause(cursor.failures, reply)
                cursor.failures += 1
                cursor.fault, cursor.is_gone = reply.fault, reply.is_gone
                break
            cursor, sent = cursor.after(event, hook), sent + 1
            if hook.format not in PROGRAMS or time.monotonic() > saved + UNSAVED_SECONDS:
                save_cursor(region, hook, cursor)
                saved = time.monotonic()
    save_cursor(region, hook, cursor)
    if sent < len(events):
        log.warning(WAITING, len(events) - sent, hook.url_env, cursor.fault or "its turn is over")
    else:
        log.info("Delivered %d event(s) to %s", sent, hook.url_env)
    return sent


def _turn(post: Post, events: list[Event], pace: float) -> Iterator[tuple[Event, Reply]]:
    """Post events until the turn is over. A short rate limit is no failure, and is waited out."""
    deadline = time.monotonic() + TURN_SECONDS
    for n, event in enumerate(events):
        if time.monotonic() > deadline:
            return
        if n and pace:
            time.sleep(pace)
        reply = post(event)
        for _ in range(SHORT_WAITS):
            wait = reply.retry_after_seconds
            if wait is None or wait > SHORT_WAIT_SECONDS:
                break
            if time.monotonic() + wait > deadline:
                return
            time.sleep(wait)
            reply = post(event)
        yield event, reply


def _pause(failures: int, reply: Reply) -> timedelta:
    pause = max(
        PAUSES_SECONDS[min(failures, len(PAUSES_SECONDS) - 1)], reply.retry_after_seconds or 0
    )
    return timedelta(seconds=min(pause, LONGEST_PAUSE_SECONDS))
