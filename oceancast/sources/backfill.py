"""Say what a long fetch will cost, before it starts."""

import logging

log = logging.getLogger(__name__)

BYTES_A_SECOND = 10e6


def announce(what: str, download_bytes: float, stored_values: float) -> None:
    log.info(
        "Backfill of %s: about %.2f GB to download, %.0f minutes at 10 MB/s, and up to %.2f GB of "
        "store. If it is stopped, it resumes there.",
        what,
        download_bytes / 1e9,
        download_bytes / BYTES_A_SECOND / 60,
        4 * stored_values / 1e9,
    )
