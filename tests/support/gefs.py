"""dynamical.org on loopback: its own catalogue, and Icechunk stores built from its templates."""

import json
import re
import tarfile
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import icechunk
import numpy as np
import pandas as pd
import zarr
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import sync

from oceancast.sources.gefs.client import ANALYSIS, FORECASTS, NAMES

# Two chunks of each store, one on each side of the dateline, from 10.25 to 9.5 degrees south.
ROWS, COLUMNS = slice(398, 402), (slice(1437, 1440), slice(0, 3))
LAT = np.linspace(90, -90, 721)[ROWS, None]
LON = np.linspace(-180, 179.75, 1440)


class Dynamical:
    def __init__(self, folder, templates, url):
        self.folder, self.templates, self.url, self.requests = folder, templates, url, []
        self.catalogue, self.repositories = f"{url}/catalog.json", {}
        for path in (templates / "stac").rglob("*.json"):
            text = re.sub(r"https://[\w.-]+(dynamical\.org|amazonaws\.com)", url, path.read_text())
            copy = folder / path.relative_to(templates / "stac")
            copy.parent.mkdir(exist_ok=True)
            copy.write_text(text)

    def analyse(self, times, values):
        """Publish `values(name, times, lat, lon)` as the whole analysis."""
        with self._writing(ANALYSIS, "time", times) as group:
            for name, theirs in NAMES.items():
                for columns in COLUMNS:
                    field = values(name, times, LAT, LON[columns])
                    group[theirs][:, ROWS, columns] = np.broadcast_to(field, (len(times), 4, 3))

    def forecast(self, init_times, values, written=None):
        """List runs, and fill the `written` ones with `values(name, init_time, member, hours)`."""
        with self._writing(FORECASTS, "init_time", init_times) as group:
            hours = (group["lead_time"][:105] / 3600)[:, None, None]
            for init_time in init_times if written is None else pd.DatetimeIndex(written):
                for name, theirs in NAMES.items():
                    field = values(name, init_time, np.arange(31)[:, None, None, None], hours)
                    at = init_times.get_loc(init_time), slice(None), slice(105), ROWS, COLUMNS[0]
                    group[theirs][at] = np.broadcast_to(field, (31, 105, 4, 3))

    @contextmanager
    def _writing(self, collection, dim, times):
        session = self._repository(collection).writable_session("main")
        group = zarr.open_group(session.store, mode="a")
        for _, array in group.arrays():
            if (array.metadata.dimension_names or [None])[0] == dim:
                array.resize((len(times), *array.shape[1:]))
        group[dim][:] = times.as_unit("s").astype("int64").to_numpy()
        yield group
        session.commit("Update")

    def _repository(self, collection):
        if collection not in self.repositories:
            about = json.loads((self.folder / collection / "collection.json").read_text())
            path = about["assets"]["icechunk-https"]["href"].removeprefix(f"{self.url}/")
            storage = icechunk.local_filesystem_storage(str(self.folder / path))
            self.repositories[collection] = icechunk.Repository.create(storage)
            session = self.repositories[collection].writable_session("main")
            with tarfile.open(self.templates / f"{collection}.template.zarr.tar.gz") as template:
                files = {m.name.partition(".zarr/")[2]: m for m in template if m.isfile()}
                for key in sorted(files, key=lambda key: (not key.endswith(".json"), len(key))):
                    content = template.extractfile(files[key]).read()
                    sync(
                        session.store.set(
                            key, default_buffer_prototype().buffer.from_bytes(content)
                        )
                    )
            session.commit("Template")
        return self.repositories[collection]


@contextmanager
def dynamical(folder, templates):
    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def do_GET(self):
            path, wanted = folder / self.path.lstrip("/"), self.headers.get("Range")
            if not wanted or not path.is_file():
                served.requests.append((self.path, 0))
                return super().do_GET()
            content = path.read_bytes()
            first, last = wanted.removeprefix("bytes=").split("-")
            first, last = int(first), min(int(last or len(content)), len(content) - 1)
            served.requests.append((self.path, last + 1 - first))
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(content)}")
            self.send_header("Content-Length", str(last + 1 - first))
            self.end_headers()
            return self.wfile.write(content[first : last + 1])

        def log_message(self, *_):
            pass

    folder.mkdir(exist_ok=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        served = Dynamical(folder, templates, f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield served
        server.shutdown()
