"""A deadline and a few retries for the providers' clients, which have neither on most calls."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from tenacity import RetryCallState, Retrying, retry_if_not_exception_type, stop_after_attempt

from oceancast.errors import CredentialsError, OceancastError, SourceError

log = logging.getLogger(__name__)


ATTEMPTS = 3
FIRST_PAUSE_SECONDS = 2.0
LONGEST_PAUSE_SECONDS = 300
QUERY_SECONDS = 120.0
DOWNLOAD_SECONDS = 1800.0


class TryLaterError(Exception):
    """A server is busy or down, and may have said how many seconds to wait."""

    def __init__(self, status: int, retry_after: str) -> None:
        self.status = status
        self.seconds = (
            min(int(retry_after), LONGEST_PAUSE_SECONDS) if retry_after.isdecimal() else 0
        )


def patiently[T](what: str, call: Callable[[], T], seconds: float) -> T:
    """Make a call, with a deadline and retries.

    Our own errors pass straight through. Any other is tried again, and then named by its type. A
    client's message is left out, since it can hold a user name or a signed URL.
    """
    retrying = Retrying(
        retry=retry_if_not_exception_type(OceancastError),
        stop=stop_after_attempt(ATTEMPTS),
        wait=_pause,
        reraise=True,
    )
    try:
        result: T = retrying(_within, seconds, call)
    except OceancastError:
        raise
    except Exception as error:  # noqa: BLE001 - the clients' errors share no base class
        cause = error.status if isinstance(error, TryLaterError) else type(error).__name__
        raise SourceError(
            f"{what} failed {ATTEMPTS} times ({cause}). The service may be down or "
            "updating; the next run tries again."
        ) from None
    return result


@contextmanager
def unless_a_predictor_fails(names: Collection[str], target: str) -> Iterator[None]:
    """Go on from an outage that leaves the target alone."""
    try:
        yield
    except SourceError as error:
        if target in names or isinstance(error, CredentialsError):
            raise
        log.warning("Going on without new %s. %s", ", ".join(names), error)


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.seconds if isinstance(error, TryLaterError) else 0
    return max(asked, FIRST_PAUSE_SECONDS * 2.0 ** (state.attempt_number - 1))


def _within[T](seconds: float, call: Callable[[], T]) -> T:
    """Make a call, or raise TimeoutError after so many seconds.

    A call that hangs is left to a daemon thread, which cannot keep the process alive.
    """
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:  # noqa: BLE001 - raised again by `result`
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome.result(seconds)
