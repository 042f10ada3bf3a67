"""What the weather gains: `python -m benchmarks.weather SEA RUNS.nc`, or `... cycle`.

SEA is glorys, oisst or tao, and RUNS.nc holds ensemble runs of its weather. Only forecasts from a
day that was observed are scored. `cycle` times a daily cycle with weather and without.
"""

import sys
import tempfile
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import alerts
from benchmarks.papers.command import markdown
from benchmarks.rig import cycle, data, seas, servers
from oceancast.demo.sea import Sea
from oceancast.demo.weather import simulate_runs
from oceancast.heatwaves import fit_climatology
from oceancast.models.data.inputs import Inputs
from oceancast.models.fitting import train
from oceancast.models.forecaster import Forecaster
from oceancast.models.hindcasting import hindcast, predictions
from oceancast.models.prediction import Prediction
from oceancast.readers import read_inputs
from oceancast.readers.weather import read_weather
from oceancast.verification.scores import paired_difference
from oceancast.weather import Weather

SEAS = {
    "glorys": ("nw_atlantic_glorys", "thetao", "nw_atlantic_era5"),
    "oisst": ("nw_atlantic_oisst", "sst", "nw_atlantic_era5"),
    "tao": ("tao_sst", "sst", "tao_weather"),
}
UNTIL, BASELINE, LEADS = "2013", (1993, 2013), [1, 3, 7, 14, 30]
BLOCK_DAYS = 60


@dataclass
class Case(alerts.Case):
    weather: Weather | None = None

    @cached_property
    def predictions(self) -> list[Prediction]:
        return list(predictions(self.model, Inputs(self.record, weather=self.weather)))

    @cached_property
    def errors(self) -> tuple[np.ndarray, np.ndarray]:
        """Squared errors over (start, lead, site), and whether the band held, NaN if unscored."""
        made = hindcast(self.model, Inputs(self.record, weather=self.weather)).forecasts
        truth = self.truth(made["lead"].to_numpy())
        value, low, high = (made[name].to_numpy() for name in ("value", "p10", "p90"))
        inside = np.where(np.isnan(truth), np.nan, (low <= truth) & (truth <= high))
        return (value - truth) ** 2, inside

    @property
    def rmse(self) -> np.ndarray:
        return np.sqrt(np.nanmean(self.errors[0], axis=(0, 2)))

    def truth(self, leads: np.ndarray) -> np.ndarray:
        sst = self.record["thetao"]
        later = [sst.shift(time=-int(n)).where(sst.notnull()).sel(time=self.starts) for n in leads]
        return np.stack(later, axis=1)


def skill(sea: str, runs: Path) -> None:
    table, name, past = SEAS[sea]
    record = read_inputs([data(f"physics/{table}.csv")]).rename({name: "thetao"})
    record = record.resample(time="D").asfreq()
    weather = read_weather([data(f"weather/{past}.csv")], [runs])
    normals = fit_climatology(record["thetao"], BASELINE)

    def trained(given: Weather | None) -> Forecaster:
        return train(Inputs(record.sel(time=slice(UNTIL)), weather=given), "thetao")

    model, issued = trained(weather), weather.runs["init_time"]
    is_kept = (issued.dt.year <= int(UNTIL)) | (issued.dt.day_of_week == 0)
    cases = {
        "trained without weather": Case(record, trained(None), normals),
        "the day's run": Case(record, model, normals, weather),
        "one run a week": Case(
            record, model, normals, replace(weather, runs=weather.runs.isel(init_time=is_kept))
        ),
        "past weather only": Case(record, model, normals, Weather(weather.past)),
        "weather absent": Case(record, model, normals),
    }
    at, rows = np.subtract(LEADS, 1), {}
    for label, case in cases.items():
        rows[label] = case.rmse[at]
        rows[f"{label}: coverage"] = np.nanmean(case.errors[1], axis=(0, 2))[at]
    plain, forced = cases["trained without weather"], cases["the day's run"]
    reach = np.interp(plain.rmse[at], np.maximum.accumulate(forced.rmse), model.climatology.leads)
    rows["days gained at the same error"] = reach - LEADS
    print(markdown(pd.DataFrame(rows, LEADS).T.rename_axis(weather.runs.attrs["title"]), 4))
    networks(forced)
    warnings = {}
    for label, case in (("without", plain), ("with", forced)):
        warnings |= alerts.counted(
            label, alerts.replayed(case, np.arange(model.sea.size)), case.years
        )
    print(markdown(pd.DataFrame(warnings).T.rename_axis("alerts, without and with weather"), 1))
    alerts.brier(forced)


def networks(case: Case) -> None:
    """Compare each network alone with the linear member, at the leads where weather tells most."""
    inputs, leads = Inputs(case.record, weather=case.weather), [1, 2, 3]
    losses, rows = {}, {}
    for name in ("linear", "gru-ekan", "kd4sp"):
        made = hindcast(case.model, inputs, leads, model=name).forecasts["value"].to_numpy()
        losses[name] = (made - case.truth(np.array(leads))) ** 2
        rows[name] = np.sqrt(np.nanmean(losses[name], axis=(0, 2)))
        if name != "linear":
            gap = paired_difference(losses[name], losses["linear"], BLOCK_DAYS, axis=2, root=True)
            rows[f"{name} less linear, 2.5%"], rows[f"{name} less linear, 97.5%"] = (
                gap.low,
                gap.high,
            )
    print(markdown(pd.DataFrame(rows, leads).T.rename_axis("alone"), 4))


def cycle_cost() -> None:
    """A day's cycle on 2,300 cells. The weather has 31 members, as GEFS's has."""
    sea = Sea((0, 0, 4, 4), date(2019, 1, 1), date(2024, 12, 31), seed=13)
    physics, past = sea.physics()[["thetao", "so"]], sea.weather()
    runs = simulate_runs(past, past.indexes["time"][-364::7].union(past.indexes["time"][-3:]))
    runs = runs.isel(member=np.arange(31) % runs.sizes["member"]).assign_coords(member=range(31))
    table = '[weather]\nsource = "files"\npaths = ["past*.nc"]\nforecasts = ["runs*.nc"]\n'
    site = '[[sites]]\nname = "Bay"\nlat = 2\nlon = 2\n'
    with tempfile.TemporaryDirectory() as scratch, servers.prefect(Path(scratch)) as url:
        for label, tables in (("without weather", site), ("with weather", site + table)):
            (folder := Path(scratch, label)).mkdir()
            config = seas.write_config(folder, "store", tables=tables)
            config.write_text(config.read_text().replace("sea.nc", "sea*.nc"))
            costs = []
            for days in (slice(None, "2024-12-28"), slice("2024-12-29", "2024-12-29")):
                last = pd.Timestamp(days.stop)
                physics.sel(time=days).to_netcdf(folder / f"sea-{days.stop}.nc")
                past.sel(time=days).to_netcdf(folder / f"past-{days.stop}.nc")
                new = slice(days.start and last + pd.Timedelta(days=1), last + pd.Timedelta(days=1))
                runs.sel(init_time=new).to_netcdf(folder / f"runs-{days.stop}.nc")
                costs.append(cycle(config, days.stop, {"PREFECT_API_URL": url}).cpu_seconds)
            print(f"{label}: first run {costs[0]:.1f} CPU s, daily cycle {costs[1]:.1f} CPU s")


if __name__ == "__main__":
    if sys.argv[1] == "cycle":
        cycle_cost()
    else:
        skill(sys.argv[1], Path(sys.argv[2]))
