"""How far a long step has come. Nothing is shown unless a command draws it as a bar."""

import logging

log = logging.getLogger(__name__)
log.propagate = False


def report(step: str, done: int, total: int) -> None:
    log.debug("%s: %d of %d", step, done, total)
