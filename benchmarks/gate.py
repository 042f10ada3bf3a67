"""What the gate costs good data: the share held back, and the warnings that it delays.

python -m benchmarks.gate
"""

import tempfile
from collections import Counter
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.papers.command import markdown
from benchmarks.rig import data
from oceancast.config import Region
from oceancast.expectations.readings import CONTEXT_DAYS, HINDSIGHT_DAYS, flag_readings
from oceancast.heatwaves import fit_climatology
from oceancast.heatwaves.calendar import MIN_YEARS
from oceancast.ingest.updating import ingest
from oceancast.steps import day_numbers
from oceancast.storage.archive import Archive
from oceancast.storage.quarantine import load_quarantine

RECORDS = [
    "physics/nw_atlantic_glorys.csv",
    "physics/nw_atlantic_oisst.csv",
    "physics/tao_sst.csv",
    "physics/tasmania_oisst.nc",
    "heatwaves/sst_WA.csv",
    "heatwaves/sst_NW_Atl.csv",
    "loggers/south_africa_oisst.csv",
    "loggers/south_africa_loggers.csv",
    "coral/lizard_island_pixel.csv",
    "physics/copernicus_samples/reunion_my_thetao_2018_2021.nc",
]


def screened(path: Path, store: str) -> tuple[xr.DataArray, np.ndarray, int]:
    """Return a record as it came, which of its values are held back, and the fields refused."""
    physics = {"source": "files", "paths": [str(path)]}
    region = Region.model_validate({"name": "gate", "store": store, "physics": physics})
    ingest(region, region.chains[0], date(2100, 1, 1))
    archive = Archive(region, region.chains[0])
    contents = archive.newest()
    received = contents.received("thetao", contents.times)
    held = (received.notnull() & contents.read("thetao", contents.times).isnull()).to_numpy()
    return received, held, len(load_quarantine(archive).refused)


def onsets(over: np.ndarray, days: int) -> np.ndarray:
    """Return the (day, place...) of each `days`th day over, after five days that were not."""
    windows = sliding_window_view(over, 5 + days, axis=0)
    found = np.argwhere(windows[..., 5:].all(axis=-1) & ~windows[..., :5].any(axis=-1))
    found[:, 0] += 4 + days
    return found


def warnings(record: xr.DataArray) -> list[tuple[np.ndarray, int]]:
    """List what is over for a heatwave, and for each whole degree among a place's warmest tenth."""
    values, years = record.to_numpy(), record.indexes["time"].year
    first = np.ceil(record.quantile(0.9, "time").to_numpy())
    limits = [(values >= first + n, 1) for n in range(8)]
    if years[-1] - years[0] <= MIN_YEARS:  # too few whole years for a heatwave's threshold
        return limits
    curve = fit_climatology(record, (years[0], years[-1]))["thresh"].to_numpy()
    return [(values > curve[day_numbers(record.indexes["time"])], 5), *limits]


def delay(values: np.ndarray, over: np.ndarray, days: int, day: int, place: tuple) -> str:
    """Run the gate on what was known on a warning's day, and then on the next day."""
    around = tuple(slice(max(at - 1, 0), at + 2) for at in place)
    own = tuple(at - side.start for at, side in zip(place, around, strict=True))
    first = max(day - CONTEXT_DAYS - HINDSIGHT_DAYS, 0)
    for late, verdict in enumerate(("on time", "a day late")):
        known = values[first : day + late + 1, *around]
        flags = flag_readings(known, np.zeros(known.shape, bool), (-3.0, 45.0))[:, *own]
        passed = (over[first : day + late + 1, *place] & (flags == 0))[-days - late :]
        if sliding_window_view(passed, days).all(axis=-1).any():
            return verdict
    return "later, or never"


def main() -> None:
    rows = {}
    for name in RECORDS:
        with tempfile.TemporaryDirectory() as store:
            record, held, refused = screened(data(name), store)
        values, counts = record.to_numpy(), Counter[str]()
        # No test bites without a change of 2 °C or a lasting flag, so the rest need no replay.
        steps = pd.DataFrame(values.reshape(len(values), -1)).ffill().diff().abs() > 2
        near = (steps | held.reshape(steps.shape)).rolling(HINDSIGHT_DAYS, 1).max().to_numpy()
        for over, days in warnings(record):
            for day, *place in onsets(over, days):
                is_near = near.reshape(values.shape)[day, *place]
                counts[delay(values, over, days, day, tuple(place)) if is_near else "on time"] += 1
        rows[Path(name).name] = {
            "values": int(record.count()),
            "fields refused": refused,
            "held back": int(held.sum()),
            "%": round(100 * held.sum() / int(record.count()), 4),
            **{
                verdict: counts[verdict] for verdict in ("on time", "a day late", "later, or never")
            },
        }
    print(markdown(pd.DataFrame.from_dict(rows, orient="index").rename_axis("record")))


if __name__ == "__main__":
    main()
