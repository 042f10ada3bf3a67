"""A region's files, in a folder or under an S3 prefix. Every write appears whole or not at all."""

import logging
import mimetypes
import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any, ClassVar

import fsspec
from pydantic import BaseModel, ValidationError

from oceancast.config import Region
from oceancast.errors import StoreError, require_format

log = logging.getLogger(__name__)

S3_OPTIONS: dict[str, Any] = {
    "use_listings_cache": False,  # a cached listing hides what another process wrote
    "config_kwargs": {"connect_timeout": 10, "read_timeout": 60, "retries": {"max_attempts": 2}},
}
PARALLEL_WRITES = 8  # to a bucket
SYNCED_TOGETHER = 64  # files in a folder
FINAL_SECONDS = 86_400  # how long a browser or CDN may keep a file that is never rewritten

LEASE_CHECKS: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("leases", default=())
"""One for each lease that this run holds. It raises if another run has taken that lease over."""


class Document(BaseModel):
    """A JSON file in the store. Raise `FORMAT` when an older release would misread it."""

    FORMAT: ClassVar[int] = 1
    format_version: int = 1


class _Version(BaseModel):
    format_version: int


@dataclass(frozen=True)
class Store:
    """A folder or an S3 prefix. `store / "name"` is the one below it."""

    url: str

    def __truediv__(self, part: str) -> "Store":
        return Store(self.locate(part))

    def locate(self, key: str) -> str:
        return f"{self.url.rstrip('/')}/{key}" if key else self.url

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    def read(self, key: str) -> bytes | None:
        with self.reach(key) as (fs, path):
            try:
                content: bytes = fs.cat_file(path)
            except FileNotFoundError:
                return None
        return content

    def exists(self, key: str) -> bool:
        with self.reach(key) as (fs, path):
            return bool(fs.exists(path))

    def write(self, key: str, content: bytes, *, final: bool = False) -> None:
        """Write a key. Caches must ask again at each request, unless it is `final`."""
        require_leases()
        with self.reach(key) as (fs, path):
            if self.is_local:
                _replace({Path(path): content})
            else:
                caching = f"max-age={FINAL_SECONDS}" if final else "no-cache"
                fs.pipe_file(path, content, ContentType=_media_type(key), CacheControl=caching)

    def write_all(self, files: Mapping[str, bytes], *, final: bool = False) -> None:
        """Write many keys at once, in no order."""
        if self.is_local:
            require_leases()
            with self.reach("") as (_, folder):
                for keys in batched(files, SYNCED_TOGETHER, strict=False):
                    _replace({Path(folder, key): files[key] for key in keys})
            return
        with ThreadPoolExecutor(PARALLEL_WRITES) as pool:
            writes = [
                pool.submit(copy_context().run, self.write, key, content, final=final)
                for key, content in files.items()
            ]
        for write in writes:
            write.result()

    def create(self, key: str, content: bytes) -> bool:
        """Write a key unless it exists, and say whether this call was the one that did."""
        require_leases()
        with self.reach(key) as (fs, path):
            try:
                if self.is_local:
                    with _staged({Path(path): content}) as staged:
                        os.link(staged[Path(path)], path)
                else:
                    fs.pipe_file(path, content, mode="create")
            except OSError as error:
                if lost_race(error):
                    return False
                raise
        return True

    def names(self, key: str = "") -> list[str]:
        """List the files and folders directly under a key, in order."""
        with self.reach(key) as (fs, path):
            try:
                found = [Path(entry).name for entry in fs.ls(path, detail=False)]
            except FileNotFoundError:
                return []
        return sorted(name for name in found if not name.startswith("."))

    def delete(self, key: str) -> None:
        """Remove a file or a whole folder, if it is there."""
        require_leases()
        with self.reach(key) as (fs, path):
            if fs.exists(path):
                fs.rm(path, recursive=True)

    def bucket_region(self) -> str | None:
        """Ask the bucket where it is. Some S3 servers have no regions."""
        with self.reach("") as (fs, path):
            reply = fs.call_s3("head_bucket", Bucket=path.split("/")[0])
        region: str | None = reply.get("BucketRegion")
        return region

    def load[D: Document](self, key: str, kind: type[D]) -> D | None:
        content = self.read(key)
        return None if content is None else self.parse(key, content, kind)

    def load_if_sound[D: Document](self, key: str, kind: type[D]) -> D | None:
        """Load a document that can be done without, so that its damage is only logged."""
        try:
            return self.load(key, kind)
        except StoreError as error:
            log.warning("%s", error)
            return None

    def parse[D: Document](self, key: str, content: bytes, kind: type[D]) -> D:
        try:
            found = _Version.model_validate_json(content).format_version
            require_format(found, kind.FORMAT, self.locate(key))
            return kind.model_validate_json(content)
        except ValidationError as error:
            fault = error.errors()[0]["msg"]
            raise StoreError(
                f"{self.locate(key)} is damaged ({fault}). Restore it from a copy of the store."
            ) from None

    def save(self, key: str, document: Document) -> None:
        current = document.model_copy(update={"format_version": document.FORMAT})
        self.write(key, current.model_dump_json(indent=1).encode())

    @contextmanager
    def reach(self, key: str) -> Iterator[tuple[Any, str]]:
        """Yield the file system and a key's path on it, and explain any failure to use them."""
        faults: tuple[type[Exception], ...] = (OSError,)
        if not self.is_local:
            from botocore.exceptions import BotoCoreError, ClientError

            faults += (BotoCoreError, ClientError)
        try:
            yield fsspec.url_to_fs(self.locate(key), **({} if self.is_local else S3_OPTIONS))
        except faults as error:
            remedy = (
                "Check the folder's permissions and free space."
                if self.is_local
                else "Check the bucket, AWS_ENDPOINT_URL and the AWS credentials."
            )
            raise StoreError(f"Cannot use {self.locate(key)}: {error}. {remedy}") from error


