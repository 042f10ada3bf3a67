"""One writer at a time, with locks that a killed process gives up by itself."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from oceancast.errors import BusyError, StoreError
from oceancast.tasks.store import Store, lost_race

log = logging.getLogger(__name__)

LEASE_SECONDS = 60.0
FREE = (b"free", b"")  # the second is a folder's lock, in a store that was copied to S3


@contextmanager
def locked(store: Store, name: str, wait_seconds: float = 3600) -> Iterator[None]:
    """Hold the named lock of a store: an OS lock in a folder, a renewed lease on S3."""
    key = f"locks/{name}.lock"
    lock = _file_lock if store.is_local else _lease
    with lock(store, key, wait_seconds):
        yield


def _busy(store: Store, key: str) -> BusyError:
    return BusyError(f"Another run still holds {store.locate(key)}. Try again when it has ended.")


@contextmanager
def _file_lock(store: Store, key: str, wait_seconds: float) -> Iterator[None]:
    lock = FileLock(store.locate(key))
    with store.reach(key) as (_, path), suppress(Timeout):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=wait_seconds)
    if not lock.is_locked:
        raise _busy(store, key)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _lease(store: Store, key: str, wait_seconds: float) -> Iterator[None]:
    """The holder keeps rewriting the key. One that stays the same for a whole lease is abandoned.

    Each waiter times that on its own clock, so hosts need not agree on the time.
    """
    holder = uuid.uuid4().hex.encode()
    _acquire(store, key, holder, wait_seconds)
    done = threading.Event()

    def renew() -> None:
        while not done.wait(LEASE_SECONDS / 6):
            with suppress(StoreError):
                if not _replace_own(store, key, holder, _beat(holder)):
                    log.warning("Another run took over %s", store.locate(key))
                    return

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
        with suppress(StoreError):  # an unreleased lease runs out
            _replace_own(store, key, holder, FREE[0])


def _acquire(store: Store, key: str, holder: bytes, wait_seconds: float) -> None:
    started = unchanged_since = time.monotonic()
    seen = None
    while not store.create(key, _beat(holder)):
        content, etag = _inspect(store, key)
        if content != seen:
            seen, unchanged_since = content, time.monotonic()
        abandoned = time.monotonic() - unchanged_since > LEASE_SECONDS
        if (content in FREE or abandoned) and _swap(store, key, etag, _beat(holder)):
            return
        if time.monotonic() - started > wait_seconds:
            raise _busy(store, key)
        time.sleep(LEASE_SECONDS / 60)


def _beat(holder: bytes) -> bytes:
    return holder + uuid.uuid4().hex.encode()


def _replace_own(store: Store, key: str, holder: bytes, content: bytes) -> bool:
    found, etag = _inspect(store, key)
    return found.startswith(holder) and _swap(store, key, etag, content)


def _inspect(store: Store, key: str) -> tuple[bytes, str]:
    """The tag is read first, so a write between the two reads makes the next swap fail."""
    with store.reach(key) as (fs, path):
        etag = fs.info(path, refresh=True)["ETag"]
        return fs.cat_file(path), etag


def _swap(store: Store, key: str, etag: str, content: bytes) -> bool:
    with store.reach(key) as (fs, path):
        try:
            fs.pipe_file(path, content, IfMatch=etag)
        except OSError as error:
            if lost_race(error):
                return False
            raise
    return True
