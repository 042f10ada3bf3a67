"""The heatwave climatology of a run, worked out once and kept in the store."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.sites import Curves
from oceancast.errors import InputError
from oceancast.fingerprint import fingerprint
from oceancast.heatwaves import fit_climatology
from oceancast.heatwaves.calendar import MIN_YEARS, Years, covered_years, shortfall
from oceancast.heatwaves.climatology import REACH
from oceancast.storage.runs import Run
from oceancast.storage.store import state

USUAL_YEARS = 30


@dataclass(frozen=True)
class Thresholds:
    fields: xr.Dataset  # seas and thresh over (doy, place...)
    years: Years
    note: str | None
    identity: str

    def at(self, mask: xr.DataArray) -> Curves:
        inside = mask.to_numpy()
        mean, threshold = (self.fields[name].to_numpy()[:, inside].T for name in ("seas", "thresh"))
        return Curves(mean, threshold, self.identity)


NO_THRESHOLDS = f"No heatwave is judged or alerted without {MIN_YEARS} whole years of data."


def thresholds(run: Run) -> Thresholds | None:
    """A record that misses the baseline uses its own first years, and the note says so."""
    calendar, baseline = run.calendar, run.region.heatwaves.baseline
    for asked in (baseline, (calendar[0].year, calendar[0].year + USUAL_YEARS)):
        try:
            years = covered_years(asked, calendar[0], calendar[-1])
            break
        except InputError:
            continue
    else:
        return None
    note = (
        shortfall(baseline, years)
        if asked == baseline
        else (
            f"The record misses the baseline {baseline[0]}-{baseline[1]}, so thresholds come from "
            f"{years[0]}-{years[1]}."
        )
    )
    reach, target = pd.Timedelta(days=REACH), run.chain.target
    first, last = pd.Timestamp(years[0], 1, 1) - reach, pd.Timestamp(years[1], 12, 31) + reach
    times = calendar[(first <= calendar) & (calendar <= last)]
    digest = run.archive.digest(run.snapshot, [target], times[-1], start=times[0])
    places = run.archive.contents(run.snapshot).space.sizes
    store, key = state(run.region) / "thresholds", f"{fingerprint(years, digest, dict(places))}.nc"
    try:
        fields = xr.load_dataset(store.read(key) or b"", engine="netcdf4")
    except (OSError, RuntimeError, ValueError):  # it is absent or damaged, and is only a cache
        observed = run.archive.read(run.snapshot, [target], times)[target]
        fields = fit_climatology(observed, years)[["seas", "thresh"]].astype(np.float32)
        store.delete("")  # another is a second's work, if an earlier date is run again
        store.write(key, bytes(fields.to_netcdf(engine="netcdf4")))
    return Thresholds(fields, years, note, fingerprint(run.archive.name, baseline))
