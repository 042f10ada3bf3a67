"""Cut a long fetch into batches, and say what it will cost before it starts."""

import itertools
import logging
import math
from collections.abc import Iterable

log = logging.getLogger(__name__)


BYTES_A_SECOND = 10e6


def batched[T](items: Iterable[T], size: int) -> list[list[T]]:
    """Split items into lists of a size.

    A size below one, as a large box can give, is taken for one.
    """
    return [list(batch) for batch in itertools.batched(items, max(size, 1), strict=False)]


def announce(what: str, download_bytes: float, stored_values: float) -> None:
    log.info(
        "Backfill of %s: about %s to download, %d minute(s) at 10 MB/s, and up to %s of store. "
        "If it is stopped, it resumes there.",
        what,
        _size(download_bytes),
        math.ceil(download_bytes / BYTES_A_SECOND / 60),
        _size(4 * stored_values),
    )


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"
