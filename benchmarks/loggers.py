"""How well the site model forecasts real loggers, and what a logger does for a site's alerts.

python -m benchmarks.loggers [SECTION...] [--runs SIMULATED_RUNS.nc]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.rig import data
from oceancast.alerts.rules import replay
from oceancast.alerts.rules.water import Baseline, Observations, SiteGroup, Water
from oceancast.arrays import Floats, Indices
from oceancast.config.alerting import Heatwaves, Site
from oceancast.forecasting.loggers import Loggers, read_loggers
from oceancast.heatwaves import fit_climatology
from oceancast.models.site.baseline import carry_baseline
from oceancast.models.site.model import SiteModel
from oceancast.models.site.record import SiteRecord
from oceancast.readers import read_inputs
from oceancast.readers.readings import daily_statistics, read_readings
from oceancast.readers.runs import read_runs
from oceancast.steps import day_numbers
from oceancast.verification import scores
from oceancast.weather import Weather

LEADS = np.array([1, 3, 7, 14])
SPLIT = pd.Timestamp("2005-12-31")

Rows = Iterator[tuple[str, list[float]]]


def south_africa() -> tuple[SiteRecord, int]:
    """Return the record, and the position of the last day that designs were chosen on."""
    sea = read_inputs([data("loggers/south_africa_oisst.csv")])["sst"]
    both = Loggers(read_loggers(data("loggers/south_africa_loggers.csv")), sea)
    split = int(both.days.searchsorted(SPLIT))
    return SiteRecord(both.days, both.loggers.data, both.sea.data, None, split + 1), split


def skill(name: str, band: Floats, truth: Floats) -> Rows:
    """Average over sites the scores of forecasts over (expected/low/high, start, lead, site)."""
    yield name, list(np.nanmean(scores.rmse(band[0], truth, axis=0), axis=1))
    if len(band) > 1:
        yield (
            "  its coverage",
            list(np.nanmean(scores.coverage(band[1], band[2], truth, 0), axis=1)),
        )


def outcomes(record: SiteRecord, starts: Indices) -> Floats:
    return np.where(
        np.isfinite(record.logger[starts, None]), record.outcomes(starts, LEADS), np.nan
    )


def without(values: Floats, days: slice, sites: slice = slice(None)) -> Floats:
    values = values.copy()
    values[days, sites] = np.nan
    return values


def outages() -> Rows:
    """The regression is not learned again after the split, at which a feed may stop for good."""
    record, split = south_africa()
    starts, later = np.arange(split, len(record.days)), np.s_[split + 1 :]
    one_year = without(record.logger, np.s_[: split - 364])
    for name, case in {
        "regression frozen": record,
        "the same, with one year of logging": replace(record, logger=one_year),
        "sea down": replace(record, sea=without(record.sea, later)),
        "loggers dead": replace(record, logger=without(record.logger, later)),
    }.items():
        band = SiteModel(case).learn(split + 1).forecast(starts, LEADS)
        yield from skill(name, np.array(band), outcomes(record, starts))


def young() -> Rows:
    """Every 73 days, loggers begin anew. They forecast for ten days once they are of an age."""
    record, split = south_africa()
    for age in (30, 90, 365):
        made: dict[str, list[Floats]] = {"persistence": [], "satellite + offset": [], "model": []}
        truths = []
        for last in range(split, len(record.days) - 400, 73):
            starts, known = np.arange(last, last + 10), np.s_[last - age + 1 : last + 1]
            logger = without(record.logger, np.s_[: known.start])
            logger[:, np.isfinite(logger[known]).mean(axis=0) < 0.8] = np.nan
            used = np.s_[last - 1500 : last + 30]
            case = SiteRecord(record.days[used], logger[used], record.sea[used], None, 1501)
            offset = pd.DataFrame(logger[known] - record.sea[known]).mean().to_numpy()
            made["persistence"].append(logger[None, starts, None])
            made["satellite + offset"].append(record.sea[None, starts, None] + offset)
            made["model"].append(np.array(SiteModel(case).hindcast(starts - used.start, LEADS)))
            truths.append(outcomes(replace(record, logger=logger), starts))
        for name, bands in made.items():
            yield from skill(f"{age} days: {name}", np.hstack(bands), np.vstack(truths))


def depths() -> Rows:
    """Nova Scotia's strings, from each sensor's 30th day. The sea is a cell 250 km or more away."""
    days = daily_statistics(read_readings([data("loggers/nova_scotia_strings.csv")]))
    table = days.pivot(index="time", columns=["depth", "site"], values="mean")
    sea = read_inputs([data("heatwaves/sst_NW_Atl.csv")])["sst"].squeeze(drop=True).to_series()
    sea = sea["2005":"2020"]
    logger, first = table.reindex(sea.index).to_numpy(), int(sea.index.searchsorted(table.index[0]))
    beside = np.tile(sea.to_numpy()[:, None], logger.shape[1])
    record = SiteRecord(pd.DatetimeIndex(sea.index), logger, beside, None, first)
    starts, model = np.arange(first, len(sea)), SiteModel(record)
    weeks = np.array_split(starts, len(starts) // 14)
    band = np.hstack([np.array(model.hindcast(week, LEADS)) for week in weeks])
    is_old = np.isfinite(logger).cumsum(axis=0)[starts, None] >= 30
    truth = np.where(is_old, outcomes(record, starts), np.nan)
    for depth in table.columns.unique("depth").sort_values():
        at = table.columns.get_level_values("depth") == depth
        yield from skill(
            f"{depth:g} m: persistence", logger[None, starts, None][..., at], truth[..., at]
        )
        yield from skill(f"{depth:g} m: model", band[..., at], truth[..., at])


def weather(runs: Path | None) -> Rows:
    """GLORYS stands in for a logger, beside OISST, in six NW Atlantic regions after 2013."""
    sea = read_inputs([data("physics/nw_atlantic_oisst.csv")])["sst"]
    logged = read_inputs([data("physics/nw_atlantic_glorys.csv")])["thetao"]
    past = read_inputs([data("weather/nw_atlantic_era5.csv")])
    cases = {"no weather": None, "past weather": Weather(past)}
    if runs:
        cases["SIMULATED forecasts"] = Weather(past, read_runs([runs]))
    for name, given in cases.items():
        loggers = Loggers(logged[-3652:], sea[-3652:], given)
        table = loggers.skill(loggers.hindcast(pd.Timestamp("2013-12-31"), LEADS.tolist()))
        assert table is not None
        yield name, list(table.iloc[0])
        yield "  its coverage", list(table.iloc[-1])


def baselines() -> Rows:
    """Carry the baseline over from a few years after the split, and compare with the site's own.

    The columns are the RMSE of the threshold when it is the satellite's, when that has the mean
    offset added, and when carried; and the share of the site's other days that pass the last.
    """
    record, split = south_africa()
    days, doy = record.days, day_numbers(record.days)
    sea, own = (
        fit_climatology(xr.DataArray(values, [("time", days), ("site", range(8))]), (1990, 2005))
        for values in (record.sea, record.logger)
    )
    for length in (90, 365, 730):
        found = []
        for site, first in np.ndindex(8, (len(days) - split - length) // 180):
            span = np.s_[split + 180 * first : split + 180 * first + length]
            logger = np.full(len(days), np.nan)
            logger[span] = record.logger[span, site]
            if np.isfinite(logger).sum() < 0.8 * length:
                continue
            mean, raw = (sea[name].isel(site=site).to_numpy() for name in ("seas", "thresh"))
            carried = carry_baseline(days, logger, record.sea[:, site], mean, raw)[1]
            used = doy[span.stop :][:30] if length < 365 else np.unique(doy)
            offset, true = np.nanmean(logger - record.sea[:, site]), own["thresh"].isel(site=site)
            squares = [scores.mse(x[used], true[used]) for x in (raw, raw + offset, carried)]
            others = np.isin(doy, used) & np.isfinite(record.logger[:, site]) & (days <= SPLIT)
            found.append([*squares, np.mean((record.logger[:, site] > carried[doy])[others])])
        means = np.mean(found, axis=0)
        yield f"{length} days", [*np.sqrt(means[:3]), means[3]]


def limit_alerts() -> Rows:
    """Replay a limit at each logger's earlier 95th percentile, on the logger and on the satellite.

    The columns are the share of spells over the limit (ten days apart) that had an alert by the day
    before; the share with a warning on their first day; the share of days under alert on which the
    water reached the limit within ten days; and messages a year. The site model forecasts both.
    """
    record, split = south_africa()
    limits, rules = np.nanquantile(record.logger[:split], 0.95, axis=0), Heatwaves()
    offsets = np.nanmean((record.logger - record.sea)[:split], axis=0)
    starts, sites = np.arange(split, len(record.days)), range(len(limits))
    is_seen = np.isfinite(record.logger[starts])
    is_over = pd.DataFrame(record.logger[starts] >= limits)
    onsets = (is_over & (is_over.shift().rolling(10, min_periods=1).sum() == 0)).to_numpy()
    is_near = (is_over[::-1].rolling(11, min_periods=1).sum()[::-1] > 0).to_numpy()
    waters = {"satellite": record.sea, "satellite + offset": record.sea + offsets}
    for name, water in (waters | {"logger": record.logger}).items():
        past = Observations(record.days, water.T, Baseline.unknown(len(limits), record.days))
        named = [Site(name=str(n), limit_degc=(float(limits[n]),)) for n in sites]
        subjects = replay.site_subjects(SiteGroup(named, [Water("")] * len(named), past))
        forecasts = (
            replay.PastForecast(day, paths, paths.mean(axis=0))
            for learned, spell in SiteModel(replace(record, logger=water)).relearning(starts)
            for day, paths in zip(record.days[spell].date, learned.trajectories(spell), strict=True)
        )
        logs = [log for log in replay.replay(subjects[1:], forecasts, rules) if log.rule == "limit"]
        stages = (
            pd.DataFrame(
                [
                    {pd.Timestamp(c.alert.changed): c.alert.stage for c in log.changes}
                    for log in logs
                ]
            )
            .T.reindex(record.days[starts])
            .ffill()
        )
        is_alert = stages.isin(["watch", "warning"])
        told = sum(change.kind != "outlook" for log in logs for change in log.changes)
        yield (
            f"{name} ({onsets.sum()} spells)",
            [
                is_alert.shift(fill_value=False).to_numpy()[onsets].mean(),
                (stages == "warning").to_numpy()[onsets].mean(),
                is_near[is_alert.to_numpy() & is_seen].mean(),
                told / (is_seen.sum() / 365.25),
            ],
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*")
    parser.add_argument("--runs", type=Path)
    arguments = parser.parse_args()
    sections = {f.__name__: f() for f in (outages, young, depths, baselines, limit_alerts)}
    sections["weather"] = weather(arguments.runs)
    for name in arguments.sections or sections:
        print(f"\n{name}")
        for label, values in sections[name]:
            print(f"| {label} |", " | ".join(f"{value:.3f}" for value in values), "|", flush=True)


if __name__ == "__main__":
    main()
