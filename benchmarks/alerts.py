"""How good heatwave chances are, and what the alerts would have said in two famous summers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.papers.command import markdown
from benchmarks.rig import data
from oceancast.alerts.outlooks import mask_of
from oceancast.alerts.rules.heatwave import grade_paths
from oceancast.alerts.rules.replay import replay, track_record
from oceancast.alerts.sites import Curves, Observations, SiteGroup, Water
from oceancast.alerts.wording import headline
from oceancast.config.alerting import Heatwaves, Site
from oceancast.heatwaves import fit_climatology
from oceancast.heatwaves.rules import grade_days
from oceancast.models.data.inputs import Inputs
from oceancast.models.data.layout import Layout
from oceancast.models.fitting import train
from oceancast.models.forecaster import Forecaster
from oceancast.models.hindcasting import predictions
from oceancast.readers import read_inputs
from oceancast.verification import scores

LEADS = np.array([3, 7, 14])


@dataclass
class Case:
    record: xr.Dataset
    model: Forecaster
    normals: xr.Dataset

    @classmethod
    def of(cls, record: xr.Dataset, until: int, baseline: tuple[int, int]) -> "Case":
        model = train(Inputs(record.sel(time=slice(str(until)))), "thetao")
        return cls(record, model, fit_climatology(record.thetao, baseline))

    def at(self, mask: xr.DataArray) -> Observations:
        curves = (
            self.normals[name].to_numpy()[:, mask.to_numpy()].T for name in ("seas", "thresh")
        )
        values = self.record.thetao.to_numpy()[:, mask.to_numpy()].T
        return Observations(self.record.indexes["time"], values, Curves(*curves))

    def ensembles(self, mask: xr.DataArray) -> Iterator[xr.DataArray]:
        for prediction in predictions(self.model, Inputs(self.record)):
            yield from prediction.ensembles(where=mask)

    @property
    def starts(self) -> pd.DatetimeIndex:
        return self.record.sel(time=slice(self.model.trained_until, None)).indexes["time"]


def brier(case: Case) -> None:
    """At every third day and 100 cells. The damped ensemble is an AR(1) fitted to each cell."""
    layout = Layout(case.model.sea)
    mask, starts = mask_of(layout, layout.sample(100)), case.starts[:-45:3]
    past = case.at(mask)
    days = len(past.days)
    happened = grade_days(past.values, past.normal[:, :days], past.threshold[:, :days]).in_event
    at = past.days.get_indexer(starts)
    anomaly = (past.values - past.normal[:, :days]).T
    memory = (anomaly[1 : at[0]] * anomaly[: at[0] - 1]).sum(0) / (anomaly[: at[0] - 1] ** 2).sum(0)
    shock = (anomaly[1 : at[0]] - memory * anomaly[: at[0] - 1]).std(0)
    noise = shock * np.random.default_rng(0).standard_normal((100, 45, len(shock)))
    for lead in range(1, 45):
        noise[:, lead] += memory * noise[:, lead - 1]

    made: dict[str, list[np.ndarray]] = {"ours": [], "damped ensemble": [], "recent frequency": []}
    for index, paths in zip(at, islice(case.ensembles(mask), 0, None, 3), strict=False):
        damped = (
            past.normal[:, index + 1 : index + 46].T
            + memory ** np.arange(1, 46)[:, None] * anomaly[index]
        )
        for name, members in (("ours", paths.to_numpy()), ("damped ensemble", damped + noise)):
            graded = grade_paths(past, members.transpose(0, 2, 1), index + 1)
            made[name].append(graded.in_event[..., LEADS - 1].mean(0))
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


def alert_log(case: Case, name: str, cells: np.ndarray, first: str, last: str) -> None:
    mask = mask_of(Layout(case.model.sea), cells)
    sites = [Site(name=name if len(cells) == 1 else str(n)) for n in range(len(cells))]
    group = SiteGroup(sites, [Water("") for _ in sites], case.at(mask))
    ensembles = case.ensembles(mask)
    paths = (ensemble.to_numpy().transpose(0, 2, 1) for ensemble in ensembles)
    log = list(replay(group, zip(case.starts.date, paths, strict=True), Heatwaves()))
    for entry in log:
        if first <= str(entry.change.alert.changed) <= last:
            print(f"{entry.change.alert.changed}  {headline(entry.change, '')}")
    record, years = track_record(log), len(case.starts) * len(cells) / 365.25
    warnings = sum(entry.change.kind == "warning" for entry in log)
    print(
        f"{name}, {case.starts[1].year}-{case.starts[-1].year}: {record.hits} hits, "
        f"{record.watches - record.hits} false alarms, "
        f"{warnings - record.hits} warnings with no watch, "
        f"{record.days_of_warning / record.hits:.1f} days of warning, "
        f"{len(log) / years:.1f} messages a year\n",
        flush=True,
    )


if __name__ == "__main__":
    tasmania = Case.of(
        read_inputs([data("physics/tasmania_oisst.nc")], {"thetao": "sst"}), 2011, (1982, 2010)
    )
    brier(tasmania)
    layout = Layout(tasmania.model.sea)
    maria = layout.label(np.arange(layout.size, dtype="f4")).sel(
        lat=-42.6, lon=148.2, method="nearest"
    )
    alert_log(tasmania, "Maria Island", np.array([int(maria)]), "2015-08-01", "2016-06-30")
    alert_log(tasmania, "20 Tasman cells", layout.sample(20), "", "")
    west = Case.of(
        read_inputs([data("heatwaves/sst_WA.csv")], {"thetao": "sst"}), 2009, (1982, 2009)
    )
    alert_log(west, "Western Australia", np.array([0]), "2010-08-01", "2011-06-30")
