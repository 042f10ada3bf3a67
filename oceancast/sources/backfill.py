"""Cut a long fetch into batches, and say what it will cost before it starts."""

import logging
from collections.abc import Iterable

log = logging.getLogger(__name__)


BYTES_A_SECOND = 10e6


def batched[T](items: Iterable[T], size: int) -> list[list[T]]:
    whole, size = list(items), max(size, 1)
    return [whole[first : first + size] for first in range(0, len(whole), size)]


def announce(what: str, download_bytes: float, stored_values: float) -> None:
    log.info(
        "Backfill of %s: about %.2f GB to download, %.0f minutes at 10 MB/s, and up to %.2f GB of "
        "store. If it is stopped, it resumes there.",
        what,
        download_bytes / 1e9,
        download_bytes / BYTES_A_SECOND / 60,
        4 * stored_values / 1e9,
    )
