"""A simulated logger at a fish farm, whose water is cooler and more restless than the sea's."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import lfilter

from oceancast.sites import find_place

PENS = (-41.0, -149.67)
LOGGED_DAYS, SECOND_DEPLOYMENT_DAYS = 420, 150
OVERLAP_HOURS, HOURS_ON_DECK = 60, 7


def write_loggers(physics: xr.Dataset, folder: Path) -> None:
    """Write two overlapping deployments as HOBOware exports them, each with hours on deck."""
    folder.mkdir(parents=True, exist_ok=True)
    water = _hourly_water(physics)
    change = len(water) - 24 * SECOND_DEPLOYMENT_DAYS
    first, second = water[: change + OVERLAP_HOURS].copy(), water[change:].copy()
    first.iloc[:HOURS_ON_DECK] = first.iloc[-HOURS_ON_DECK:] = second.iloc[:HOURS_ON_DECK] = 23.0
    for serial, readings in enumerate((first, second), 1):
        table = pd.DataFrame(
            {
                "#": np.arange(len(readings)) + 1,
                "Date Time, GMT+00:00": readings.index,
                f"Temp, °C (LGR S/N: {serial})": readings.to_numpy().round(3),
            }
        )
        text = "Plot Title: SIMULATED\n" + table.to_csv(index=False)
        (folder / f"pens_{serial}.csv").write_text(text, encoding="utf-8")


def _hourly_water(physics: xr.Dataset) -> pd.Series:
    sea = physics["thetao"][-LOGGED_DAYS:]
    cell = sea.isel(find_place(sea, PENS).place).to_series()
    gusts = np.random.default_rng(0).standard_normal(len(cell))
    daily = cell - 0.3 * (cell - 12) + lfilter([0.25], [1, -0.8], gusts)
    hours = pd.date_range(cell.index[0], periods=24 * len(cell), freq="h")
    noons = np.arange(len(cell)) * 24 + 12
    tide = 0.15 * np.sin(2 * np.pi * np.arange(len(hours)) / 12.42)
    return pd.Series(np.interp(np.arange(len(hours)), noons, daily) + tide, hours)
