"""Bring a chain's archive up to date: fetch what is new, judge it, and commit what passes."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

import numpy as np

from oceancast.arrays import Flags
from oceancast.config import Region
from oceancast.errors import InputError
from oceancast.ingest.screening import newly_accepted, screen
from oceancast.sites import locate_sites
from oceancast.steps import Step
from oceancast.storage.archive import Archive
from oceancast.storage.archive.contents import Contents
from oceancast.storage.archive.writing import Batch, Fields, commit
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
    """Return how many fields were added or revised. Each batch is one commit.

    A live source is read up to `as_of`. Files are read whole, and the run hides what is later.
    """
    archive, added = Archive(region, chain), 0
    for batch in _batches(archive, today, as_of):
        added += _admit(archive, batch)
    if released := newly_accepted(archive, load_quarantine(archive).accepted):
        with changing_quarantine(archive) as quarantine:
            added += _store(archive, Batch([released]), quarantine)
    return added


def _batches(archive: Archive, today: date, as_of: date | None) -> Iterator[Batch]:
    source = archive.region.section(archive.chain).source
    if source == "copernicus":
        from oceancast.sources.copernicus import batches
    elif source == "earthdata":
        from oceancast.sources.earthdata import batches
    else:
        from oceancast.sources.files import batches
    return batches(archive, today, as_of)


def _admit(archive: Archive, batch: Batch) -> int:
    region, chain, held = archive.region, archive.chain, archive.newest()
    changed, restamped = _changes(batch.fields, held)
    judged = [fields.where(~fields.withdrawn) for fields in changed if not fields.withdrawn.all()]
    refused, verdict = _judge(archive, replace(batch, fields=judged))
    passed = _without(changed, refused)
    if held is None and region.section(chain).source == "files":
        _require_a_start(archive, passed, refused)

    with changing_quarantine(archive) as quarantine:
        added = _store(archive, replace(batch, fields=passed), quarantine, restamped)
        quarantine.settle({(t.date(), f.name) for f in batch.fields for t in f.times}, refused)
        if verdict:
            from oceancast.ingest import gate

            gate.keep_docs(region, f"{chain.name}-input", verdict)
    return added


def _judge(archive: Archive, batch: Batch) -> tuple[list[Refusal], "Verdict | None"]:
    """Fields that were all refused before are refused again unseen, unless since accepted."""
    quarantine = load_quarantine(archive)
    known = {(r.time, r.variable, r.checksum): r for r in quarantine.refused}
    keys = [
        (time.date(), fields.name, checksum)
        for fields in batch.fields
        for time, checksum in zip(fields.times, fields.ledger["checksum"], strict=True)
    ]
    if not batch.unreadable and all(key in known and not quarantine.has_appeal for key in keys):
        return [known[key] for key in keys], None
    from oceancast.ingest import gate

    refused, verdict = gate.judge_batch(batch, archive.newest(), archive.chain, quarantine)
    _report([f"{r.variable} of {r.time}: {r.reason}" for r in refused])
    return refused, verdict


def _store(
    archive: Archive, batch: Batch, quarantine: Quarantine, restamped: Sequence[Fields] = ()
) -> int:
    """Commit the fields that passed, less their suspect values. Return how many steps changed."""
    held, passed, suspects = archive.newest(), [], None
    for fields in batch.fields:
        if fields.name == archive.chain.target and archive.chain.step is Step.DAY:
            screened, suspects = screen(archive, fields, quarantine.accepted)
        else:
            stray = VARIABLES[fields.name].excludes(fields.values.to_numpy())
            screened = fields.with_values(fields.values.where(~stray)) if stray.any() else fields
        passed.append(screened if held is None else screened.where(~_is_held(screened, held)))
    passed = [fields for fields in passed if len(fields.times)]
    extras = batch.offsets or batch.provider is not None or suspects is not None
    if passed or restamped or (held and extras):
        # The screened fields come last, since a restamped day may have lost or regained a reading.
        commit(archive, replace(batch, fields=[*restamped, *passed], suspects=suspects))
    if passed:
        first, last = min(f.times[0] for f in passed), max(f.times[-1] for f in passed)
        log.info(
            "Archived %s, %s to %s", ", ".join(f.name for f in passed), first.date(), last.date()
        )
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
        if fields.name == held.chain.target:  # the checksum leaves out the suspect readings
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


def _require_a_start(archive: Archive, passed: list[Fields], refused: list[Refusal]) -> None:
    """Files that can give no forecast are refused before anything is written."""
    chain = archive.chain
    target = next((fields for fields in passed if fields.name == chain.target), None)
    faults = [refusal for refusal in refused if refusal.variable == chain.target]
    if target is None and faults:
        raise InputError(
            f"No {chain.step} of {chain.target} is usable. In {faults[0].source}, "
            f"{faults[0].reason}. Check the variable, its units and the bbox."
        )
    if target is not None and (chain.step is Step.DAY or len(target.times) >= 12):
        locate_sites(archive.region, target.values.notnull().any("time"))
