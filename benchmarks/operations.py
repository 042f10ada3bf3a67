"""`oceancast run` from process start to exit, with a Prefect server up and fine-tuning aside.

python -m benchmarks.operations daily monthly ingest append replay
"""

import json
import resource
import sys
import tempfile
import time
from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.rig import cycle, data, oceancast, seas, servers, timed
from oceancast.demo.files import write_copernicus, write_nasa
from oceancast.demo.sea import Sea


def preset(name: str, source: str, folder: Path) -> Path:
    """The preset, reading files. Brief training changes no network's size, only OKG's seeds."""
    text = (files("oceancast.deployments") / f"presets/{name}.toml").read_text()
    local = 'source = "files"\npaths = ["input/*.nc"]\neffort = "quick"'
    (folder / "region.toml").write_text(text.replace(f'source = "{source}"', local))
    return folder / "region.toml"


def daily(folder: Path, env: dict[str, str]) -> None:
    record = Sea((113, 18, 115.08, 20.08), date(1993, 1, 1), date(2023, 1, 3)).physics()
    config = preset("south-china-sea", "copernicus", folder)
    config.write_text(config.read_text().replace(" }", ", max_distance_km = 99 }"))  # its coast
    write_copernicus(record.isel(time=slice(-2)), folder / "input")
    print("south-china-sea, 30 years, first run:", cycle(config, "2023-01-01", env))
    for days in (2, 3):
        write_copernicus(record.sel(time=slice("2023", f"2023-01-0{days}")), folder / "input")
        print("  a new day:", cycle(config, f"2023-01-0{days}", env))
    print("  nothing new:", cycle(config, "2023-01-03", env))
    print("  status:", oceancast("status", config))


def monthly(folder: Path, env: dict[str, str]) -> None:
    record = Sea((115, 21, 127, 41), date(2002, 7, 1), date(2024, 9, 1)).colour()
    config = preset("east-china-seas", "earthdata", folder)
    (folder / "input").mkdir()
    record.isel(time=slice(-1)).to_netcdf(folder / "input/history.nc")
    newest = record.isel(time=[-1]).copy(deep=True)
    del record
    print("east-china-seas, 22 years, first run:", cycle(config, "2024-08-31", env))
    write_nasa(newest, folder / "input")
    print("  a new month:", cycle(config, "2024-08-31", env))
    print("  nothing new:", cycle(config, "2024-08-31", env))


def ingest(folder: Path, env: dict[str, str]) -> None:
    """Six global files, compressed in tiles as NASA's are."""
    region = Sea((115, 21, 127, 41), date(2024, 1, 1), date(2024, 6, 1)).colour()
    write_nasa(region, folder / "small")
    (folder / "input").mkdir()
    region.isel(time=slice(-1)).to_netcdf(folder / "input/history.nc")
    config = preset("east-china-seas", "earthdata", folder)
    script = (
        "import sys; from oceancast.config import load_region;"
        "from datetime import date; from oceancast.ingest.updating import ingest;"
        "region = load_region(sys.argv[1]);"
        "print(ingest(region, region.chains[0], date(2030, 1, 1)))"
    )
    timed(sys.executable, "-c", script, config)
    globe = {
        "lat": (90 - (np.arange(4320) + 0.5) / 24).astype("f4"),
        "lon": ((np.arange(8640) + 0.5) / 24 - 180).astype("f4"),
    }
    for path in (folder / "small").glob("*.20240501_*"):
        small = xr.load_dataarray(path)
        whole = xr.DataArray(
            np.roll(np.tile(small, (9, 30)), (49 * 24, 295 * 24), (0, 1)),
            globe,
            name=small.name,
            attrs=small.attrs,
        )
        packing = {
            k: v
            for k, v in small.encoding.items()
            if k in ("dtype", "scale_factor", "add_offset", "_FillValue")
        }
        whole.to_netcdf(
            folder / "input" / path.name,
            encoding={
                small.name: packing | {"zlib": True, "complevel": 1, "chunksizes": (512, 1024)}
            },
        )
    cost = timed(sys.executable, "-c", script, config)
    print(f"{cost.output.strip()} global files ingested and validated: {cost}")


def append(folder: Path, env: dict[str, str]) -> None:
    from oceancast.config import Region
    from oceancast.ingest.updating import ingest

    record = Sea((113, 18, 115.08, 20.08), date(1993, 1, 1), date(2023, 1, 3)).physics()
    for years in (3, 30):
        inputs, times = folder / str(years), []
        source = {"source": "files", "paths": [f"{inputs}/*.nc"]}
        region = Region.model_validate(
            {"name": "sea", "store": f"{inputs}/store", "physics": source}
        )
        for days in (
            slice(str(2023 - years), "2022"),
            *(slice("2023", f"2023-01-0{n}") for n in (1, 2, 3)),
        ):
            write_copernicus(record.sel(time=days), inputs)
            started = time.perf_counter()
            ingest(region, region.chains[0], date(2030, 1, 1))
            times.append(time.perf_counter() - started)
        print(f"Validating and adding a day to {years} years: {min(times):.2f} s")


def replay(folder: Path, env: dict[str, str]) -> None:
    """Ninety days of Tasmania in one process, on S3, fine-tuning included."""
    import os

    import s3fs

    example = (Path(__file__).parents[1] / "examples/tasmania.toml").read_text()
    example = example.replace(
        '"data/physics/tasmania_oisst.nc"', json.dumps(str(data("physics/tasmania_oisst.nc")))
    )
    (folder / "region.toml").write_text(example.replace("./store", "s3://replay"))
    with servers.minio("minio", folder / "s3") as s3, servers.receiver() as inbox:
        os.environ.update(
            env | s3,
            FARM_WEBHOOK_URL=inbox.url,
            FARM_WEBHOOK_SECRET=seas.SECRET,
            PREFECT_LOGGING_LEVEL="ERROR",
        )
        s3fs.S3FileSystem().mkdir("replay")
        from oceancast.flows.cycle import physics_cycle

        rows = []
        for day in range(90):
            started = time.perf_counter()
            physics_cycle(folder / "region.toml", date(2015, 11, 1) + timedelta(day))
            resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
            rows.append({"seconds": time.perf_counter() - started, "GB": resident / 1e9})
        print(
            pd.DataFrame(rows)
            .groupby(np.arange(90) // 15 * 15)
            .median()
            .round(2)
            .rename_axis("from day")
        )
        print(oceancast("models", "list", folder / "region.toml").output)
        print(oceancast("alerts", "list", "--history", folder / "region.toml").output)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, servers.prefect(home) as url:
        for part in (daily, monthly, ingest, append, replay):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                with tempfile.TemporaryDirectory() as scratch:
                    part(Path(scratch), {"PREFECT_API_URL": url})
