"""What weather and a logger add to a cycle: `python -m benchmarks.weather_cycle`.

The sea is simulated, on 2,300 cells. Its weather has 31 members, as GEFS's has.
"""

import tempfile
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.rig import Cost, cycle, seas, servers
from oceancast.demo.logger import PENS, write_loggers
from oceancast.demo.sea import Sea
from oceancast.demo.weather import simulate_runs

SEA = Sea((-150, -43, -146, -39), date(2019, 1, 1), date(2024, 12, 31), seed=13)
DAYS, DAY = pd.date_range("2024-12-20", periods=3), pd.Timedelta(days=1)
SITE = f'[[sites]]\nname = "Pens"\nlat = {PENS[0]}\nlon = {PENS[1]}\nlimit_degc = 17\n'
LOGGER = 'logger = ["loggers/*.csv"]\n'
WEATHER = '[weather]\nsource = "files"\npaths = ["past*.nc"]\nforecasts = ["runs*.nc"]\n'


@dataclass
class Inputs:
    physics: xr.Dataset
    past: xr.Dataset
    runs: xr.Dataset

    @classmethod
    def simulated(cls) -> "Inputs":
        past = SEA.weather()
        times = past.indexes["time"]
        runs = simulate_runs(past, times[-364::7].union(times[-14:]))
        runs = runs.isel(member=np.arange(31) % runs.sizes["member"])
        return cls(SEA.physics(), past, runs.assign_coords(member=range(31)))

    def deliver(self, folder: Path, day: pd.Timestamp) -> None:
        """Write the day's files. The first day's hold all that came before."""
        is_first, name = day == DAYS[0], f"{day:%Y%m%d}.nc"
        days, issued = (slice(None if is_first else last, last) for last in (day, day + DAY))
        self.physics.sel(time=days).to_netcdf(folder / f"sea{name}")
        self.past.sel(time=days).to_netcdf(folder / f"past{name}")
        self.runs.sel(init_time=issued).to_netcdf(folder / f"runs{name}")


def cycles(inputs: Inputs, folder: Path, tables: str, url: str) -> list[Cost]:
    write_loggers(inputs.physics, folder / "loggers")
    config = seas.write_config(folder, "store", tables=tables)
    config.write_text(config.read_text().replace("sea.nc", "sea*.nc"))
    costs = []
    for day in DAYS:
        inputs.deliver(folder, day)
        costs.append(cycle(config, day.date(), {"PREFECT_API_URL": url}))
    return costs


def compare(scratch: Path, url: str) -> None:
    inputs = Inputs.simulated()
    for label, tables in (("neither", SITE), ("both", SITE + LOGGER + WEATHER)):
        first, *daily = cycles(inputs, scratch / label, tables, url)
        best = min(daily, key=lambda cost: cost.cpu_seconds)
        for name, cost in (("first run", first), ("daily cycle", best)):
            print(f"{label}, {name}: {cost.cpu_seconds:.1f} CPU s, {cost.gigabytes:.2f} GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, servers.prefect(Path(scratch)) as url:
        compare(Path(scratch), url)
