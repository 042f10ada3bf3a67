"""Replay the alert rules over the years that the model's first training held out."""

import logging
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from oceancast.alerts.replay import Replayed, replay, track_record
from oceancast.alerts.state import TrackRecord
from oceancast.alerts.survey import Subject
from oceancast.config import Region
from oceancast.config.alerting import Site
from oceancast.errors import ConfigError
from oceancast.fingerprint import fingerprint
from oceancast.models.layout import Layout
from oceancast.tasks.forecasting.heatwaves import at_cells, mask_of
from oceancast.tasks.forecasting.thresholds import thresholds
from oceancast.tasks.model_store.files import load_hindcaster
from oceancast.tasks.model_store.registry import ModelVersion, read_registry
from oceancast.tasks.runs import Run, plan_run
from oceancast.tasks.sites import locate_sites
from oceancast.tasks.store import Document, state
from oceancast.variables import PHYSICS

log = logging.getLogger(__name__)

SAMPLED_CELLS, MEMBERS, MOST_DAYS = 8, 50, 4 * 365


class StoredRecord(Document):
    settings: str
    record: TrackRecord


def read_track_record(region: Region) -> TrackRecord | None:
    stored = state(region).load("alerts/hindcast-record.json", StoredRecord)
    return stored.record if stored else None


def refresh_track_record(run: Run, version: ModelVersion) -> None:
    if run.chain.name == "physics":
        regional_record(run, version)


def regional_record(run: Run, version: ModelVersion) -> TrackRecord:
    """Count how the default rules fared at a sample of cells. It is worked out once."""
    rules, store = run.region.heatwaves, state(run.region)
    settings = fingerprint(version.hindcaster, rules.baseline, rules.watch_days, rules.watch_chance)
    stored = store.load("alerts/hindcast-record.json", StoredRecord)
    if stored is None or stored.settings != settings:
        log.info("Replaying held-out years, to say how often such alerts prove right")

        def sample(layout: Layout) -> list[Subject]:
            return [Subject(Site(name=f"cell {n}"), int(n)) for n in layout.sample(SAMPLED_CELLS)]

        stored = StoredRecord(
            settings=settings, record=track_record(_replay(run, version, sample)[1])
        )
        store.save("alerts/hindcast-record.json", stored)
    return stored.record


def replay_sites(region: Region) -> tuple[pd.DatetimeIndex, Iterator[Replayed]]:
    """Return the days replayed, and what the configured sites' rules would have sent."""

    def sites(layout: Layout) -> list[Subject]:
        return [Subject(s.site, s.cell, s.distance_km) for s in locate_sites(region, layout.sea)]

    version = read_registry(region, PHYSICS).serving()
    if version is None or region.physics is None:
        raise ConfigError(f"{region.name} has no SST model yet. `oceancast run` trains one.")
    days, log = _replay(plan_run(region, PHYSICS, None), version, sites)
    if days.empty:
        raise ConfigError("A preview needs [[sites]], and three whole years of data.")
    return days, log


def _replay(
    run: Run, version: ModelVersion, choose: Callable[[Layout], list[Subject]]
) -> tuple[pd.DatetimeIndex, Iterator[Replayed]]:
    model, limits = load_hindcaster(run, version), thresholds(run)
    subjects = choose(Layout(model.forecaster.sea)) if model else []
    if model is None or limits is None or not subjects:
        return pd.DatetimeIndex([]), iter(())
    forecaster = model.forecaster
    starts = run.calendar[run.calendar >= forecaster.trained_until][-MOST_DAYS:]
    observed = run.observations(len(starts) + model.steps_read)
    cells = np.unique([subject.cell for subject in subjects])
    mask = mask_of(Layout(forecaster.sea), cells)
    ensembles = forecaster.ensembles(
        observed, starts, filled=model.filler.update(observed), members=MEMBERS, where=mask
    )
    local = [Subject(s.site, int(cells.searchsorted(s.cell)), s.distance_km) for s in subjects]
    seen = at_cells(observed[run.chain.target], mask)
    return starts, replay(seen, ensembles, limits.at(mask), local, run.region.heatwaves)