def products(region: Region) -> Store:
    """What consumers read. It holds no secret, so it can be made public by itself.

    A client's view of the region has a folder of its own, outside products/.
    """
    if region.audience:
        return Store(region.store) / "clients" / region.audience / region.name
    return Store(region.store) / "products" / region.name


def state(region: Region) -> Store:
    """What the service remembers between runs."""
    return Store(region.store) / "state" / region.name


def require_leases() -> None:
    """Stop a run that has lost a lease, before it writes over its successor's work."""
    for check in LEASE_CHECKS.get():
        check()


def lost_race(error: OSError) -> bool:
    """Whether a conditional write was refused: it came too late (412), or met another (409)."""
    reply = getattr(error.__cause__, "response", {}).get("ResponseMetadata", {})
    return isinstance(error, FileExistsError) or reply.get("HTTPStatusCode") in (409, 412)


def _media_type(key: str) -> str:
    kind = mimetypes.guess_type(key)[0] or "application/octet-stream"
    return f"{kind}; charset=utf-8" if kind.startswith("text/") else kind


def _replace(files: Mapping[Path, bytes]) -> None:
    with _staged(files) as staged:
        for path in files:
            staged[path].replace(path)
            del staged[path]


@contextmanager
def _staged(files: Mapping[Path, bytes]) -> Iterator[dict[Path, Path]]:
    """Yield a hidden file beside each path that holds its content, safely on disk.

    All are written before any is synced, so that the disk commits them together.
    """
    for folder in {path.parent for path in files}:
        folder.mkdir(parents=True, exist_ok=True)
    staged = {path: path.with_name(f".{uuid.uuid4().hex}") for path in files}
    try:
        with ExitStack() as stack:
            opened = [stack.enter_context(hidden.open("xb")) for hidden in staged.values()]
            for file, content in zip(opened, files.values(), strict=True):
                file.write(content)
                file.flush()
            for file in opened:
                os.fsync(file.fileno())
        yield staged
    finally:
        for hidden in staged.values():
            hidden.unlink(missing_ok=True)
