"""Replay the alert rules over years that the model had not learned from."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from oceancast import progress
from oceancast.alerts import outlooks
from oceancast.alerts.journal.journal import alerts_folder
from oceancast.alerts.own_water import own_waters
from oceancast.alerts.past import Past
from oceancast.alerts.patches import areas_of
from oceancast.alerts.rules import replay
from oceancast.alerts.rules.replay import Log, PastForecast
from oceancast.alerts.rules.state import TrackRecord
from oceancast.alerts.rules.summary import graded
from oceancast.alerts.rules.water import PAST_DAYS, Observations
from oceancast.alerts.thresholds import thresholds, wants_coral
from oceancast.arrays import Indices
from oceancast.config import Region
from oceancast.config.alerting import RuleName, Site
from oceancast.errors import ConfigError
from oceancast.fingerprint import fingerprint
from oceancast.models.data.layout import Layout
from oceancast.sites import Located, locate_sites
from oceancast.steps import Step
from oceancast.storage.registry import ModelVersion, read_registry
from oceancast.storage.runs import Run, plan_run
from oceancast.storage.store import Document

if TYPE_CHECKING:
    from oceancast.model_store.model import Model

log = logging.getLogger(__name__)

KEY = "hindcast-record.json"
SAMPLED_CELLS, MEMBERS, MOST_DAYS = 16, 50, 4 * 365
STARTS_AT_ONCE = 128
# A sampled cell's limits are these quantiles of its temperatures, so that each is sometimes passed.
COLD_LIMIT, WARM_LIMIT = 0.1, 0.9

Reader = Callable[[Indices], Observations]
Choice = Callable[[Layout, Reader], list[Located]]


class StoredRecords(Document):
    FORMAT: ClassVar[int] = 2
    replayed: dict[str, str] = Field(default_factory=dict)  # a digest of each chain's settings
    records: dict[RuleName, TrackRecord] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Format 1 held the heatwave rule's record alone. It is quoted until the next replay."""
        if stored.get("format_version") == 1:
            return {"records": {"heatwave": stored["record"]}}
        return stored


@dataclass(frozen=True)
class Replayed:
    steps: pd.DatetimeIndex
    years: float
    logs: list[Log]
    own_years: dict[str, float] = field(default_factory=dict)  # of readings, by site with its own


def read_track_record(region: Region) -> dict[RuleName, TrackRecord]:
    return _stored(region).records


def refresh_track_record(run: Run, version: ModelVersion) -> None:
    """Count how each rule fared at a sample of cells, unless that is stored already.

    No configured site enters it, so it reveals nothing of any.
    """
    region, is_daily, rules = run.region, run.chain.step is Step.DAY, run.region.heatwaves
    if not (is_daily or any(site.chlorophyll for site in region.sites)):
        return
    stored = _stored(region)
    settings = fingerprint(version.hindcaster, rules.model_dump(), wants_coral(region))
    if stored.replayed.get(run.chain.name) == settings:
        return
    log.info("Replaying past years, to say how often such alerts prove right")

    def sample(layout: Layout, read: Reader) -> list[Located]:
        cells = layout.sample(SAMPLED_CELLS)
        table = pd.DataFrame(read(cells).values.T).quantile([COLD_LIMIT, WARM_LIMIT])
        return [
            _sampled(cell, cold_limit_degc=(cold,), limit_degc=(warm,), coral=wants_coral(region))
            for cell, (cold, warm) in zip(cells, table.to_numpy().T.tolist(), strict=True)
        ]

    def sample_months(layout: Layout) -> list[Located]:
        return [_sampled(cell, chlorophyll=True) for cell in layout.sample(SAMPLED_CELLS)]

    found = _replay_days(run, version, sample) if is_daily else _replay_months(run, sample_months)
    stored = _stored(region)  # the other chain may have added to it meanwhile
    stored.replayed[run.chain.name] = settings
    for rule in {own.rule for own in found.logs}:
        stored.records[rule] = replay.track_record(own for own in found.logs if own.rule == rule)
    alerts_folder(region).save(KEY, stored)


def preview(region: Region) -> Iterator[Replayed]:
    """Yield, for each chain with alerts, what the configured rules would have sent."""
    monthly = any(site.chlorophyll for site in region.sites)
    if not (region.physics or monthly):
        raise ConfigError("A preview needs a [physics] table, or a site with chlorophyll = true.")
    for chain in region.chains:
        if chain.step is Step.DAY:
            version = read_registry(region, chain).serving()
            if version is None:
                raise ConfigError(
                    f"{region.name} has no SST model yet. `oceancast run` trains one."
                )
            run = plan_run(region, chain, None)
            found = _replay_days(run, version, lambda layout, _: locate_sites(region, layout.sea))
            if not found.logs:
                raise ConfigError("A preview needs three whole years, and a site or a grid.")
            yield _with_own_water(run, found)
        elif monthly:
            yield _replay_months(plan_run(region, chain, None))


