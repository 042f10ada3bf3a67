"""What the weather gains: `python -m benchmarks.weather SEA RUNS.nc`.

SEA is glorys, oisst or tao, and RUNS.nc holds ensemble runs of its weather. Only forecasts from a
day that was observed are scored.
"""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks import alerts
from benchmarks.papers.command import markdown
from benchmarks.rig import data
from oceancast.heatwaves import fit_climatology
from oceancast.model_store.model import Model
from oceancast.models.data.inputs import Inputs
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
    inputs: Inputs

    @cached_property
    def predictions(self) -> list[Prediction]:
        return list(predictions(self.model, self.inputs))

    @cached_property
    def forecasts(self) -> xr.Dataset:
        return hindcast(self.model, self.inputs).forecasts

    @cached_property
    def errors(self) -> tuple[np.ndarray, np.ndarray]:
        """Squared errors over (start, lead, site), and whether the band held, NaN if unscored."""
        made = self.forecasts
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


def cases_of(sea: str, runs: Path) -> dict[str, Case]:
    table, name, past = SEAS[sea]
    record = read_inputs([data(f"physics/{table}.csv")]).rename({name: "thetao"})
    record = record.resample(time="D").asfreq()
    weather = read_weather([data(f"weather/{past}.csv")], [runs])
    normals = fit_climatology(record["thetao"], BASELINE)

    def trained(given: Weather | None) -> Model:
        return Model.train(Inputs(record.sel(time=slice(UNTIL)), weather=given), "thetao")

    def case(model: Model, given: Weather | None) -> Case:
        return Case(record, model.forecaster, normals, model.inputs(record, weather=given))

    model, issued = trained(weather), weather.runs["init_time"]
    weekly = weather.runs.isel(init_time=issued.dt.day_of_week == 0)
    return {
        "trained without weather": case(trained(None), None),
        "the day's run": case(model, weather),
        "one run a week": case(model, replace(weather, runs=weekly)),
        "past weather only": case(model, Weather(weather.past)),
        "weather absent": case(model, None),
    }


def report(cases: dict[str, Case]) -> None:
    at, rows = np.subtract(LEADS, 1), {}
    for label, case in cases.items():
        rows[label] = case.rmse[at]
        rows[f"{label}: coverage"] = np.nanmean(case.errors[1], axis=(0, 2))[at]
    plain, forced = cases["trained without weather"], cases["the day's run"]
    model, title = forced.model, forced.inputs.weather.runs.attrs["title"]
    reach = np.interp(plain.rmse[at], np.maximum.accumulate(forced.rmse), model.climatology.leads)
    rows["days gained at the same error"] = reach - LEADS
    print(markdown(pd.DataFrame(rows, LEADS).T.rename_axis(title), 4))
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
    inputs, leads = case.inputs, [1, 2, 3]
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


if __name__ == "__main__":
    report(cases_of(sys.argv[1], Path(sys.argv[2])))
