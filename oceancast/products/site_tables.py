"""A CSV for each site, and one of every site's outlook for each of its alerts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.headlines import HEATWAVES, level_name
from oceancast.alerts.rules.summary import LIKELY, Outlook, SiteSummary
from oceancast.arrays import Doubles, Floats
from oceancast.fingerprint import fingerprint
from oceancast.products.history.sites import to_parquet
from oceancast.products.labels import credit
from oceancast.sites import Located, indexers
from oceancast.spreadsheet import to_csv, to_csv_parts
from oceancast.steps import Step
from oceancast.storage.published import SITES
from oceancast.storage.runs import Run

OUTLOOK = "heatwave-outlook.csv"
DIGITS = 5  # significant ones
MAPS_ONLY = ("skill", "hotspot", "dhw", "bleaching", "mmm")  # a coral site has its own heat stress
LIMIT_COLUMNS = {"limit": "limit", "cold": "cold_limit"}


def write_site_tables(
    run: Run, product: xr.Dataset, sites: list[Located], summaries: list[SiteSummary], files: Path
) -> list[str]:
    """Return each site's file, relative to the run's folder."""
    names = _file_names([located.site.name for located in sites])
    daily = summaries if run.chain.step is Step.DAY else []
    if sites:
        (files / "sites").mkdir()
        table = _forecasts(run, product, sites, {summary.site.name: summary for summary in daily})
        table = _rounded(table)
        (files / SITES).write_bytes(to_parquet(table, run.chain))
        tables = to_csv_parts(table, product.sizes["time"])
        for name, content in zip(names, tables, strict=True):
            (files / name).write_bytes(content)
    if daily:
        rows = [row for site in daily for own in site.outlooks for row in _outlook_rows(site, own)]
        table = pd.DataFrame(rows)
        table.insert(4, "within_days", run.region.heatwaves.watch_days)
        table.insert(12, "credit", credit(run.region, run.chain))
        (files / OUTLOOK).write_bytes(to_csv(_rounded(table)))
    return names


def _file_names(sites: list[str]) -> list[str]:
    """Names that would clash, or that have no Latin letters, get a digest too."""
    slugs = [re.sub(r"[^a-z0-9]+", "-", site.lower()).strip("-")[:60] for site in sites]
    counts = Counter(slugs)
    return [
        f"sites/{slug if slug and counts[slug] == 1 else slug + fingerprint(site)[:6]}.csv"
        for site, slug in zip(sites, slugs, strict=True)
    ]


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    def rounded(column: pd.Series) -> Doubles:
        values = column.to_numpy(float)
        scale = 10 ** (DIGITS - 1 - np.floor(np.log10(np.maximum(abs(values), 1e-9))))
        return np.asarray(np.rint(values * scale) / scale)

    floats = (name for name in table if table[name].dtype.kind == "f")
    return table.assign(**{str(name): rounded(table[name]) for name in floats})


def _forecasts(
    run: Run, product: xr.Dataset, sites: list[Located], summaries: dict[str, SiteSummary]
) -> pd.DataFrame:
    """Each site's leads in turn. A site with a series of its own shows that, and not its cell."""
    places = indexers(sites, "row")
    shape = {"row": len(sites), "time": product.sizes["time"]}
    columns = {
        str(name): field.isel(places, missing_dims="ignore").set_dims(shape).to_numpy().copy()
        for name, field in product.data_vars.variables.items()
        if set(field.dims) <= {"time", *places} and not str(name).startswith(MAPS_ONLY)
    }
    more: dict[str, Floats] = defaultdict(lambda: np.full(tuple(shape.values()), np.nan, "f4"))
    issued, waters = np.full(len(sites), run.issued, "M8[D]"), [""] * len(sites)
    distances = np.array([located.distance_km for located in sites], float)
    for row, located in enumerate(sites):
        if summary := summaries.get(located.site.name):
            issued[row], waters[row] = summary.issued, summary.water.description
            distances[row] = summary.water.distance_km
            for name, values in _own_columns(summary, run.chain.published_as):
                (columns if name in columns else more)[name][row] = values
    later = (issued - np.datetime64(run.issued)).astype("m8[D]")[:, None]
    each = {
        "site": np.array([located.site.name for located in sites], object)[:, None],
        "issued": issued[:, None],
        "time": product["time"].to_numpy() + later,
        "lead": product["lead"].to_numpy(),
        **columns,
        "units": np.array(product[run.chain.published_as].attrs["units"], object),
        "distance_km": distances[:, None],
        "credit": np.array(credit(run.region, run.chain), object),
        **({"water": np.array(waters, object)[:, None]} if summaries else {}),
        **more,
    }
    full = tuple(shape.values())
    return pd.DataFrame({name: np.broadcast_to(x, full).ravel() for name, x in each.items()})


