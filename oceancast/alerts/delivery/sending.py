"""Send what is waiting: at least once, in order for each endpoint, and each endpoint by itself."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from datetime import UTC, datetime, timedelta

from oceancast.alerts.delivery.endpoints import Endpoint, Reply, endpoint_of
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

    def stop(sent: int, fault: object) -> int:
        log.warning("%d event(s) wait for %s: %s", len(events) - sent, hook.url_env, fault)
        return sent

    try:
        endpoint = endpoint_of(hook)
    except ConfigError as error:
        if cursor.fault != str(error):
            save_cursor(region, hook, cursor.model_copy(update={"fault": str(error)}))
        return stop(0, error)
    digest = fingerprint(endpoint.url)
    if cursor.url_digest != digest:
        cursor = cursor.afresh(digest)
    if cursor.is_gone or (cursor.next_attempt and now < cursor.next_attempt):
        return 0
    saved = time.monotonic()
    deadline = saved + TURN_SECONDS
    try:
        for sent, event in enumerate(events):
            if time.monotonic() > deadline:
                return stop(sent, "its turn is over")
            if sent:
                time.sleep(PACE_SECONDS.get(hook.format, 0))
            reply = _post(endpoint, event, deadline)
            if reply.fault:
                cursor.next_attempt = now + _pause(cursor.failures, reply)
                cursor.failures += 1
                cursor.fault, cursor.is_gone = reply.fault, reply.is_gone
                return stop(sent, reply.fault)
            cursor = cursor.after(event, hook)
            if hook.format not in PROGRAMS or time.monotonic() > saved + UNSAVED_SECONDS:
                save_cursor(region, hook, cursor)
                saved = time.monotonic()
    finally:
        save_cursor(region, hook, cursor)
    log.info("Delivered %d event(s) to %s", len(events), hook.url_env)
    return len(events)


def _post(endpoint: Endpoint, event: Event, deadline: float) -> Reply:
    """A rate limit is no failure, so a short one is waited out."""
    reply = endpoint.post(event)
    for _ in range(SHORT_WAITS):
        wait = reply.retry_after_seconds
        if wait is None or wait > min(SHORT_WAIT_SECONDS, deadline - time.monotonic()):
            break
        time.sleep(wait)
        reply = endpoint.post(event)
    return reply


def _pause(failures: int, reply: Reply) -> timedelta:
    pause = max(
        PAUSES_SECONDS[min(failures, len(PAUSES_SECONDS) - 1)], reply.retry_after_seconds or 0
    )
    return timedelta(seconds=min(pause, LONGEST_PAUSE_SECONDS))
