"""A CSV for each site, and one of every site's heatwave outlook."""

import re
from datetime import timedelta
from pathlib import Path

import pandas as pd
import xarray as xr

from oceancast.alerts.outlook import Outlook
from oceancast.config.alerting import CATEGORIES
from oceancast.fingerprint import fingerprint
from oceancast.spreadsheet import to_csv
from oceancast.steps import times_of
from oceancast.tasks.publishing.labels import credit
from oceancast.tasks.runs import Run
from oceancast.tasks.sites import Located

OUTLOOK = "heatwave-outlook.csv"


def write_site_tables(
    run: Run, product: xr.Dataset, sites: list[Located], outlooks: list[Outlook], files: Path
) -> list[str]:
    """Return each site's file, relative to the run's folder."""
    names = _file_names([located.site.name for located in sites])
    for name, located in zip(names, sites, strict=True):
        _write(_forecast_table(run, product, located), files / name)
    if outlooks:
        _write(pd.DataFrame([_outlook_row(run, outlook) for outlook in outlooks]), files / OUTLOOK)
    return names


def _file_names(sites: list[str]) -> list[str]:
    """Names that would clash, or that have no Latin letters, get a digest too."""
    slugs = [re.sub(r"[^a-z0-9]+", "-", site.lower()).strip("-")[:60] for site in sites]
    return [
        f"sites/{slug if slug and slugs.count(slug) == 1 else slug + fingerprint(site)[:6]}.csv"
        for site, slug in zip(sites, slugs, strict=True)
    ]


def _write(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    rounded = table.map(lambda cell: float(f"{cell:.5g}") if isinstance(cell, float) else cell)
    path.write_bytes(to_csv(rounded))


def _forecast_table(run: Run, product: xr.Dataset, located: Located) -> pd.DataFrame:
    here = product.isel(located.place)
    series = {
        str(name): field.to_numpy()
        for name, field in here.data_vars.items()
        if field.dims in (("time",), ()) and not str(name).startswith("skill")
    }
    return pd.DataFrame(
        {
            "site": located.site.name,
            "issued": run.issued,
            "time": times_of(here).date,
            "lead": here["lead"].to_numpy(),
            **series,
            "units": here[run.chain.published_as].attrs["units"],
            "distance_km": located.distance_km,
            "credit": credit(run.region, run.chain),
        }
    )


def _outlook_row(run: Run, outlook: Outlook) -> dict[str, object]:
    ahead = outlook.prospect
    likely = {
        "onset": outlook.issued + timedelta(ahead.onset_lead),
        "peak": outlook.issued + timedelta(ahead.peak_lead),
        "peak_degc": ahead.peak_degc,
        "category": CATEGORIES[ahead.category - 1] if ahead.category else None,
        "duration_days": ahead.days,
        "outlasts_forecast": int(ahead.outlasts_forecast),
    }
    return {
        "site": outlook.site,
        "rule": outlook.rule,
        "issued": outlook.issued,
        "under_way": int(outlook.past.active[-1]) if outlook.has_threshold else None,
        "within_days": run.region.heatwaves.watch_days,
        "probability": ahead.chance if outlook.has_threshold else None,
        **(likely if ahead.chance else dict.fromkeys(likely)),
        "credit": credit(run.region, run.chain),
    }