def _with_own_water(run: Run, found: Replayed) -> Replayed:
    """Replay the sites that have a logger or a depth on that water, in place of their cells."""
    limits, own = thresholds(run, run.calendar[-PAST_DAYS:]), []
    years: dict[str, float] = {}
    for water in own_waters(run, outlooks.observed_sites(run)):
        days = water.record.days
        group = water.group(limits, len(days[days >= found.steps[0]]) + PAST_DAYS)
        forecasts = water.past_forecasts(found.steps)
        own += replay.replay(replay.site_subjects(group), forecasts, run.region.heatwaves)
        readings = np.isfinite(water.record.logger[days.isin(found.steps)]).sum(axis=0)
        years |= {site.name: n / 365.25 for site, n in zip(group.sites, readings, strict=True)}
    replaced = {(one.site, one.rule): one for one in own}
    logs = [replaced.get((one.site, one.rule), one) for one in found.logs]
    return replace(found, logs=logs, own_years=years)


def _stored(region: Region) -> StoredRecords:
    """A damaged record counts as none: it can be worked out again, and must stop no alert."""
    return alerts_folder(region).load_if_sound(KEY, StoredRecords) or StoredRecords()


def _sampled(cell: int, **rules: object) -> Located:
    return Located(Site(name=f"cell {cell}").model_copy(update=rules), {}, int(cell), None)


def _replay_months(run: Run, choose: Callable[[Layout], list[Located]] | None = None) -> Replayed:
    group = outlooks.monthly_group(run, choose)
    graded_sites = [outlook for _, _, some in graded(group) for outlook in some]
    judged = np.flatnonzero(np.any([outlook.history.seen for outlook in graded_sites], axis=0))
    months = group.observations.days[judged[0] if len(judged) else 0 :]
    return Replayed(months, len(months) / 12, list(map(replay.replay_observed, graded_sites)))


def _replay_days(run: Run, version: ModelVersion, choose: Choice) -> Replayed:
    """A sample of the sea's cells stands for the whole region."""
    from oceancast.model_store.files import load_hindcaster

    model, rules = load_hindcaster(run, version), run.region.heatwaves
    if model is None:
        return Replayed(pd.DatetimeIndex([]), 0, [])
    starts = run.calendar[run.calendar >= model.forecaster.trained_until][-MOST_DAYS:]
    past = Past.of(run, len(starts) + PAST_DAYS, model.forecaster.sea)
    layout, limits, read = Layout(past.sea), past.limits, past.at
    sites, subjects = choose(layout, read), []
    at, sample = outlooks.cells_of(sites), layout.sample(SAMPLED_CELLS)
    cells = np.union1d(at, sample) if limits and outlooks.has_area(layout) else np.unique(at)
    if sites:
        group = outlooks.site_group(run.region, sites, read(at))
        subjects += replay.site_subjects(group, cells.searchsorted(at))
    if limits and outlooks.has_area(layout):
        areas = areas_of(layout)[sample]
        places, shares = cells.searchsorted(sample), areas / areas.sum()
        subjects.append(replay.area_subjects(read(sample), places, shares, rules))
    forecasts = _past_forecasts(run, model, starts, cells)
    logs = replay.replay(subjects, forecasts, rules) if subjects and len(starts) else []
    return Replayed(starts, len(starts) / 365.25, logs)


def _past_forecasts(
    run: Run, model: Model, starts: pd.DatetimeIndex, cells: Indices
) -> Iterator[PastForecast]:
    from oceancast.model_store.inputs import read_inputs

    forecaster, cells = model.forecaster.narrowed(cells)
    leads = replay.leads_needed(run.region.heatwaves)
    data, positions = forecaster.read(read_inputs(run, model, len(starts)), starts)
    for first in range(0, len(starts), STARTS_AT_ONCE):
        progress.report("Replaying", first, len(starts))
        prediction = forecaster.prediction(data, positions[first : first + STARTS_AT_ONCE], cells)
        expected = prediction.quantiles(prediction.climatology.leads)["value"]
        paths = prediction.trajectories(MEMBERS, cells, leads)
        for issued, own, mean in zip(prediction.issued.date, paths, expected, strict=True):
            yield PastForecast(issued, own.transpose(0, 2, 1), mean.T)
    progress.report("Replaying", len(starts), len(starts))
