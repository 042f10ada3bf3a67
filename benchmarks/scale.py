"""A sea that is forecast in tiles: a run's time and memory, and two workers beside one.

python -m benchmarks.scale cycles [COLUMNS...]
python -m benchmarks.scale workers
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.papers.command import markdown
from benchmarks.rig import cycle, servers
from oceancast.demo.sea import Sea

ROWS = 500
LAST = date(2023, 1, 20)
CONFIG = """name = "large"
store = "store"
sites = [{ name = "Pens", lat = 1, lon = 2, limit_degc = 18 }]
[physics]
source = "files"
paths = ["input/*.nc"]
effort = "quick"
"""


def write_sea(folder: Path, rows: int, columns: int, days: slice) -> Path:
    """Mirror a small simulated sea across the grid, since making a large one takes minutes."""
    small = Sea((0, 0, 3, 3), date(2020, 1, 1), LAST, seed=11).physics().thetao
    axes = {"lat": np.arange(rows) / 12, "lon": np.arange(columns) / 12}
    more = (0, 0), (0, rows - small.shape[1]), (0, columns - small.shape[2])
    (folder / "input").mkdir(exist_ok=True)
    for _, month in small[days].resample(time="MS"):
        values, first = np.pad(month, more, "symmetric"), month.indexes["time"][0]
        field = xr.DataArray(values, {"time": month.time, **axes}, attrs={"units": "degC"})
        field.to_dataset(name="thetao").to_netcdf(folder / f"input/{first:%Y%m%d}.nc")
    (folder / "region.toml").write_text(CONFIG)
    return folder / "region.toml"


def cycles(folder: Path, *sizes: str) -> None:
    with servers.prefect(str(folder)) as url:
        for columns in map(int, sizes or (150, 500)):
            (own := folder / str(columns)).mkdir()
            for what, days in (("first run", slice(-1)), ("a new day", slice(-1, None))):
                cost = cycle(write_sea(own, ROWS, columns, days), LAST, {"PREFECT_API_URL": url})
                cells = f"{ROWS * columns:,} cells"
                print(f"{cells}, {what}: {cost}, {cost.cpu_seconds:.0f} CPU s", flush=True)


def workers(folder: Path) -> None:
    """Time the stages that run on the cluster, with a thread for each worker."""
    from distributed import LocalCluster

    from oceancast.config import load_region
    from oceancast.forecasting.forecast import make_forecast
    from oceancast.ingest.updating import ingest
    from oceancast.model_store.files import load_model
    from oceancast.model_store.inputs import read_inputs
    from oceancast.model_store.serving import model_for
    from oceancast.models.data.anomalies import Climatology
    from oceancast.models.data.inputs import Inputs
    from oceancast.models.data.layout import Layout
    from oceancast.models.data.tiled_statistics import fit_in_tiles, survey
    from oceancast.products.release import plan_release
    from oceancast.storage.runs import Run, plan_run
    from oceancast.variables import PHYSICS

    def statistics(run: Run) -> None:
        model = load_model(run, version)
        inputs, usual = read_inputs(run, model), model.forecaster.climatology
        layout, sample = survey(inputs, "thetao")
        times, places = sample.indexes["time"], Layout.of(sample.thetao)
        normals = Climatology.fit(usual.cycle, places, sample, usual.variables, times)
        fit_in_tiles(normals.anomalies(Inputs(sample)), layout, inputs, PHYSICS.horizon)

    def forecast(run: Run) -> None:
        make_forecast(run, version, plan_release(run, version))

    def timed(stage: Callable[[Run], None], run: Run) -> float:
        started = time.perf_counter()
        stage(run)
        return time.perf_counter() - started

    region = load_region(write_sea(folder, 256, 512, slice(None)))
    ingest(region, PHYSICS, date(2024, 1, 1))
    local = plan_run(region, PHYSICS, LAST)
    version, seconds = model_for(local), {}
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, memory_limit=None, **options) as cluster:
        address = {"dask_address": cluster.scheduler_address}
        tables = {"operations": region.operations.model_copy(update=address)}
        run = replace(local, region=region.model_copy(update=tables))
        forecast(run)  # the workers import their libraries, and the thresholds are stored
        for count in (2, 1):
            cluster.scale(count)
            while len(cluster.scheduler.workers) > count:
                time.sleep(0.2)
            seconds[count] = {x.__name__: timed(x, run) for x in (statistics, forecast)}
    table = pd.DataFrame({"one worker, s": seconds[1], "two, s": seconds[2]})
    table.loc["both"] = table.sum()
    table["ratio"] = table["one worker, s"] / table["two, s"]
    print(markdown(table.rename_axis("131,072 cells"), 2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"cycles": cycles, "workers": workers}[sys.argv[1]](Path(scratch), *sys.argv[2:])
