"""Real servers on loopback, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} did not come true in {seconds} s")
        time.sleep(0.2)
    return result


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def process(command, env=None, output=subprocess.DEVNULL, cwd=None):
    """Run a command for the length of the block."""
    child = subprocess.Popen(
        command, env=os.environ | (env or {}), stdout=output, stderr=output, cwd=cwd
    )
    try:
        yield child
    finally:
        child.terminate()
        try:
            child.wait(20)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def s3_client(address):
    return {
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_ACCESS_KEY_ID": "oceancast",
        "AWS_SECRET_ACCESS_KEY": "loopback-only",
        "AWS_DEFAULT_REGION": "us-east-1",
    }


@contextmanager
def minio(program, folder, port=None, region=""):
    """Run MinIO, and yield the environment that reaches it."""
    address = f"127.0.0.1:{port or free_port()}"
    client = s3_client(address)
    server = {
        "MINIO_ROOT_USER": client["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": client["AWS_SECRET_ACCESS_KEY"],
        "MINIO_SITE_REGION": region,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    with process([program, "server", "--address", address, str(folder)], server):
        wait_until(lambda: answers(f"http://{address}/minio/health/cluster"))
        yield client


@contextmanager
def moto():
    """Run an S3 server that pip can install, and yield the environment that reaches it."""
    port = free_port()
    with process([sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]):
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/moto-api/data.json"))
        yield s3_client(f"127.0.0.1:{port}")


@dataclass
class Receiver:
    """A webhook endpoint. It answers with `replies` (status, headers) in turn, then with 204."""

    url: str = ""
    requests: list = field(default_factory=list)  # (headers, body)
    replies: list = field(default_factory=list)


@contextmanager
def receiver():
    inbox = Receiver()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            inbox.requests.append(({k.lower(): v for k, v in self.headers.items()}, body))
            status, headers = inbox.replies.pop(0) if inbox.replies else (204, {})
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

        do_GET = do_POST  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        inbox.url = f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield inbox
        server.shutdown()


@contextmanager
def prefect(home, *options):
    """Run a Prefect server, and yield its API's URL."""
    port = free_port()
    url = f"http://127.0.0.1:{port}/api"
    command = [sys.executable, "-m", "prefect", "server", "start", "--no-ui", "--port", str(port)]
    with process([*command, *options], {"PREFECT_HOME": str(home)}):
        wait_until(lambda: answers(f"{url}/health"))
        yield url
