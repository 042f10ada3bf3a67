"""Bring a chain's archives up to date: fetch what is new, judge it, and commit what passes."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Flags
from oceancast.config import Region
from oceancast.errors import CredentialsError, FeedError, InputError, SourceError
from oceancast.ingest.screening import newly_accepted, screen
from oceancast.sites import locate_sites
from oceancast.sources.base import Source, open_source
from oceancast.steps import Step
from oceancast.storage.archive import Archive, archives
from oceancast.storage.archive.contents import Contents
from oceancast.storage.archive.writing import Batch, Fields, commit
from oceancast.storage.published import read_latest
from oceancast.storage.quarantine import (
    Quarantine,
    Refusal,
    changing_quarantine,
    describe_suspects,
    load_quarantine,
)
from oceancast.variables import VARIABLES, Chain

if TYPE_CHECKING:
    from oceancast.expectations.validation import Verdict

log = logging.getLogger(__name__)

LOGGED_REFUSALS = 5


def ingest(region: Region, chain: Chain, today: date, as_of: date | None = None) -> int:
    """Update each of a chain's archives, and return how many fields were added or revised.

    A live source is read up to `as_of`. Files are read whole, and the run hides what is later. A
    source that fails stops no other, and only the sea's own input can be unfit to go on from.
    """
    added, failures = 0, list[SourceError]()
    for archive in archives(region, chain):
        try:
            added += update(open_source(archive, today, as_of))
        except Exception as error:
            if archive.role != "sea":
                failures.append(FeedError(f"The {archive.role} input is not up to date. {error}"))
            elif isinstance(error, SourceError):
                failures.append(error)
            else:
                raise
            log.warning("%s", failures[-1])
    if failures:
        raise failures[0]
    return added


def has_caught_up(region: Region, chain: Chain, as_of: date | None) -> bool:
    """Whether a cycle may go on after an outage. Half of a backfill would give an old forecast."""
    return _has_caught_up(Archive(region, chain), as_of)


def _has_caught_up(archive: Archive, as_of: date | None) -> bool:
    """Whether an archive reaches the last published forecast's day, or the day asked for."""
    held, latest = archive.newest(), read_latest(archive.region, archive.chain)
    if held is None or archive.feed.target is None:
        return False
    asked = as_of and archive.feed.step.ended_by(as_of).date()
    needed = min(asked or date.max, latest.issued if latest else date.max)
    return bool((held.steps_of(archive.feed.target).date >= needed).any())


def update(source: Source) -> int:
    """Store what a source offers and its archive lacks, and return how many fields that was.

    Once a region is running, an outage of the source's history does not hold up its newest days.
    """
    archive, added, outage = source.archive, 0, None
    for listed in source.offered():
        try:
            for batch in source.fetch(_lacking(listed, source.held)):
                added += _admit(source, batch)
        except SourceError as error:
            if isinstance(error, CredentialsError) or not _has_caught_up(archive, source.as_of):
                raise
            outage = error
    unreadable = {str(path): fault for path, fault in sorted(source.faults.items())}
    _report([f"{path}: {fault}" for path, fault in unreadable.items()])
    before = load_quarantine(archive)
    released = newly_accepted(archive, before.accepted)
    if released or unreadable != before.unreadable:
        with changing_quarantine(archive) as quarantine:
            quarantine.unreadable = unreadable
            added += _store(source, Batch([released]), quarantine) if released else 0
    if outage:
        raise outage
    return added


def _lacking(listed: pd.DataFrame, held: Contents | None) -> pd.DataFrame:
    if held is None or held.times.empty or listed.empty:
        return listed
    rows = held.times.get_indexer(pd.Index(listed["time"]))
    at = rows, held.checksums.columns.get_indexer(pd.Index(listed["variable"]))
    source, version, provisional = (
        held.ledger(column).to_numpy()[at] for column in ("source", "version", "provisional")
    )
    is_same = (listed["source"] == source) & (listed["version"] == version) & ~listed["revised"]
    is_worse = listed["provisional"] & ~provisional
    return listed.loc[np.asarray((rows < 0) | (source == "") | ~(is_same | is_worse), bool)]


def _admit(source: Source, batch: Batch) -> int:
    archive, held = source.archive, source.held
    changed, restamped = _changes(batch.fields, held)
    judged = [fields.where(~fields.withdrawn) for fields in changed if not fields.withdrawn.all()]
    refused, verdict = _judge(archive, replace(batch, fields=judged))
    passed = _without(changed, refused)
    if held is None and archive.role == "sea":
        _require_a_start(archive, judged, passed, refused)

    with changing_quarantine(archive) as quarantine:
        batch_passed = replace(batch, fields=passed, forecasts=_possible(batch.forecasts))
        added = _store(source, batch_passed, quarantine, restamped)
        quarantine.settle({(t.date(), f.name) for f in batch.fields for t in f.times}, refused)
        if verdict:
            from oceancast.ingest import gate

            gate.keep_docs(archive.region, f"{archive.feed.name}-input", verdict)
    return added


def _possible(forecasts: xr.Dataset | None) -> xr.Dataset | None:
    """Mask a forecast's impossible values, and leave out the runs that have no others."""
    if forecasts is None:
        return None
    masked = forecasts.map(lambda values: values.where(~VARIABLES[values.name].excludes(values)))
    runs = masked.dropna("init_time", how="all")
    return runs if runs.sizes["init_time"] else None


