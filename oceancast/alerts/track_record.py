"""Replay the alert rules over the years that the model's first training held out."""

import logging
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from oceancast.alerts.outlooks import mask_of, observations_of, site_group
from oceancast.alerts.replay import Replayed, replay, track_record
from oceancast.alerts.state import TrackRecord
from oceancast.alerts.thresholds import thresholds
from oceancast.config import Region
from oceancast.config.alerting import Site
from oceancast.errors import ConfigError, StoreError
from oceancast.fingerprint import fingerprint
from oceancast.model_store.files import load_hindcaster
from oceancast.models.data.layout import Layout
from oceancast.sites import Located, locate_sites
from oceancast.storage.registry import ModelVersion, read_registry
from oceancast.storage.runs import Run, plan_run
from oceancast.storage.store import Document, state
from oceancast.variables import PHYSICS

log = logging.getLogger(__name__)

KEY = "alerts/hindcast-record.json"
SAMPLED_CELLS, MEMBERS, MOST_DAYS = 8, 50, 4 * 365


class StoredRecord(Document):
    settings: str
    record: TrackRecord


def read_track_record(region: Region) -> TrackRecord | None:
    stored = _stored(region)
    return stored.record if stored else None


def refresh_track_record(run: Run, version: ModelVersion) -> None:
    """Count how the default rules fared at a sample of cells, unless that is stored already."""
    if run.chain.name != "physics":
        return
    rules, store = run.region.heatwaves, state(run.region)
    settings = fingerprint(version.hindcaster, rules.baseline, rules.watch_days, rules.watch_chance)
    if (stored := _stored(run.region)) and stored.settings == settings:
        return
    log.info("Replaying held-out years, to say how often such alerts prove right")

    def sample(layout: Layout) -> list[Located]:
        cells = layout.sample(SAMPLED_CELLS)
        return [Located(Site(name=f"cell {n}"), {}, int(n), None) for n in cells]

    record = track_record(_replay(run, version, sample)[1])
    store.save(KEY, StoredRecord(settings=settings, record=record))


def _stored(region: Region) -> StoredRecord | None:
    """A damaged record counts as none: it can be worked out again, and must stop no alert."""
    try:
        return state(region).load(KEY, StoredRecord)
    except StoreError as error:
        log.warning("%s", error)
        return None


def replay_sites(region: Region) -> tuple[pd.DatetimeIndex, Iterator[Replayed]]:
    """Return the days replayed, and what the configured sites' rules would have sent."""
    version = read_registry(region, PHYSICS).serving()
    if version is None or region.physics is None:
        raise ConfigError(f"{region.name} has no SST model yet. `oceancast run` trains one.")
    run = plan_run(region, PHYSICS, None)
    days, log = _replay(run, version, lambda layout: locate_sites(region, layout.sea))
    if days.empty:
        raise ConfigError("A preview needs [[sites]], and three whole years of data.")
    return days, log


def _replay(
    run: Run, version: ModelVersion, choose: Callable[[Layout], list[Located]]
) -> tuple[pd.DatetimeIndex, Iterator[Replayed]]:
    model, limits = load_hindcaster(run, version), thresholds(run)
    sites = choose(Layout(model.forecaster.sea)) if model else []
    if model is None or limits is None or not sites:
        return pd.DatetimeIndex([]), iter(())
    forecaster, layout = model.forecaster, Layout(model.forecaster.sea)
    starts = run.calendar[run.calendar >= forecaster.trained_until][-MOST_DAYS:]
    observed = run.observations(len(starts) + model.steps_read)
    cells, rows = np.unique([located.cell for located in sites], return_inverse=True)
    inputs, mask = model.inputs(observed), mask_of(layout, cells)
    ensembles = forecaster.ensembles(inputs, starts, members=MEMBERS, where=mask)
    paths = (ensemble.to_numpy().transpose(0, 2, 1)[:, rows] for ensemble in ensembles)
    past = observations_of(observed[run.chain.target], layout, limits).take(cells[rows])
    group = site_group(run.region, sites, past)
    return starts, replay(group, zip(starts.date, paths, strict=True), run.region.heatwaves)
