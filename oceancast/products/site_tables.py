"""A CSV for each site, and one of every site's heatwave outlook."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.summary import LIKELY, Outlook, SiteSummary
from oceancast.arrays import Floats
from oceancast.config.alerting import CATEGORIES
from oceancast.fingerprint import fingerprint
from oceancast.products.labels import credit
from oceancast.sites import Located
from oceancast.spreadsheet import to_csv, to_csv_parts
from oceancast.storage.runs import Run

OUTLOOK = "heatwave-outlook.csv"


def write_site_tables(
    run: Run, product: xr.Dataset, sites: list[Located], summaries: list[SiteSummary], files: Path
) -> list[str]:
    """Return each site's file, relative to the run's folder."""
    names = _file_names([located.site.name for located in sites])
    if sites:
        (files / "sites").mkdir()
        table = _forecasts(run, product, sites, summaries[: len(sites)])
        tables = to_csv_parts(_rounded(table), product.sizes["time"])
        for name, content in zip(names, tables, strict=True):
            (files / name).write_bytes(content)
    if summaries:
        rows = [_outlook_row(site, outlook) for site in summaries for outlook in site.outlooks]
        table = pd.DataFrame(rows).assign(credit=credit(run.region, run.chain))
        table.insert(4, "within_days", run.region.heatwaves.watch_days)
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
    floats = (name for name in table if table[name].dtype.kind == "f")
    return table.assign(**{str(n): table[n].map("{:.5g}".format).astype(float) for n in floats})


def _forecasts(
    run: Run, product: xr.Dataset, sites: list[Located], summaries: list[SiteSummary]
) -> pd.DataFrame:
    """Each site's leads in turn."""
    places = {dim: ("row", [site.place[dim] for site in sites]) for dim in sites[0].place}
    wanted = [
        str(name)
        for name, field in product.data_vars.items()
        if set(field.dims) <= {"time", *places} and not str(name).startswith("skill")
    ]
    here = product[wanted].isel({dim: xr.Variable(*at) for dim, at in places.items()})
    series = here.reset_coords().to_dataframe(["row", "time"]).reset_index()
    leads = product.sizes["time"]
    return pd.DataFrame(
        {
            "site": np.repeat([located.site.name for located in sites], leads),
            "issued": run.issued,
            **{name: series[name] for name in ("time", "lead", *wanted)},
            "units": product[run.chain.published_as].attrs["units"],
            "distance_km": np.repeat(np.array([s.distance_km for s in sites], float), leads),
            "credit": credit(run.region, run.chain),
            **_alert_chances(summaries, leads),
        }
    )


def _alert_chances(summaries: list[SiteSummary], leads: int) -> dict[str, Floats]:
    """Each day's chance of counting for each of a site's alerts."""
    columns: dict[str, Floats] = defaultdict(lambda: np.full((len(summaries), leads), np.nan))
    for row, site in enumerate(summaries):
        for outlook in site.outlooks:
            if outlook.chances:
                columns[f"{outlook.rule}_alert_probability"][row] = outlook.chances.daily[0]
    return {name: values.ravel() for name, values in columns.items()}


def _outlook_row(site: SiteSummary, outlook: Outlook) -> dict[str, object]:
    chances, is_seen = outlook.chances, site.last >= 0
    spell = chances.spell() if chances and chances.within[0] else None
    likely = sum(chance >= LIKELY for chance in chances.within) if chances else 0
    return {
        "site": outlook.site,
        "rule": outlook.rule,
        "issued": site.issued,
        "under_way": int(outlook.history.active[outlook.last]) if outlook.can_judge else None,
        "probability": chances and chances.within[0],
        "onset": spell and site.day_ahead(spell.onset),
        "peak": site.peak and site.peak.day,
        "peak_degc": site.peak and site.peak.value,
        "category": CATEGORIES[likely - 1] if likely and not outlook.limits else None,
        "duration_days": spell and spell.days,
        "outlasts_forecast": spell and int(spell.outlasts_forecast),
        "last_observed": site.days[site.last] if is_seen else None,
        "temperature_degc": float(site.observed[site.last]),
        "anomaly_degc": site.anomaly(site.last),
    }
