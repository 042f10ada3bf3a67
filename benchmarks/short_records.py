"""Skill beside persistence after a short daily record, on real seas from 2009 on.

python -m benchmarks.short_records

Every 73 days a model learns from the days before, and forecasts from every third day of the next
month. The networks are left out, since they need three years.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.papers.command import markdown
from benchmarks.rig import data
from oceancast.models.data.inputs import Inputs
from oceancast.models.fitting import train
from oceancast.models.hindcasting import hindcast
from oceancast.models.recipes import DAILY
from oceancast.readers import read_inputs
from oceancast.steps import times_of

SEAS = {
    "Tasmania": ("tasmania_oisst.nc", "sst"),
    "NW Atlantic, GLORYS": ("nw_atlantic_glorys.csv", "thetao"),
    "TAO moorings": ("tao_sst.csv", "sst"),
}
LEADS = np.array([1, 3, 7, 14, 30])
RECIPE = replace(DAILY, members=DAILY.members[:4])


def scores(record: xr.Dataset, days: int) -> list[float]:
    """Return the RMSE over persistence's at each lead, and the band's coverage."""
    values, times, parts = record["sst"].to_numpy(), times_of(record), []
    for end in range(int(times.searchsorted("2009-01-01")), len(times) - 60, 73):
        model = train(Inputs(record.isel(time=slice(end - days, end))), "sst", recipe=RECIPE)
        starts = np.arange(end - 1, end + 30, 3)
        inputs = Inputs(record.isel(time=slice(end - days, end + 60)))
        made = hindcast(model, inputs, LEADS.tolist(), starts=times[starts]).forecasts
        truth = values[starts[:, None] + LEADS]
        errors = made["value"].to_numpy() - truth, values[starts, None] - truth
        inside = (made["p10"].to_numpy() <= truth) & (truth <= made["p90"].to_numpy())
        parts.append(np.where(np.isfinite(sum(errors)), [*np.square(errors), inside], np.nan))
    joined = np.moveaxis(np.concatenate(parts, axis=1), 2, 1).reshape(3, len(LEADS), -1)
    ours, persistence, covered = np.nanmean(joined, axis=-1)
    return [*np.sqrt(ours / persistence), covered.mean()]


if __name__ == "__main__":
    rows = {}
    for sea, (file, name) in SEAS.items():
        record = read_inputs([data(f"physics/{file}")], {"sst": name})
        record = record.thin(dict.fromkeys({"lat", "lon"} & set(record.dims), 6))
        record = record.reindex(time=pd.date_range(*times_of(record)[[0, -1]]))
        for days in (120, 250, 400, 800):
            rows[f"{sea}, {days} days"] = scores(record, days)
    table = pd.DataFrame(rows, [*(f"day {lead}" for lead in LEADS), "coverage"]).T
    print(markdown(table.rename_axis("RMSE over persistence's"), 2))
