"""What many sites cost: a cycle with 2,000 in the Tasman Sea's heatwave, and a preview of 250.

python -m benchmarks.sites FOLDER [PYTHON]. Another release's Python measures that release. The
folder keeps the trained store between calls. Every event goes to one signed webhook, on loopback.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import xarray as xr

from benchmarks.rig import data, seas, servers, timed

SEA = data("physics/tasmania_oisst.nc")
REGION = f"""name = "tasmania"
store = "STORE"
[physics]
source = "files"
paths = ["{SEA}"]
variables = {{ thetao = "sst" }}
effort = "quick"
[heatwaves]
baseline = [1983, 2012]
"""


def write_config(folder: Path, store: str, count: int) -> Path:
    """Scatter sites over the sea's cells, each with a limit that the heatwave passes."""
    with xr.open_dataset(SEA) as sea:
        cells = sea["sst"].isel(time=0).to_series().dropna().index.to_frame()
    random = np.random.default_rng(0)
    places = (
        cells[["latitude", "longitude"]].sample(count, replace=True, random_state=random).to_numpy()
    )
    sites = (
        f'[[sites]]\nname = "Lease {n}"\nlat = {lat:.3f}\nlon = {lon:.3f}\nlimit_degc = 18\n'
        for n, (lat, lon) in enumerate(places + random.uniform(-0.1, 0.1, places.shape))
    )
    config = folder / "region.toml"
    config.write_text(
        REGION.replace("STORE", store) + "".join(sites) + (seas.HOOK if count else "")
    )
    return config


def main(folder: Path, python: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with servers.prefect(folder / "prefect") as url, servers.receiver() as receiver:
        env = {"PREFECT_API_URL": url, "HOOK_URL": receiver.url, "HOOK_SECRET": seas.SECRET}

        def oceancast(*arguments: object) -> float:
            return timed(python, "-P", "-m", "oceancast", *arguments, env=env).cpu_seconds

        def cycle(config: Path, day: str) -> float:
            return oceancast("run", config, "--as-of", day, "--no-fine-tune")

        if not (folder / "trained/products").exists():
            cycle(write_config(folder, "trained", 0), "2016-01-30")
        shutil.rmtree(folder / "store", ignore_errors=True)
        shutil.copytree(folder / "trained", folder / "store")
        config, alerts = write_config(folder, "store", 2000), folder / "store/state/tasmania/alerts"
        for day, what in (("2016-01-31", "every alert is new"), ("2016-02-01", "the next day")):
            before = {path: path.stat().st_mtime_ns for path in alerts.rglob("*.json")}
            receiver.requests.clear()
            seconds = cycle(config, day)
            written = [p for p in alerts.rglob("*.json") if p.stat().st_mtime_ns != before.get(p)]
            megabytes = sum(path.stat().st_size for path in written) / 1e6
            print(
                f"2,000 sites, {what}: {seconds:.1f} CPU s, {len(receiver.requests)} events "
                f"delivered, {megabytes:.1f} MB of alert state written"
            )
        seconds = oceancast("alerts", "preview", write_config(folder, "store", 250))
        print(f"alerts preview, 250 sites: {seconds:.1f} CPU s")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2] if sys.argv[2:] else sys.executable)
