import json
import threading
import time

import pytest
import s3fs
import zarr
from botocore.exceptions import ClientError
from s3fs.errors import translate_boto_error

from oceancast.errors import StoreError
from oceancast.storage import locks
from oceancast.storage.archive.repository import BRANCH, open_repository
from oceancast.storage.store import Document, Store
from support import servers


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


def test_many_keys_are_written_and_a_failure_leaves_no_staged_file(tmp_path):
    store, files = Store(str(tmp_path)), {f"{n % 3}/{n}": b"%d" % n for n in range(150)}
    store.write_all(files)
    assert {key: store.read(key) for key in files} == files
    with pytest.raises(StoreError):
        store.write_all({"0/0": b"new", "1": b"in a folder's place", "2/2": b"new"})
    assert not list(tmp_path.rglob(".*"))
    assert store.read("2/2") == b"2"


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


def test_a_browser_can_show_what_is_on_s3_and_no_cache_keeps_a_pointer(bucket):
    store = Store(bucket)
    store.write("latest.json", b"{}")
    store.write_all({"index.html": b"<p>", "run/sites.csv": b"a,b"}, final=True)

    def headers(key):
        reply = s3fs.S3FileSystem().call_s3("head_object", Bucket=bucket[5:], Key=key)
        return reply["ContentType"], reply["CacheControl"]

    assert headers("latest.json") == ("application/json", "no-cache")
    assert headers("index.html") == ("text/html; charset=utf-8", "max-age=86400")
    assert headers("run/sites.csv")[0] == "text/csv; charset=utf-8"


def test_colliding_writes_of_a_lock_are_waited_out(bucket, monkeypatch):
    """AWS answers 409 to a conditional write that meets another. MinIO never does."""
    monkeypatch.setattr(locks, "LEASE_SECONDS", 6.0)
    reply = {
        "Error": {"Code": "ConditionalRequestConflict", "Message": "Try again."},
        "ResponseMetadata": {"HTTPStatusCode": 409},
    }
    with Store(bucket).reach("") as (filesystem, _):
        write, collides = filesystem.pipe_file, iter([True, True, False, True, False])

    def pipe_file(*arguments, **options):
        if next(collides):
            raise translate_boto_error(ClientError(reply, "PutObject"))
        write(*arguments, **options)

    monkeypatch.setattr(filesystem, "pipe_file", pipe_file)
    with locks.locked(Store(bucket), "run", wait_seconds=30):
        pass
    assert (Store(bucket).read("locks/run.lock"), list(collides)) == (b"free", [])


def test_an_archive_works_in_a_bucket_of_another_region(program, tmp_path, monkeypatch):
    with servers.minio(program("minio"), tmp_path, region="ap-southeast-2") as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        try:
            s3fs.S3FileSystem(client_kwargs={"region_name": "ap-southeast-2"}).mkdir("far")
            repository = open_repository(Store("s3://far/archive"), create=True)
            session = repository.writable_session(BRANCH)
            zarr.group(session.store, attributes={"sea": "Tasman"})
            session.commit("Name the sea")
            stored = repository.readonly_session(BRANCH).store
            assert zarr.open_group(stored, mode="r").attrs["sea"] == "Tasman"
        finally:
            s3fs.S3FileSystem.clear_instance_cache()
