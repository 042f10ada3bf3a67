import json
import threading
import time

import pytest
import s3fs

from oceancast.errors import StoreError
from oceancast.storage import locks
from oceancast.storage.store import Document, Store


class Note(Document):
    text: str


def test_keys_round_trip(store_url):
    store = Store(store_url)
    assert store.read("a/b") is None
    store.write("a/b", b"1")
    store.write("a/b", b"2")
    assert (store.create("a/b", b"3"), store.create("a/c", b"4")) == (False, True)
    assert (store.read("a/b"), store.names("a"), store.names("none")) == (b"2", ["b", "c"], [])
    store.delete("a")
    assert not store.exists("a/c")


def test_a_newer_or_damaged_document_is_refused(tmp_path):
    store = Store(str(tmp_path))
    store.save("note.json", Note(text="hello"))
    assert store.load("note.json", Note).text == "hello"
    store.write("note.json", json.dumps({"format_version": 2}).encode())
    with pytest.raises(StoreError, match="Upgrade oceancast"):
        store.load("note.json", Note)
    store.write("note.json", b"{")
    with pytest.raises(StoreError, match="damaged"):
        store.load("note.json", Note)


def test_a_lock_admits_one_writer_at_a_time(store_url, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 6.0)
    store = Store(store_url)
    store.write("count", b"0")

    def add_one():
        with locks.locked(store, "count"):
            count = int(store.read("count"))
            time.sleep(0.05)
            store.write("count", str(count + 1).encode())

    writers = [threading.Thread(target=add_one) for _ in range(6)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert store.read("count") == b"6"


def test_a_held_lock_is_reported(store_url):
    store = Store(store_url)
    with locks.locked(store, "run"), pytest.raises(StoreError, match="Another run"):
        locks.locked(store, "run", wait_seconds=0).__enter__()


def test_the_lease_of_a_killed_run_is_taken_over(bucket, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.5)
    store = Store(bucket)
    store.write("locks/run.lock", b"killed")
    with locks.locked(store, "run", wait_seconds=30):
        assert store.read("locks/run.lock") != b"killed"
    assert store.read("locks/run.lock") in locks.FREE


def test_a_run_that_lost_its_lease_writes_no_more(bucket, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.6)
    store = Store(bucket)
    with locks.locked(store, "run"):
        store.write("product", b"ours")
        s3fs.S3FileSystem().pipe_file(store.locate("locks/run.lock"), b"successor")
        time.sleep(0.6)
        for write in (store.write, store.create, lambda key, _: store.delete(key)):
            with pytest.raises(StoreError, match="took over"):
                write("product", b"late")
    assert (store.read("product"), store.read("locks/run.lock")) == (b"ours", b"successor")
