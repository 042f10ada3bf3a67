"""One writer at a time, with locks that a killed process gives up by itself."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from oceancast.errors import BusyError, StoreError
from oceancast.storage.store import LEASE_CHECKS, Store, lost_race

LEASE_SECONDS = 60.0
WRITE_ATTEMPTS = 5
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
    lease, done = _Lease(store, key), threading.Event()
    lease.acquire(wait_seconds)

    def keep_renewing() -> None:
        while not done.wait(LEASE_SECONDS / 6):
            with suppress(StoreError):
                lease.renew()

    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    outer = LEASE_CHECKS.set((*LEASE_CHECKS.get(), lease.require))
    try:
        yield
    finally:
        LEASE_CHECKS.reset(outer)
        done.set()
        renewer.join()
        with suppress(StoreError):  # an unreleased lease runs out
            lease.replace_own(FREE[0])


class _Lease:
    """The holder keeps rewriting the key. One that stays the same for a whole lease is abandoned.

    Each waiter times that on its own clock, so hosts need not agree on the time.
    """

    def __init__(self, store: Store, key: str) -> None:
        self.store, self.key, self.holder = store, key, uuid.uuid4().hex.encode()
        self.renewed = 0.0  # by the wall clock, which runs on while a machine is suspended
        self.renewing = threading.Lock()

    def acquire(self, wait_seconds: float) -> None:
        started = unchanged_since = time.monotonic()
        seen = None
        while not self.store.create(self.key, self._beat()):
            content, etag = self._inspect()
            if content != seen:
                seen, unchanged_since = content, time.monotonic()
            abandoned = time.monotonic() - unchanged_since > LEASE_SECONDS
            if (content in FREE or abandoned) and self._swap(etag, self._beat()):
                break
            if time.monotonic() - started > wait_seconds:
                raise _busy(self.store, self.key)
            time.sleep(LEASE_SECONDS / 60)
        self.renewed = time.time()

    def renew(self) -> bool:
        with self.renewing:
            asked, is_held = time.time(), self.replace_own(self._beat())
            self.renewed = asked if is_held else 0.0
        return is_held

    def require(self) -> None:
        """Raise unless the lease is held. One renewed lately cannot have been taken over."""
        if time.time() - self.renewed > LEASE_SECONDS / 2 and not self.renew():
            raise StoreError(
                f"Another run took over {self.store.locate(self.key)} while this one was stalled "
                "or cut off from the store. This run has stopped, and the other does the work."
            )

    def replace_own(self, content: bytes) -> bool:
        """Rewrite the key while it is ours. A write that met a waiter's is tried again."""
        for _ in range(WRITE_ATTEMPTS):
            found, etag = self._inspect()
            if not found.startswith(self.holder):
                break
            if self._swap(etag, content):
                return True
        return False

    def _beat(self) -> bytes:
        return self.holder + uuid.uuid4().hex.encode()

    def _inspect(self) -> tuple[bytes, str]:
        """Return the key's content and its ETag.

        The tag is read first, so a write between the two reads makes the next swap fail.
        """
        with self.store.reach(self.key) as (fs, path):
            try:
                etag = fs.info(path, refresh=True)["ETag"]
            except FileNotFoundError:  # the write that ours collided with has not landed
                return b"unwritten", ""
            return fs.cat_file(path), etag

    def _swap(self, etag: str, content: bytes) -> bool:
        with self.store.reach(self.key) as (fs, path):
            try:
                fs.pipe_file(path, content, IfMatch=etag)
            except OSError as error:
                if lost_race(error):
                    return False
                raise
        return True
