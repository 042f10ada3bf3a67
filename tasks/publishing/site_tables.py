"""A CSV for each site, and one of every site's heatwave outlook."""

import re
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.outlook import Outlook
from oceancast.config.alerting import CATEGORIES
from oceancast.fingerprint import fingerprint
from oceancast.spreadsheet import to_csv, to_csv_parts
from oceancast.tasks.publishing.labels import credit
from oceancast.tasks.runs import Run
from oceancast.tasks.sites import Located

OUTLOOK = "heatwave-outlook.csv"


def write_site_tables(
    run: Run, product: xr.Dataset, sites: list[Located], outlooks: list[Outlook], files: Path
) -> list[str]:
    """Return each site's file, relative to the run's folder."""
    names = _file_names([located.site.name for located in sites])
    if sites:
        (files / "sites").mkdir()
        tables = to_csv_parts(_rounded(_forecasts(run, product, sites)), product.sizes["time"])
        for name, content in zip(names, tables, strict=True):
            (files / name).write_bytes(content)
    if outlooks:
        table = pd.DataFrame([_outlook_row(run, outlook) for outlook in outlooks])
        (files / OUTLOOK).write_bytes(to_csv(_rounded(table)))
    return names


def _file_names(sites: list[str]) -> list[str]:
    """Names that would clash, or that have no Latin letters, get a digest too."""
    slugs = [re.sub(r"[^a-z0-9]+", "-", site.lower()).strip("-")[:60] for site in sites]
    return [
        f"sites/{slug if slug and slugs.count(slug) == 1 else slug + fingerprint(site)[:6]}.csv"
        for site, slug in zip(sites, slugs, strict=True)
    ]


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    floats = (name for name in table if table[name].dtype.kind == "f")
    return table.assign(**{str(n): table[n].map("{:.5g}".format).astype(float) for n in floats})


def _forecasts(run: Run, product: xr.Dataset, sites: list[Located]) -> pd.DataFrame:
    """Each site's leads in turn."""
    places = {dim: ("row", [site.place[dim] for site in sites]) for dim in sites[0].place}
    wanted = [
        name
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
