"""A region whose runs are made up in a moment, and then summarised, judged and drawn for real."""

import tempfile
import zlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.alerts.rules.chlorophyll import monthly_observations
from oceancast.alerts.rules.summary import summarise
from oceancast.alerts.rules.water import Baseline, Observations, SiteGroup, Water
from oceancast.models.data.layout import Layout
from oceancast.operations.reporting import publish_status
from oceancast.products.bulletin.building import write_panel
from oceancast.products.status import LastCycle, record_cycle
from oceancast.sites import Located
from oceancast.storage.published import Latest, Release, product_folder, read_index
from oceancast.storage.runs import Run
from oceancast.storage.store import products
from oceancast.variables import COLOUR, PHYSICS
from support.regions import region
from support.waters import judge_sites, trajectories

TODAY = datetime.now(UTC).date()
YESTERDAY = TODAY - timedelta(1)
NORMAL, THRESHOLD = 16.0, 17.0
LAT, LON = np.arange(-44.375, -40, 0.25), np.arange(144.125, 150, 0.25)  # around Tasmania

# Each kind of water, as a function of the days from yesterday.
WATERS = {
    "hot": lambda day: 18.6 + 0.06 * np.clip(day, -40, 15) - 0.1 * np.clip(day - 15, 0, None),
    "warming": lambda day: 16.5 + 0.3 * np.clip(day, -3, 7),
    "calm": lambda day: 15.8 + 0.2 * np.sin(day / 4),
    "freezing": lambda day: 1.0 - 0.2 * np.clip(day, -10, 12),
    "silent": lambda day: np.where((day > -12) & (day <= 0), np.nan, 15.5),
}
FARMS = [
    {"name": "Quiet Cove", "lat": -41.1, "lon": 148.5, "water": "calm"},
    {"name": "North pens", "lat": -42.6, "lon": 148.2, "water": "hot", "limit_degc": 19},
    {"name": "Bruny Reef", "lat": -43.5, "lon": 147.5, "water": "warming"},
    {"name": "Old buoy", "lat": -42.3, "lon": 145.0, "water": "silent"},
]


def many_sites(count):
    kinds, random = ["hot", "warming", "silent", "calm", *["calm"] * 16], np.random.default_rng(0)
    return [
        {
            "name": f"Lease {n}",
            "lat": random.uniform(-44.3, -40.2),
            "lon": random.uniform(148.5, 149.8),
            "water": kinds[n % len(kinds)],
            "limit_degc": 19,
        }
        for n in range(count)
    ]


def _cell(site):
    lat, lon = site.lat or -44.0, site.lon or 149.0
    return {"lat": int(abs(LAT - lat).argmin()), "lon": int(abs(LON - lon).argmin())}


def _logged(summary):
    """The sea around a logger is 2 degC cooler, and two days behind it."""
    sea = replace(summary, observed=summary.observed[:-2] - 2)
    water = Water("your logger at 5 m", 7.0, is_logged=True)
    return replace(summary, water=water, sea=sea, rmse=np.full(45, 0.9))