def _own_columns(site: SiteSummary, name: str) -> Iterator[tuple[str, Floats | float]]:
    """Yield what a site's summary adds to its cell's columns, or puts in their place."""
    if site.sea:
        normal = site.normal[len(site.observed) :][: len(site.expected)]
        yield from {name: site.expected, f"{name}_p10": site.low, f"{name}_p90": site.high}.items()
        yield f"{name}_anomaly", site.expected - normal
        yield "input_filled", float(np.isnan(site.observed[-1]))
        yield "no_better_than_climatology", _is_unskilled(site)
        yield from ((column, np.nan) for column in site.sea.outlooks[0].series)
    for outlook in site.outlooks:
        yield from outlook.series.items()
        if outlook.chances and outlook.rule == "heatwave":
            yield "heatwave_alert_probability", outlook.chances.daily[0]
        for n, limit in enumerate(outlook.limits):
            yield f"{LIMIT_COLUMNS[outlook.rule]}_{n + 1}_degc", limit
            if outlook.chances:
                yield f"{LIMIT_COLUMNS[outlook.rule]}_{n + 1}_probability", outlook.chances.daily[n]


def _is_unskilled(site: SiteSummary) -> Floats | float:
    """Whether its own forecasts have missed by as much as its normal did in the last year."""
    if site.rmse is None:
        return 0
    anomalies = site.observed - site.normal[: len(site.observed)]
    return (site.rmse**2 >= pd.Series(anomalies**2).mean()).astype(np.float32)


def _outlook_rows(site: SiteSummary, outlook: Outlook) -> Iterator[dict[str, object]]:
    """A heatwave has one row, with its likeliest category. Other rules have one for each level."""
    chances, past, extreme = outlook.chances, outlook.history, site.extreme(outlook.rule)
    is_heatwave, today = outlook.rule in HEATWAVES, outlook.last
    heat = site.outlooks[0].chances
    likely = sum(chance >= LIKELY for chance in heat.within) if heat else 0
    for level in range(1, 2 if is_heatwave else outlook.levels + 1):
        spell = chances and chances.spell(level)
        yield {
            "site": outlook.site,
            "rule": outlook.rule,
            "issued": site.issued,
            "under_way": int(past.active[today] and past.level[today] >= level)
            if today >= 0
            else None,
            "probability": chances and chances.within[level - 1],
            "onset": spell and site.day_ahead(spell.onset),
            "peak": extreme and extreme.day,
            "peak_degc": extreme and extreme.value,
            "category": level_name("coral", level)
            if outlook.rule == "coral"
            else level_name("heatwave", likely),
            "duration_days": spell and spell.days,
            "outlasts_forecast": spell and int(spell.outlasts_forecast),
            "limit_degc": outlook.limits[level - 1] if outlook.limits else np.nan,
            "last_observed": site.days[site.last] if site.last >= 0 else None,
            "temperature_degc": float(site.observed[site.last]),
            "anomaly_degc": site.anomaly(site.last),
            "dhw": past.measure[today]
            if outlook.rule == "coral" and past.measure is not None
            else np.nan,
        }
