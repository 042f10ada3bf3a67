"""The demo's input files, its config, and a receiver for its alerts."""

import base64
import json
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import standardwebhooks

from oceancast.demo.files import write_copernicus, write_nasa
from oceancast.demo.logger import PENS, write_loggers
from oceancast.demo.sea import Sea
from oceancast.demo.weather import write_weather

CONFIG = """\
name = "demo"
store = {store}
simulated = true

[physics]
source = "files"
paths = ["physics/*.nc"]
effort = "quick"

[weather]
source = "files"
paths = ["weather/past.nc"]
forecasts = ["weather/runs.nc"]

[colour]
source = "files"
paths = ["colour/*.nc"]
effort = "quick"

[heatwaves]
baseline = [2013, 2022]

[[sites]]
name = "Simulated Bay"
lat = -40.6
lon = -149.8

[[sites]]
name = "Simulated Pens"
lat = {PENS[0]}
lon = {PENS[1]}
depth_m = 5
logger = ["loggers/*.csv"]
limit_degc = [18, 19]

[[webhooks]]
url_env = "DEMO_WEBHOOK_URL"
secret_env = "DEMO_WEBHOOK_SECRET"
"""


def write_region(folder: Path, store: str) -> tuple[Path, date]:
    """Return the config, and the simulated sea's last day."""
    sea, config = Sea(), folder / "demo.toml"
    if not (config.exists() and (folder / "weather").exists()):
        write_copernicus(physics := sea.physics(), folder / "physics")
        write_loggers(physics, folder / "loggers")
        write_weather(sea.weather(), folder / "weather")
        write_nasa(sea.colour(), folder / "colour", ("chlor_a", "sst", "par"))
    text = CONFIG.format(store=json.dumps(store, ensure_ascii=False), PENS=PENS)
    config.write_text(text, encoding="utf-8")
    return config, sea.end


@contextmanager
def receiver() -> Iterator[list[dict[str, Any]]]:
    """Listen on loopback, and collect the events whose signature verifies."""
    events: list[dict[str, Any]] = []
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            events.append(standardwebhooks.Webhook(secret).verify(body, dict(self.headers)))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        os.environ["DEMO_WEBHOOK_URL"] = f"http://127.0.0.1:{server.server_port}/"
        os.environ["DEMO_WEBHOOK_SECRET"] = secret
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield events
        server.shutdown()
