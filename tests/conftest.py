import gc
import logging
import os
import runpy
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

from oceancast import progress
from oceancast.privacy import QUIET
from support import servers

GUARD = Path(__file__).parent / "support" / "guard"
IN_CI = os.environ.get("CI") == "true"


def pytest_configure(config):
    """Shut the suite in: no account of the user's, and no address but loopback."""
    home = tempfile.TemporaryDirectory(prefix="oceancast-home-", ignore_cleanup_errors=True)
    # Native clients bypass Python's sockets, so their proxy is a port where nothing listens.
    dead_end = socket.socket()
    dead_end.bind(("127.0.0.1", 0))
    config.add_cleanup(home.cleanup)
    config.add_cleanup(dead_end.close)
    for name in list(os.environ):
        if name.startswith(
            ("AWS_", "PREFECT_", "EARTHDATA_", "COPERNICUSMARINE_")
        ) or name.lower().endswith("_proxy"):
            del os.environ[name]
    proxy = f"http://127.0.0.1:{dead_end.getsockname()[1]}"
    os.environ.update(
        QUIET,
        HOME=home.name,
        OMP_NUM_THREADS="1",  # two workers share the cores
        PYTHONPATH=str(GUARD),
        HTTP_PROXY=proxy,
        HTTPS_PROXY=proxy,
        NO_PROXY="127.0.0.1,localhost",
    )
    gc.set_threshold(600_000, 10, 3)  # rarely, as on the command line
    runpy.run_path(str(GUARD / "sitecustomize.py"))


@pytest.fixture(autouse=True)
def _own_log(monkeypatch):
    """Undo what a command that runs in this process does to the package's log."""
    for log in (logging.getLogger("oceancast"), progress.log):
        monkeypatch.setattr(log, "handlers", list(log.handlers))
        monkeypatch.setattr(log, "propagate", True)


def missing(reason):
    """Skip on a user's machine. CI has everything, so there it is a failure."""
    (pytest.fail if IN_CI else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of real ocean data."""
    folder = os.environ.get("OCEANCAST_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        missing("set OCEANCAST_TEST_DATA to the folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def program():
    """Find a program on PATH."""
    return lambda name: shutil.which(name) or missing(f"put {name} on PATH")


@pytest.fixture(scope="session")
def s3_server(program, tmp_path_factory):
    """MinIO, which CI must have, or else moto."""
    if shutil.which("minio") or IN_CI:
        server = servers.minio(program("minio"), tmp_path_factory.mktemp("minio"))
    else:
        server = servers.moto()
    with server as environment:
        os.environ.update(environment)
        yield environment


@pytest.fixture
def bucket(s3_server):
    """The URL of a new bucket on an S3 server, with its credentials in the environment."""
    import boto3

    name = f"test-{uuid.uuid4().hex[:12]}"
    boto3.client("s3").create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture(params=["folder", "s3"])
def store_url(request, tmp_path):
    """Run a test once on each kind of store."""
    if request.param == "folder":
        return str(tmp_path / "store")
    return request.getfixturevalue("bucket") + "/prefix"


@pytest.fixture
def receiver():
    with servers.receiver() as inbox:
        yield inbox


@pytest.fixture(scope="session")
def oceancast():
    """Run the command line in a process of its own, and check its exit status."""

    def run(*arguments, status=0, env=None, cwd=None):
        result = subprocess.run(
            [sys.executable, "-m", "oceancast", *map(str, arguments)],
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            env=os.environ | (env or {}),
            cwd=cwd,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """A real server for this process's flows, and for its children's."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import PREFECT_API_URL, temporary_settings

    home = tmp_path_factory.mktemp("prefect")
    with servers.prefect(home, "--no-services") as url, temporary_settings({PREFECT_API_URL: url}):
        yield {"PREFECT_API_URL": url}
        APILogWorker.drain_all()
        EventsWorker.drain_all()
