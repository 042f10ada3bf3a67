"""A Prefect server for those who have none of their own."""

import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from filelock import FileLock
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from tenacity import retry, retry_if_result, stop_after_delay, wait_fixed

from oceancast.errors import ConfigError

START_SECONDS = 180  # a first start builds the database, which takes long on a busy machine


def _exit_on_signals() -> None:
    """Unwind on SIGTERM and SIGHUP, which would otherwise leave a started server running."""
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) is signal.SIG_DFL:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))


@contextmanager
def server_for_one_run() -> Iterator[None]:
    """Use the configured server, or a temporary one, which runs no schedules."""
    settings = get_current_settings()
    if settings.api.url:
        _require(settings.api.url)
        yield
        return
    from prefect.server.api.server import SubprocessASGIServer

    _exit_on_signals()
    server = SubprocessASGIServer()
    settings.home.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(settings.home / "oceancast.lock"):  # two starts would both build it
            server.start(timeout=START_SECONDS)
        with temporary_settings({PREFECT_API_URL: server.api_url}):
            yield
    finally:
        APILogWorker.drain_all()  # or at exit they would retry a stopped server for a minute
        EventsWorker.drain_all()
        server.stop()


@contextmanager
def server_for_schedules(port: int) -> Iterator[str]:
    """Use the configured server, or start one on loopback. Yield its API's URL."""
    if url := get_current_settings().api.url:
        _require(url)
        yield url
        return
    url = f"http://127.0.0.1:{port}/api"
    if _answers(url):
        raise ConfigError(f"A server has port {port}. Set PREFECT_API_URL={url} to use it.")
    _exit_on_signals()
    start = ["server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([sys.executable, "-m", "prefect", *start], stdout=sys.stderr) as server:
        try:
            retry(
                retry=retry_if_result(lambda up: not up and server.poll() is None),
                wait=wait_fixed(0.5),
                stop=stop_after_delay(START_SECONDS),
                retry_error_callback=lambda _: False,
            )(_answers)(url)
            if not _answers(url):
                raise ConfigError(f"The Prefect server did not start on port {port}. Try --port.")
            with temporary_settings({PREFECT_API_URL: url}):
                yield url
        finally:
            server.terminate()


def _answers(url: str) -> bool:
    try:
        httpx.get(f"{url}/health", trust_env=False)
    except httpx.TransportError:
        return False
    return True


def _require(url: str) -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if fault := client.api_healthcheck():
            raise ConfigError(
                f"The Prefect server at {httpx.URL(url).host} does not answer "
                f"({type(fault).__name__}). Start it, or unset PREFECT_API_URL to run without one."
            )