def _judge(archive: Archive, batch: Batch) -> tuple[list[Refusal], Verdict | None]:
    """Put a batch through the gate, and return what it refuses.

    Fields that were all refused before are refused again unseen, unless since accepted.
    """
    quarantine = load_quarantine(archive)
    known = {(r.time, r.variable, r.checksum): r for r in quarantine.refused}
    keys = [
        (time.date(), fields.name, checksum)
        for fields in batch.fields
        for time, checksum in zip(fields.times, fields.ledger["checksum"], strict=True)
    ]
    is_known = all(key in known for key in keys) and not (keys and quarantine.has_appeal)
    if is_known and not batch.unreadable:
        return [known[key] for key in keys], None
    from oceancast.ingest import gate

    refused, verdict = gate.judge_batch(batch, archive.newest(), archive.feed, quarantine)
    _report([f"{r.variable} of {r.time}: {r.reason}" for r in refused])
    return refused, verdict


def _store(
    source: Source, batch: Batch, quarantine: Quarantine, restamped: Sequence[Fields] = ()
) -> int:
    """Commit the fields that passed, less their suspect values. Return how many steps changed."""
    archive, held, passed, suspects = source.archive, source.held, [], None
    for fields in batch.fields:
        if fields.name == source.feed.target and source.feed.step is Step.DAY:
            screened, suspects = screen(source, fields, quarantine.accepted)
        else:
            stray = VARIABLES[fields.name].excludes(fields.values.to_numpy())
            screened = fields.with_values(fields.values.where(~stray)) if stray.any() else fields
        passed.append(screened if held is None else screened.where(~_is_held(screened, held)))
    passed = [fields for fields in passed if len(fields.times)]
    extras = batch.offsets or suspects is not None
    if passed or restamped or batch.forecasts is not None or (held and extras):
        # The screened fields come last, since a restamped day may have lost or regained a reading.
        commit(archive, replace(batch, fields=[*restamped, *passed], suspects=suspects))
    if passed:
        first, last = min(f.times[0] for f in passed), max(f.times[-1] for f in passed)
        log.info(
            "Archived %s, %s to %s", ", ".join(f.name for f in passed), first.date(), last.date()
        )
    if batch.forecasts is not None:
        runs = batch.forecasts.indexes["init_time"]
        log.info("Archived %d outside forecast(s), up to that of %s", len(runs), runs.max().date())
    if suspects is not None and (contents := archive.newest()):
        recent = suspects[suspects["time"] >= min(fields.times[0] for fields in batch.fields)]
        _report(describe_suspects(contents, recent))
    return sum(len(fields.times) for fields in passed)


def _is_held(fields: Fields, held: Contents) -> Flags:
    """Tell the steps that the archive already has, with the same entry in its ledger."""
    same = [
        held.ledger(column)[fields.name].astype(object).reindex(fields.times)
        == fields.ledger[column]
        for column in ("checksum", "version", "provisional")
    ]
    return np.asarray(np.all(same, axis=0))


def _changes(offered: list[Fields], held: Contents | None) -> tuple[list[Fields], list[Fields]]:
    """Return the fields with new values, and those of which only the ledger's entry is new."""
    changed, restamped = [], []
    for fields in offered:
        if held is None:
            changed.append(fields.where(~fields.withdrawn))
            continue
        checksum, provisional = (
            held.ledger(column)[fields.name].reindex(fields.times, fill_value=fill).to_numpy()
            for column, fill in (("checksum", 0), ("provisional", False))
        )
        outranked = (checksum != 0) & ~provisional & fields.ledger["provisional"].to_numpy()
        same = (checksum == fields.ledger["checksum"].to_numpy()) & (
            (checksum != 0) | fields.withdrawn
        )
        if fields.name == held.feed.target:  # the checksum leaves out the suspect readings
            same &= ~fields.times.isin(held.suspects["time"])
        changed.append(fields.where(~same & ~outranked))
        stale = ~_is_held(fields, held) & ~fields.withdrawn
        restamped.append(fields.where(same & stale & ~outranked))
    return [f for f in changed if len(f.times)], [f for f in restamped if len(f.times)]


def _without(batch: list[Fields], refused: list[Refusal]) -> list[Fields]:
    kept = []
    for fields in batch:
        times = np.array([r.time for r in refused if r.variable == fields.name], "datetime64[ns]")
        kept.append(fields.where(~fields.times.isin(times)))
    return [fields for fields in kept if len(fields.times)]


def _report(lines: list[str]) -> None:
    for line in lines[-LOGGED_REFUSALS:]:
        log.warning("Quarantined %s", line)
    if (more := len(lines) - LOGGED_REFUSALS) > 0:
        log.warning("Quarantined %d more. See `oceancast quarantine list`.", more)


def _require_a_start(
    archive: Archive, judged: list[Fields], passed: list[Fields], refused: list[Refusal]
) -> None:
    """Refuse input that can give no forecast, before anything is written."""
    chain = archive.chain
    given, target = (next((f for f in b if f.name == chain.target), None) for b in (judged, passed))
    if given is None or (chain.step is Step.MONTH and len(given.times) < 12):
        return  # clouds or the polar night can hide the sea for months
    if target is None:
        fault = next(refusal for refusal in refused if refusal.variable == chain.target)
        raise InputError(
            f"No {chain.step} of {chain.target} is usable. In {fault.source}, "
            f"{fault.reason}. Check the variable, its units and the bbox."
        )
    locate_sites(archive.region, target.values.notnull().any("time"))
