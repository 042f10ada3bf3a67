"""Time each stand-alone command and function on a simulated sea, and on ten times as much."""

import tempfile
import time
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import pandas as pd

from benchmarks.papers.command import markdown
from benchmarks.rig import oceancast
from oceancast import gapfill, heatwaves
from oceancast.demo.sea import Sea


def timings(size: int, folder: Path) -> Iterator[tuple[str, object]]:
    daily = (
        Sea((0, 0, 1.0 * size, 2), date(2000, 1, 1), date(2019, 12, 31), seed=11).physics().thetao
    )
    monthly = (
        Sea((0, 0, 4.0 * size, 4), date(2005, 1, 1), date(2020, 1, 1), seed=11).colour().chlor_a
    )
    sst, chl, table, out = (folder / name for name in ("sst.nc", "chl.nc", "table.csv", "out"))
    daily.to_netcdf(sst)
    monthly.to_netcdf(chl)
    daily[:, 0, -size:].drop_vars("lat").rename(lon="site").to_dataframe().to_csv(table)
    split = f"--train-until 2016-12-31 --leads 1,3 --output {out} --quick"
    commands = {
        "fill": f"{chl} --var chlor_a --output {out}",
        "heatwaves": f"{sst} --var thetao --baseline 2000-2015 --events {out}",
        "hindcast --quick, daily": f"{sst} --var thetao {split}",
        "hindcast --quick, monthly": f"{chl} --var chlor_a {split}",
        "series": f"{table} --target thetao",
        "kg build": f"{chl} --output {out}",
        "kg table": f"{table} --output {out}-graph",
    }
    for name, arguments in commands.items():
        yield (
            f"`oceancast {name}`",
            oceancast(*name.partition(" --")[0].split(), *arguments.split()),
        )
    filler = gapfill.fit(monthly.to_dataset())
    functions = {
        "gapfill.fill": lambda: gapfill.fill(monthly),
        "gapfill.fit": lambda: gapfill.fit(monthly.to_dataset()),
        "Filler.update, 13 months": lambda: filler.update(monthly[-13:].to_dataset()),
        "heatwaves.detect": lambda: heatwaves.detect(daily, (2000, 2015)),
    }
    for name, call in functions.items():
        call()
        started = time.perf_counter()
        call()
        yield f"`{name}`", f"{time.perf_counter() - started:.2f} s"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print("--help:", f"{min(oceancast('--help').seconds for _ in range(5)):.2f} s")
        for name in (
            f"init files --output {scratch}/a",
            "kg evaluate",
            f"kg plot --output {scratch}/a.png",
        ):
            print(f"{name.partition(' --')[0]}:", oceancast(*name.split()))
        columns = {f"{size}x": dict(timings(size, Path(scratch))) for size in (1, 10)}
    print(markdown(pd.DataFrame(columns).rename_axis("what")))
