"""Bring a chain's archive up to date: fetch what is new, judge it, and commit what passes."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

import numpy as np

from oceancast.config import Region
from oceancast.errors import InputError
from oceancast.expectations.measures import LIMITS
from oceancast.steps import Step
from oceancast.tasks.archive import Archive
from oceancast.tasks.archive.contents import Contents
from oceancast.tasks.archive.writing import Batch, Fields, commit
from oceancast.tasks.locks import locked
from oceancast.tasks.quarantine import Refusal, read_quarantine, update_quarantine
from oceancast.tasks.sites import locate_sites
from oceancast.tasks.store import state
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
    return added


def _batches(archive: Archive, today: date, as_of: date | None) -> Iterator[Batch]:
    source = archive.region.section(archive.chain).source
    if source == "copernicus":
        from oceancast.tasks.sources.copernicus import batches
    elif source == "earthdata":
        from oceancast.tasks.sources.earthdata import batches
    else:
        from oceancast.tasks.sources.files import batches
    return batches(archive, today, as_of)


def _admit(archive: Archive, batch: Batch) -> int:
    region, chain = archive.region, archive.chain
    held = archive.newest()
    offered = [_without_stray_values(fields) for fields in batch.fields]
    settled = {(time.date(), fields.name) for fields in offered for time in fields.times}
    changed, restamped = _changes(offered, held)
    known = {(r.time, r.variable, r.checksum): r for r in read_quarantine(archive)}
    keys = [
        (time.date(), fields.name, checksum)
        for fields in changed
        for time, checksum in zip(fields.times, fields.ledger["checksum"], strict=True)
    ]

    verdict: Verdict | None = None
    if batch.unreadable or not all(key in known for key in keys):
        from oceancast.tasks import gate  # Great Expectations takes seconds to import

        refused, verdict = gate.judge_batch(replace(batch, fields=changed), held, chain)
        _report(refused)
    else:
        refused = [known[key] for key in keys]
    passed = _without(changed, refused)
    if held is None and region.section(chain).source == "files":
        _require_a_start(archive, passed, refused)

    with locked(state(region), f"ingest-{chain.name}"):
        if passed or restamped or (held and (batch.offsets or batch.provider is not None)):
            commit(archive, replace(batch, fields=passed + restamped))
        update_quarantine(archive, settled, refused)
        if verdict:
            gate.keep_docs(region, f"{chain.name}-input", verdict)
    if passed:
        first, last = min(f.times[0] for f in passed), max(f.times[-1] for f in passed)
        log.info(
            "Archived %s, %s to %s", ", ".join(f.name for f in passed), first.date(), last.date()
        )
    return sum(len(fields.times) for fields in passed)


def _without_stray_values(fields: Fields) -> Fields:
    """A few impossible values are masked. A field with more is left for the gate to refuse."""
    values = fields.values.to_numpy()
    stray = VARIABLES[fields.name].excludes(values)
    if not stray.any():
        return fields
    places = tuple(range(1, values.ndim))
    seen = np.isfinite(values).sum(places, keepdims=True)
    share = stray.sum(places, keepdims=True) / seen.clip(min=1)
    # One site's broken sensor must not cost the other sites their day.
    few = share < 0.5 if "site" in fields.values.dims else share <= LIMITS["out_of_range"]
    cleaned = fields.values.copy(data=np.where(stray & few, np.nan, values))
    return Fields.of(cleaned, *(fields.ledger[c] for c in ("source", "version", "provisional")))


def _changes(offered: list[Fields], held: Contents | None) -> tuple[list[Fields], list[Fields]]:
    """Return the fields with new values, and those of which only the ledger's entry is new."""
    if held is None or not offered:
        return offered, []
    columns = {name: held.ledger(name) for name in ("provisional", "version")}
    changed, restamped = [], []
    for fields in offered:
        checksum = held.checksums[fields.name].reindex(fields.times, fill_value=0).to_numpy()
        provisional, version = (c[fields.name].reindex(fields.times) for c in columns.values())
        new = fields.ledger
        outranked = (
            (checksum != 0) & provisional.eq(False).to_numpy() & new["provisional"].to_numpy()
        )
        same = checksum == new["checksum"].to_numpy()
        stale = (version.ne(new["version"]) | provisional.ne(new["provisional"])).to_numpy()
        changed.append(fields.where(~same & ~outranked))
        restamped.append(fields.where(same & stale & ~outranked))
    return [f for f in changed if len(f.times)], [f for f in restamped if len(f.times)]


def _without(batch: list[Fields], refused: list[Refusal]) -> list[Fields]:
    kept = []
    for fields in batch:
        times = np.array([r.time for r in refused if r.variable == fields.name], "datetime64[ns]")
        kept.append(fields.where(~fields.times.isin(times)))
    return [fields for fields in kept if len(fields.times)]


def _report(refused: list[Refusal]) -> None:
    for refusal in refused[-LOGGED_REFUSALS:]:
        log.warning("Quarantined %s of %s: %s", refusal.variable, refusal.time, refusal.reason)
    if len(refused) > LOGGED_REFUSALS:
        log.warning("Quarantined %d more. See `oceancast status`.", len(refused) - LOGGED_REFUSALS)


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
