"""Time each deployment, and each command on a region, for a small sea and a large one."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.papers.command import markdown
from benchmarks.rig import oceancast, seas, servers
from oceancast.demo.sea import Sea

# Degrees a side of the daily and the monthly box, and sites.
SIZES = {"small": (1.0, 4.0, 2), "large": (6.6, 12.7, 250)}
FIRST, TUNED, LAST = "2019-10-20", "2019-11-01", "2019-12-31"
CONFIG = """\
name = "{name}"
store = "store"
physics = {{ source = "files", paths = ["sst*.nc"], effort = "quick" }}
colour = {{ source = "files", paths = ["chl*.nc"], effort = "quick" }}
heatwaves = {{ baseline = [2008, 2017] }}
"""
NEVER = "0 0 29 2 *"
SCHEDULED = ("physics-cycle", "colour-cycle", "fine-tune", "deliver", "housekeeping", "watchdog")


def write_input(folder: Path, daily: float, monthly: float) -> None:
    """The last steps wait in `later`, so that a cycle has something to ingest."""
    start, end = date(2008, 1, 1), date.fromisoformat(LAST)
    records = {
        "sst": Sea((0, 0, daily, daily), start, end, seed=13).physics()[["thetao", "so"]],
        "chl": Sea((0, 0, monthly, monthly), start, date(2020, 1, 1), seed=13).colour(),
    }
    (folder / "later").mkdir()
    for name, record in records.items():
        record.isel(time=slice(-1)).to_netcdf(folder / f"{name}.nc")
        record.isel(time=[-1]).to_netcdf(folder / f"later/{name}-new.nc")


def write_config(folder: Path, side: float, sites: int) -> Path:
    places = side * np.random.default_rng(0).uniform(0.3, 0.9, (sites, 2))
    tables = [f'[[sites]]\nname = "{n}"\nlat = {y}\nlon = {x}' for n, (y, x) in enumerate(places)]
    tables += [seas.HOOK, "[operations.schedules]", *(f'{flow} = "{NEVER}"' for flow in SCHEDULED)]
    (folder / "region.toml").write_text(CONFIG.format(name=folder.name) + "\n".join(tables))
    return folder / "region.toml"


def deployment(config: Path, flow: str, **parameters: object) -> str:
    """From the request to the end of the run, with the start of its process."""
    from prefect.deployments import run_deployment

    started = time.perf_counter()
    run = run_deployment(f"{flow}/{config.parent.name}", parameters=parameters, poll_interval=0.3)
    if not run.state.is_completed():
        sys.exit(f"{flow}: {run.state.message}")
    return f"{time.perf_counter() - started:.1f} s"


def timings(config: Path) -> Iterator[tuple[str, object]]:
    yield "`doctor`", oceancast("doctor", config)
    yield "`run`, the first: ingests and trains", oceancast("run", config, "--as-of", FIRST)
    with tempfile.NamedTemporaryFile("w+") as log:
        started, command = time.perf_counter(), [sys.executable, "-m", "oceancast", "serve"]
        with servers.process([*command, str(config)], output=log):
            servers.wait_until(lambda: "being served" in Path(log.name).read_text())
            yield "`serve`, until it is ready", f"{time.perf_counter() - started:.1f} s"
            yield from deployments(config)
    yield "`run`, with nothing new", oceancast("run", config, "--as-of", LAST, "--no-fine-tune")
    for name in ("status", "models list", "alerts list", "alerts preview", "alerts test"):
        yield f"`{name}`", oceancast(*name.split(), config)
    alert = json.loads(oceancast("status", config, "--json").output)["alerts"][0]["alert_id"]
    yield "`alerts withdraw`", oceancast("alerts", "withdraw", config, alert)


def deployments(config: Path) -> Iterator[tuple[str, object]]:
    yield "`fine-tune`, training both chains", deployment(config, "fine-tune", as_of=TUNED)
    yield (
        "`backfill`, of two days",
        deployment(config, "backfill", first="2019-12-29", last="2019-12-30"),
    )
    for path in (config.parent / "later").iterdir():
        path.rename(config.parent / path.name)
    for flow in ("physics-cycle", "colour-cycle"):
        yield f"`{flow}`, with a new step", deployment(config, flow, as_of=LAST, fine_tune=False)
    yield "`fine-tune`, deciding a trial", deployment(config, "fine-tune", as_of=LAST)
    for flow in ("deliver", "watchdog", "housekeeping"):
        yield f"`{flow}`", deployment(config, flow)


if __name__ == "__main__":
    columns = {}
    with (
        tempfile.TemporaryDirectory() as scratch,
        servers.prefect(scratch) as url,
        servers.receiver() as inbox,
    ):
        os.environ.update(
            PREFECT_API_URL=url,
            PREFECT_RUNNER_POLL_FREQUENCY="1",
            HOOK_URL=inbox.url,
            HOOK_SECRET=seas.SECRET,
        )
        for size in sys.argv[1:] or SIZES:
            daily, monthly, sites = SIZES[size]
            (folder := Path(scratch, size)).mkdir()
            write_input(folder, daily, monthly)
            columns[size] = {}
            for name, cost in timings(write_config(folder, daily, sites)):
                print(f"{size}, {name}: {cost}", file=sys.stderr)
                columns[size][name] = cost
    print(markdown(pd.DataFrame(columns).rename_axis("what")))
