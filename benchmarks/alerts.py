"""How good heatwave chances are, and how each kind of alert would have fared on real records.

`--quick` trains the networks briefly, and `--no-chances` leaves out the Brier scores.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.papers.command import markdown
from benchmarks.rig import data
from oceancast.alerts.headlines import headline
from oceancast.alerts.patches import areas_of
from oceancast.alerts.rules.chlorophyll import FEWEST_YEARS, monthly_observations
from oceancast.alerts.rules.heatwave import grade_paths
from oceancast.alerts.rules.replay import (
    Log,
    PastForecast,
    area_subjects,
    leads_needed,
    replay,
    replay_observed,
    site_subjects,
    track_record,
)
from oceancast.alerts.rules.summary import graded
from oceancast.alerts.rules.water import Baseline, Observations, SiteGroup, Water, calendar_of
from oceancast.config.alerting import Heatwaves, Site
from oceancast.heatwaves import coral, fit_climatology
from oceancast.heatwaves.rules import grade_days
from oceancast.models.data.inputs import Inputs
from oceancast.models.data.layout import Layout
from oceancast.models.fitting import train
from oceancast.models.forecaster import Forecaster
from oceancast.models.hindcasting import predictions
from oceancast.models.prediction import Prediction
from oceancast.models.training.rounds import FULL, QUICK, Effort
from oceancast.readers import read_inputs
from oceancast.sites import locate
from oceancast.steps import day_numbers
from oceancast.verification import scores

LEADS = np.array([3, 7, 14])


@dataclass
class Case:
    record: xr.Dataset
    model: Forecaster
    normals: xr.Dataset

    @classmethod
    def of(
        cls, record: xr.Dataset, until: int, baseline: tuple[int, int], effort: Effort
    ) -> "Case":
        model = train(Inputs(record.sel(time=slice(str(until)))), "thetao", effort=effort)
        return cls(record, model, fit_climatology(record.thetao, baseline))

    def at(self, mask: xr.DataArray) -> Observations:
        days, inside = self.record.indexes["time"], mask.to_numpy()
        normal, threshold = (
            self.normals[name].to_numpy()[:, inside][day_numbers(calendar_of(days))].T.astype("f4")
            for name in ("seas", "thresh")
        )
        values = self.record.thetao.to_numpy()[:, inside].T
        mmm = coral.maximum_monthly_mean(values, days, coral.mmm_years(days[0], days[-1]))
        return Observations(days, values, Baseline(normal, threshold, mmm))

    @cached_property
    def predictions(self) -> list[Prediction]:
        return list(predictions(self.model, Inputs(self.record)))

    @property
    def years(self) -> float:
        return len(self.starts) / 365.25

    def ensembles(self, mask: xr.DataArray) -> Iterator[xr.DataArray]:
        for prediction in self.predictions:
            yield from prediction.ensembles(where=mask)

    @property
    def starts(self) -> pd.DatetimeIndex:
        return self.record.sel(time=slice(self.model.trained_until, None)).indexes["time"]


def mask_of(layout: Layout, cells: np.ndarray) -> xr.DataArray:
    return layout.sea.copy(data=np.isin(layout.numbers, cells))


def brier(case: Case) -> None:
    """At every third day and 100 cells. The damped ensemble is an AR(1) fitted to each cell."""
    layout = Layout(case.model.sea)
    mask, starts = mask_of(layout, layout.sample(100)), case.starts[:-45:3]
    past = case.at(mask)
    days = len(past.days)
    happened = grade_days(
        past.values, past.baseline.normal[:, :days], past.baseline.threshold[:, :days]
    ).in_event
    at = past.days.get_indexer(starts)
    anomaly = (past.values - past.baseline.normal[:, :days]).T
    memory = (anomaly[1 : at[0]] * anomaly[: at[0] - 1]).sum(0) / (anomaly[: at[0] - 1] ** 2).sum(0)
    shock = (anomaly[1 : at[0]] - memory * anomaly[: at[0] - 1]).std(0)
    noise = shock * np.random.default_rng(0).standard_normal((100, 45, len(shock)))
    for lead in range(1, 45):
        noise[:, lead] += memory * noise[:, lead - 1]

    made: dict[str, list[np.ndarray]] = {"ours": [], "damped ensemble": [], "recent frequency": []}
    for index, paths in zip(at, islice(case.ensembles(mask), 0, None, 3), strict=False):
        damped = (
            past.baseline.normal[:, index + 1 : index + 46].T
            + memory ** np.arange(1, 46)[:, None] * anomaly[index]
        )
        for name, members in (("ours", paths.to_numpy()), ("damped ensemble", damped + noise)):
            days_ahead = grade_paths(past, members.transpose(0, 2, 1), index + 1)
            made[name].append(days_ahead.in_event[..., LEADS - 1].mean(0))
        made["recent frequency"].append(happened[:, index - 369 : index - 4].mean(1, keepdims=True))
    truth = happened[:, at[:, None] + LEADS].swapaxes(0, 1)
    usual = scores.brier(happened[:, : at[0]].mean(1, keepdims=True), truth, (0, 1))
    skill = {name: 1 - scores.brier(np.array(x), truth, (0, 1)) / usual for name, x in made.items()}
    print(
        markdown(
            pd.DataFrame(skill, LEADS).T.rename_axis("Brier skill over climatological frequency")
        )
    )
    chance = np.array(made["ours"]).ravel()
    tenths = pd.DataFrame({"said": chance, "happened": truth.ravel()}).groupby(
        (10 * chance).astype(int).clip(max=9)
    )
    print(markdown(tenths.mean().T.rename_axis("tenth"), 2))


def replayed(case: Case, cells: np.ndarray, *, area: bool = False, **rules: Any) -> list[Log]:
    layout, settings = Layout(case.model.sea), Heatwaves()
    past = case.at(mask_of(layout, cells))
    sites = [Site(**{"name": f"cell {cell}"} | rules) for cell in cells]
    subjects = site_subjects(SiteGroup(sites, [Water("")] * len(sites), past))
    if area:
        areas = areas_of(layout)[cells]
        subjects.append(area_subjects(past, np.arange(len(cells)), areas / areas.sum(), settings))
    forecasts = (
        PastForecast(issued, paths.transpose(0, 2, 1), expected[:, cells].T)
        for prediction in case.predictions
        for issued, paths, expected in zip(
            prediction.issued.date,
            prediction.trajectories(100, cells, leads_needed(settings)),
            prediction.quantiles(prediction.climatology.leads)["value"],
            strict=True,
        )
    )
    return replay(subjects, forecasts, settings)


def counted(where: str, logs: list[Log], years: float) -> dict[str, dict[str, float]]:
    """Give a row to each rule. Messages are a year at one site."""
    rows = {}
    for rule in dict.fromkeys(log.rule for log in logs):
        own = [log for log in logs if log.rule == rule]
        kinds, record = Counter(c.kind for log in own for c in log.changes), track_record(own)
        rows[f"{rule}: {where}"] = {
            "hits": record.hits,
            "false alarms": record.watches - record.hits,
            "warnings with no watch": kinds["warning"] - record.hits,
            "days of warning": record.days_of_warning / record.hits if record.hits else np.nan,
            "lasted, %": 100 * record.lasting / record.warnings if record.warnings else np.nan,
            "changes a year": (kinds.total() - kinds["outlook"]) / years / len(own),
            "outlooks a year": kinds["outlook"] / years / len(own),
        }
    return rows


def chlorophyll(field: xr.DataArray) -> tuple[list[Log], float]:
    layout = Layout.of(field)
    values = layout.gather(field)[:, layout.sample(100)].T
    past = monthly_observations(field.indexes["time"], values, "")
    sites = [Site(name=str(n), chlorophyll=True) for n in range(len(values))]
    ((_, _, outlooks),) = graded(SiteGroup(sites, [Water("")] * len(sites), past))
    return list(map(replay_observed, outlooks)), len(past.days) / 12 - FEWEST_YEARS


def florida_keys() -> xr.Dataset:
    table = pd.read_csv(data("coral/florida_keys.txt"), sep=r"\s+", skiprows=21)
    days = pd.to_datetime({"year": table.YYYY, "month": table.MM, "day": table.DD}).to_numpy(
        "M8[ns]"
    )
    values = table[["SST@90th_HS"]].to_numpy("f4")
    record = xr.Dataset({"thetao": (("time", "site"), values)}, {"time": days, "site": ["Keys"]})
    return record.resample(time="D").asfreq()


def main(effort: Effort, *, with_chances: bool) -> None:
    def read(name: str, ours: str = "thetao", theirs: str = "sst") -> xr.Dataset:
        return read_inputs([data(name)], {ours: theirs})

    tasmania = Case.of(read("physics/tasmania_oisst.nc"), 2011, (1982, 2010), effort)
    if with_chances:
        brier(tasmania)
    sea, limits = tasmania.model.sea, {"limit_degc": [18, 20]}
    maria = locate([Site(name="Maria Island", lat=-42.6, lon=148.2)], sea)[0].cell
    logs = replayed(tasmania, np.array([maria]), name="Maria Island", **limits)
    lines = [(c.alert.told, headline(c, "", log.limits)) for log in logs for c in log.changes]
    print(
        *(f"{d}  {text}" for d, text in sorted(lines) if "2015-12" < str(d) < "2016-06"), sep="\n"
    )
    rows = counted("Maria Island", logs, tasmania.years)
    logs = replayed(tasmania, Layout(sea).sample(20), area=True, **limits)
    rows |= counted("20 Tasman cells", logs, tasmania.years)
    for where, record, until, rules in (
        (
            "NW Atlantic",
            read("physics/nw_atlantic_glorys.csv", theirs="thetao"),
            2008,
            {"cold_limit_degc": 0},
        ),
        ("Western Australia", read("heatwaves/sst_WA.csv"), 2009, {"coral": True}),
        ("Florida Keys", florida_keys(), 2012, {"coral": True}),
    ):
        case = Case.of(record, until, (1982, until), effort)
        rows |= counted(where, replayed(case, np.arange(case.model.sea.size), **rules), case.years)
    gulf = read("colour/gulf_of_mexico.nc", "chlor_a", "chlor_a")["chlor_a"].load()
    rows |= counted("100 Gulf of Mexico cells", *chlorophyll(gulf))
    print(markdown(pd.DataFrame(rows).T.rename_axis("rule"), 1))


if __name__ == "__main__":
    main(QUICK if "--quick" in sys.argv else FULL, with_chances="--no-chances" not in sys.argv)
