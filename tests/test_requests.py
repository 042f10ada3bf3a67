import base64
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oceancast.requests import Session, UnreachableError, request


@pytest.fixture
def server():
    """Keep a connection open for a tenth of a second, and note each request's target."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version, timeout = "HTTP/1.1", 0.1

        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            started.seen.append((self.path, self.headers["authorization"]))
            self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as started:
        started.seen, started.address = [], f"127.0.0.1:{started.server_port}"
        threading.Thread(target=started.serve_forever, args=(0.05,), daemon=True).start()
        yield started
        started.shutdown()


def test_a_signed_query_and_a_password_arrive_as_they_were_typed(server):
    query = "?sp=%2Ftriggers%2Fmanual&sig=a%2Bb%3D"
    assert request("POST", f"http://farm:p%40ss@{server.address}/é b{query}").is_success
    login = f"Basic {base64.b64encode(b'farm:p@ss').decode()}"
    assert server.seen == [(f"/%C3%A9%20b{query}", login)]


def test_a_connection_that_the_server_has_closed_is_opened_again(server):
    with closing(Session(f"http://{server.address}/")) as session:
        for pause in (0, 0.3, 0):
            assert session.request("POST", b"event").status == 204
            time.sleep(pause)
    assert len(server.seen) == 3


def test_a_proxy_is_used_unless_the_host_is_exempt(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.address)
    request("POST", f"http://{server.address}/direct")
    monkeypatch.delenv("NO_PROXY")
    request("POST", f"http://{server.address}/by-proxy")
    assert [path for path, _ in server.seen] == ["/direct", f"http://{server.address}/by-proxy"]


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:port/secret", "http:///secret", "secret", "http://[secret"]
)
def test_a_mistyped_url_is_not_repeated(url):
    with pytest.raises(UnreachableError) as raised:
        request("POST", url)
    assert "secret" not in str(raised.value)