class Service:
    def __init__(self, store, sites=FARMS, *, grid=True, chains=(PHYSICS,), **settings):
        self.waters, self.grid = [site.get("water", "calm") for site in sites], grid
        self.region = region(
            store,
            sites=[{key: value for key, value in site.items() if key != "water"} for site in sites],
            **{chain.name: {"source": "files", "paths": ["x.nc"]} for chain in chains},
            **settings,
        )
        self.folder = products(self.region)

    def run(self, issued=YESTERDAY, *, as_of=None, bias=0.0, report=True):
        """Publish a day's forecast, which is `bias` too warm."""
        forecast, product = self.daily(issued, as_of, bias)
        judge_sites(self.region, forecast.outlooks)
        return self.publish(forecast, product, report)

    def daily(self, issued, as_of=None, bias=0.0):
        days = np.arange(-99, 46) + (issued - YESTERDAY).days
        truth = np.array([WATERS[kind](days) for kind in self.waters], np.float32).reshape(-1, 145)
        own = [zlib.crc32(site.name.encode()) % 7 / 100 for site in self.region.sites]
        truth += np.array(own, np.float32)[:, None]
        spread = np.linspace(-1, 1, 21)[:, None, None] * np.sqrt(np.arange(1, 46)) / 6
        ahead = trajectories((np.nan_to_num(truth[:, 100:], nan=15.5) + bias + spread).astype("f4"))
        usual = (np.full(truth.shape, level, np.float32) for level in (NORMAL, THRESHOLD))
        curves = Baseline(*usual, np.full(len(truth), THRESHOLD, np.float32))
        past = Observations(pd.date_range(end=issued, periods=100), truth[:, :100], curves)
        waters = [Water("sea temperature from a test", 7.0)] * len(truth)
        summaries = summarise(SiteGroup(self.region.sites, waters, past, ahead), 10)

        summaries = [_logged(one) if one.site.logger else one for one in summaries]

        product = self._product(PHYSICS, issued, unskilled=range(36, 46))
        sst = product["sst"] + bias
        product = product.assign(
            sst=sst,
            sst_p10=sst - 0.5,
            sst_p90=sst + 0.5,
            sst_anomaly=sst - NORMAL,
            heatwave_probability=(sst - NORMAL).clip(0, 2) / 2,
            dhw=(sst - THRESHOLD).clip(0) * 3,
            heatwave_threshold=sst * 0 + THRESHOLD,
        )
        return self._forecast(PHYSICS, issued, as_of, outlooks=summaries), product

    def run_colour(self, *, unskilled=range(3, 11), filled=0.93, last=(np.nan,) * 4):
        """Publish last month's chlorophyll. By default, cloud has hidden the last four months."""
        issued = COLOUR.step.shift(TODAY, -1).date()
        product = self._product(COLOUR, issued, unskilled)
        value = 10 ** ((product["chlor_a"] - 17) / 4)
        product = product.assign(
            chlor_a=value,
            chlor_a_p10=value / 2,
            chlor_a_p90=value * 2,
            chlor_a_anomaly=value * 0 + 0.2,
            upper_tercile_probability=value * 0 + 0.62,
            lower_tercile_probability=value * 0 + 0.1,
            input_filled=value[0].notnull().drop_vars("time"),
        ).assign_attrs(filled_share=filled)
        months = COLOUR.step.calendar(COLOUR.step.shift(issued, -71), issued)
        seen = xr.DataArray([0.4, 0.6, 0.9, 0.5] * 17 + list(last), {"time": months})
        observed = seen * xr.ones_like(product["input_filled"], float)
        sites = [site for site in self.region.sites if site.chlorophyll]
        past = monthly_observations(months, np.tile(seen.to_numpy(), (len(sites), 1)), "")
        summaries = summarise(SiteGroup(sites, [Water("")] * len(sites), past), 10) if sites else []
        judge_sites(self.region, summaries, chain=COLOUR)
        sea = product["input_filled"]
        climatology = SimpleNamespace(
            layout=Layout(sea),
            normal=lambda times: np.full((len(times), int(sea.sum())), np.log10(0.25)),
        )
        more = {"observed": observed, "outlooks": summaries, "sea": sea}
        more["forecaster"] = SimpleNamespace(climatology=climatology)
        forecast = self._forecast(COLOUR, issued, None, **more)
        return self.publish(forecast, product)

    def publish(self, forecast, product, report=True):
        run, name = forecast.run, forecast.run.chain.published_as
        release = Release(
            issued=run.issued, version=1, fingerprint="", snapshot="", model=1, mode=run.mode
        )
        tables = [f"sites/{n}.csv" for n in range(len(self.region.sites))]
        with tempfile.TemporaryDirectory() as local:
            write_panel(forecast, product, tables, Path(local))
            product[[name]].to_netcdf(Path(local, "forecast.nc"))
            found = (path for path in Path(local).rglob("*") if path.is_file())
            files = {str(path.relative_to(local)): path.read_bytes() for path in found}
        folder, index = product_folder(self.region, run.chain), read_index(self.region, run.chain)
        (folder / release.folder).write_all(files | dict.fromkeys(tables[:4], b"a,b"))
        index.add(release)
        folder.save("runs.json", index)
        keys = dict.fromkeys(("forecast", "item", "checksums"), f"{release.folder}/forecast.nc")
        folder.save("latest.json", Latest(issued=run.issued, version=1, simulated=False, **keys))
        return self.end_cycle(run.chain, as_of=run.as_of, report=report)

    def end_cycle(self, chain=PHYSICS, *, as_of=None, failure=None, report=True):
        record_cycle(self.region, chain, LastCycle(ran=TODAY, as_of=as_of, failure=failure))
        if report:
            publish_status(self.region)
        return self

    def _product(self, chain, issued, unskilled):
        """A sea that is 1 degC warmer for each degree north, and warms by 0.05 each step."""
        times = chain.step.calendar(issued, chain.step.shift(issued, chain.horizon))[1:]
        lead = xr.DataArray(np.arange(1, chain.horizon + 1), {"time": times})
        if self.grid:
            lat, lon = xr.DataArray(LAT, {"lat": LAT}), xr.DataArray(LON, {"lon": LON})
            sea = (lat + 59.375).where(((lat + 42) / 1.1) ** 2 + ((lon - 146.6) / 1.2) ** 2 > 1)
        else:
            names = [site.name for site in self.region.sites]
            sea = xr.DataArray(np.full(len(names), NORMAL), {"site": names})
        value = (0.05 * lead + sea).astype("f4")
        return xr.Dataset(
            {
                chain.published_as: value,
                "no_better_than_climatology": lead.isin(list(unskilled)),
                "skill_rmse_by_place": np.sqrt(lead) / 5 + 0 * sea,
                "input_filled": sea < 0,
            },
            attrs={"filled_share": 0.0, "heatwave_baseline": "1993-2022"},
        )

    def _forecast(self, chain, issued, as_of, **more):
        located = [
            Located(site, _cell(site) if self.grid else {"site": n}, n, 7.0)
            for n, site in enumerate(self.region.sites)
        ]
        leads = list(chain.reported_leads)
        errors = {"blend": np.sqrt(leads) / 7, "climatology": np.ones(len(leads))}
        rmse = {name: values.tolist() for name, values in errors.items()}
        return SimpleNamespace(
            run=Run(self.region, chain, "", issued, as_of),
            version=SimpleNamespace(number=1, leads=leads, rmse=rmse),
            sites=located,
            notes=[],
            **more,
        )
