"""Kill a cycle before each of its writes, cut S3 off in mid-run, and start two runs at once.

After each, a reader must find a whole run, and the next cycle must finish the job and deliver the
alert. Needs `minio` on PATH.
"""

import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.rig import cycle, seas, servers
from oceancast.storage.store import Store

DAY = "2025-02-10"
WRITES = (
    *("thresholds/", "maps/", "forecast.nc", "SHA256SUMS", "run.json", "runs.json"),
    *("catalog.json", "latest.json", "journal.json", "scoreboard.json", "finished/"),
    *("cap/", "feed.json", "outbox/", "status.json"),
)
KILLER = """
import os, signal, sys
from oceancast.cli import main
from oceancast.storage import locks, store
locks.LEASE_SECONDS = 3
write, write_all, part = store.Store.write, store.Store.write_all, sys.argv.pop(1)
def die_before(self, *keys):
    if any(part in self.locate(key) for key in keys):
        os.kill(os.getpid(), signal.SIGKILL)
def dying(self, key, content, **options):
    die_before(self, key)
    write(self, key, content, **options)
def all_dying(self, files, **options):
    die_before(self, *files if self.is_local else ())
    write_all(self, files, **options)
store.Store.write, store.Store.write_all = dying, all_dying
main()
"""


def run_and_kill(config: Path, as_of: str, before_writing: str, env: dict[str, str]) -> bool:
    """Say whether the run reached that write. A lease is shortened, to keep the drills short."""
    command = [sys.executable, "-c", KILLER, before_writing, "run", str(config), "--as-of", as_of]
    result = subprocess.run(
        [*command, "--no-fine-tune"], env=os.environ | env, capture_output=True, check=False
    )
    return result.returncode == -signal.SIGKILL


def whole_run(store: Store) -> str:
    folder = store / "products/bay/sst"
    latest = json.loads(folder.read("latest.json") or "")
    for line in (folder.read(latest["checksums"]) or b"").decode().splitlines():
        digest, name = line.split("  ")
        content = folder.read(f"{Path(latest['checksums']).parent}/{name}") or b""
        if hashlib.sha256(content).hexdigest() != digest:
            sys.exit(f"A reader would have found {name} damaged")
    return f"{latest['issued']} v{latest['version']}"


def drills(folder: Path, env: dict[str, str]) -> Iterator[str]:
    import s3fs

    port, program = servers.free_port(), "minio"
    with ExitStack() as stack, servers.receiver() as inbox:
        os.environ.update(stack.enter_context(servers.minio(program, folder / "s3", port)))
        os.environ.update(HOOK_URL=inbox.url, HOOK_SECRET=seas.SECRET)
        s3 = s3fs.S3FileSystem(use_listings_cache=False)
        s3.mkdir("drills")
        seas.SEA.physics()[["thetao"]].to_netcdf(folder / "sea.nc")
        cycle(
            seas.write_config(folder, "calm", baseline="[2019, 2022]", tables=""), "2024-11-01", env
        )

        def fresh(name: str) -> tuple[Path, Store]:
            inbox.requests.clear()
            url = f"s3://drills/{name.strip('/')}"
            s3.put(f"{folder}/calm/", url, recursive=True)
            return seas.write_config(folder, url), Store(url)

        def verdict(config: Path, store: Store) -> str:
            seen = whole_run(store)
            run_and_kill(config, DAY, "nothing has this name", env)
            ids = [e["id"] for e in seas.events(inbox, "heatwave.warning") if e["subject"] == "Bay"]
            if whole_run(store) != f"{DAY} v1" or len(set(ids)) != 1:
                sys.exit(f"Not recovered: {whole_run(store)}, {ids}")
            return f"readers saw {seen}; recovered, and the warning arrived {len(ids)} time(s)"

        for write in WRITES:
            config, store = fresh(write)
            killed = run_and_kill(config, DAY, write, env)
            yield f"{'killed' if killed else 'NOT KILLED'} before {write}: {verdict(config, store)}"

        run = [
            sys.executable,
            "-m",
            "oceancast",
            "run",
            str(config),
            "--as-of",
            DAY,
            "--no-fine-tune",
        ]
        quiet = {
            "env": os.environ | env,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        config, store = fresh("twice")
        exits = [child.wait() for child in [subprocess.Popen(run, **quiet) for _ in range(2)]]
        yield f"two runs at once, exits {exits}: {verdict(config, store)}"

        config, store = fresh("outage")
        with subprocess.Popen(run, **quiet) as child:
            while child.poll() is None and not store.names(f"products/bay/sst/{DAY}"):
                time.sleep(0.01)
            stack.close()
        with servers.minio(program, folder / "s3", port):
            yield f"S3 down in mid-upload, exit {child.returncode}: {verdict(config, store)}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, servers.prefect(Path(scratch, "prefect")) as url:
        for line in drills(Path(scratch), {"PREFECT_API_URL": url}):
            print(line, flush=True)
