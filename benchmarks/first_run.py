"""From a position to a first bulletin, against the tests' stand-in for NOAA's servers.

python -m benchmarks.first_run

The 35 years of real OISST off Tasmania are served as of 1991 on, and repeated to reach today.
"""

import re
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.rig import data, oceancast
from oceancast.sources.web import PAUSE_SECONDS
from support.open_sources import Oisst
from support.providers import PSL_HOST, providers

REAL_FILE_BYTES = 1_543_522  # of a global day; the stand-in's hold only this sea
WEATHER = r"\n\[weather\]\n(.+\n)+"  # only the sea is measured


def main() -> None:
    sst = xr.load_dataset(data("physics/tasmania_oisst.nc")).sst
    sst = sst.rename(latitude="lat", longitude="lon")
    days = pd.date_range("1991-01-01", datetime.now(UTC).date())
    sst = sst[np.arange(len(days)) % len(sst)].assign_coords(time=days)
    with tempfile.TemporaryDirectory() as folder, providers(Path(folder)) as (world, proxy):
        Oisst(sst, datetime.now(UTC).date()).serve(world)
        config, env = Path(folder, "region.toml"), proxy | {"NO_PROXY": "127.0.0.1,localhost"}
        for words in (("init", "--at=-43.1,148.2", "--output"), ("doctor",), ("run",), ("run",)):
            world.requests.clear()
            cost = oceancast(*words, config, env=env)
            config.write_text(re.sub(WEATHER, "", config.read_text()))
            subsets = sum(PSL_HOST in url for url in world.requests)
            files = len({url.split("v02r01.")[1][:8] for url in world.requests if "v02r01." in url})
            megabytes = (files * REAL_FILE_BYTES + subsets * 366 * 100 * 4) / 1e6
            print(
                f"{words[0]}: {cost}, {cost.cpu_seconds:.0f} s of CPU, {subsets} subsets with "
                f"{max(subsets - 1, 0) * PAUSE_SECONDS:.0f} s of pauses, {files} daily files, "
                f"{megabytes:.0f} MB\n{cost.output}"
            )


if __name__ == "__main__":
    main()
