"""A Prefect server for those who have none of their own.

It always has a password. Whoever can call a server can read its Secret blocks, and have a
deployment run any code, and loopback keeps out neither other users nor web pages.
"""

import os
import secrets
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from filelock import FileLock
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    PREFECT_SERVER_API_AUTH_STRING,
    get_current_settings,
    temporary_settings,
)
from tenacity import retry, retry_if_result, stop_after_delay, wait_fixed

from oceancast.errors import ConfigError

START_SECONDS = 180  # a first start builds the database, which takes long on a busy machine


def _exit_on_signals() -> None:
    """Unwind on SIGTERM and SIGHUP, which would otherwise leave a started server running."""
    for stop in signal.Signals:
        if stop.name in ("SIGTERM", "SIGHUP") and signal.getsignal(stop) is signal.SIG_DFL:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Keep Ctrl-C from the processes started here, so that a stopping run can still report."""
    if sys.platform == "win32":
        yield
        return
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})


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
    server, password = SubprocessASGIServer(), _password_file().read_text().strip()
    try:
        with (
            FileLock(settings.home / "oceancast.lock"),  # two starts would both build the database
            temporary_settings({PREFECT_SERVER_API_AUTH_STRING: password}),
            _deaf_to_interrupts(),
        ):
            server.start(timeout=START_SECONDS)
        with temporary_settings(
            {PREFECT_API_URL: server.api_url, PREFECT_API_AUTH_STRING: password}
        ):
            yield
    finally:
        APILogWorker.drain_all()  # or at exit they would retry a stopped server for a minute
        EventsWorker.drain_all()
        server.stop()


@contextmanager
def server_for_schedules(port: int) -> Iterator[str]:
    """Use the configured server, or start one on loopback.

    Yield the shell command that points `prefect` at it.
    """
    if url := get_current_settings().api.url:
        _require(url)
        yield f"export PREFECT_API_URL={url}"
        return
    origin, password_file = f"http://127.0.0.1:{port}", _password_file()
    url, password = f"{origin}/api", password_file.read_text().strip()
    if _answers(url):
        raise ConfigError(f"A server has port {port}. Set PREFECT_API_URL={url} to use it.")
    _exit_on_signals()
    with _start(origin, password) as server:
        try:
            retry(
                retry=retry_if_result(lambda up: not up and server.poll() is None),
                wait=wait_fixed(0.5),
                stop=stop_after_delay(START_SECONDS),
                retry_error_callback=lambda _: False,
            )(_answers)(url)
            if not _answers(url):
                raise ConfigError(f"The Prefect server did not start on port {port}. Try --port.")
            with temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password}):
                read = f"$(cat {shlex.quote(str(password_file))})"
                yield f"export PREFECT_API_URL={url} PREFECT_API_AUTH_STRING={read}"
        finally:
            server.terminate()


@_deaf_to_interrupts()
def _start(origin: str, password: str) -> subprocess.Popen[bytes]:
    """Start a server. Without `--no-prompt` it would offer to rewrite the user's profile."""
    address = httpx.URL(origin)
    command = [
        "--no-prompt",
        "server",
        "start",
        "--host",
        address.host,
        "--port",
        str(address.port),
    ]
    defaults = {"PREFECT_UI_STATIC_DIRECTORY": str(get_current_settings().home / "ui")}
    protection = {
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_CSRF_PROTECTION_ENABLED": "true",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
        "PREFECT_UI_API_URL": "/api",
    }
    return subprocess.Popen(
        [sys.executable, "-m", "prefect", *command],
        env=defaults | dict(os.environ) | protection,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
    )


def _password_file() -> Path:
    """Return the file that holds the server's password, which only its owner can read."""
    home = get_current_settings().home
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home / "oceancast-password"
    with FileLock(home / "oceancast.lock"):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(f"oceancast:{secrets.token_urlsafe()}")
    return path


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
        try:
            client.hello()
        except httpx.HTTPStatusError as error:
            raise ConfigError(
                f"The Prefect server at {httpx.URL(url).host} refuses this client "
                f"({error.response.status_code}). Set PREFECT_API_AUTH_STRING to its password. "
                "`oceancast serve` prints how."
            ) from None
