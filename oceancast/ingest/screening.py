"""Hold back the single readings of a daily target that look wrong, and release those confirmed."""

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Flags
from oceancast.sources.base import Source
from oceancast.steps import Step, times_of
from oceancast.storage.archive import Archive
from oceancast.storage.archive.contents import SUSPECTS, Contents
from oceancast.storage.archive.writing import Fields
from oceancast.storage.flags import FLAG_REASONS, Flag
from oceancast.storage.quarantine import Acceptance


def screen(
    source: Source, new: Fields, accepted: list[Acceptance]
) -> tuple[Fields, pd.DataFrame | None]:
    """Return the days to store, and all of the archive's suspects if they have changed.

    The archive's days around the new ones are judged again with them, so the verdicts are the same
    whether days arrive one by one or all together.
    """
    from oceancast.expectations import readings  # numba takes a while to import

    held = source.held
    since = new.times[0] - pd.Timedelta(days=readings.HINDSIGHT_DAYS)
    context = pd.Timedelta(days=readings.CONTEXT_DAYS)
    known = new.times if held is None else new.times.union(held.times)
    days = Step.DAY.calendar(
        max(since - context, known[0]), min(new.times[-1] + context, known[-1])
    )
    received = _received(held, new, days)
    flags = source.flag_readings(received.to_numpy(), _accepted(received, accepted))
    flags[days < since] = 0

    rows, places = np.nonzero(flags.reshape(len(days), -1))
    columns = days[rows], places, received.to_numpy()[flags > 0], flags[flags > 0]
    found = pd.DataFrame(dict(zip(SUSPECTS, columns, strict=True))).astype(SUSPECTS)
    before = found[:0] if held is None else held.suspects
    is_judged = before["time"].between(since, days[-1])
    altered = pd.concat([before[is_judged], found]).drop_duplicates(keep=False)
    if len(altered) and len(found):
        found = _failed(source.archive, found)
    keep = days.isin(new.times) | days.isin(altered["time"])
    passed = received[keep]
    rows = days[keep].get_indexer(pd.Index(found["time"]))
    cells = np.unravel_index(found["place"][rows >= 0], flags.shape[1:])
    passed.data[rows[rows >= 0], *cells] = np.nan
    others = days[keep].difference(new.times)
    ledger = pd.concat([new.ledger, _ledger(held, new.name, others)]) if held else new.ledger
    suspects = pd.concat([before[~is_judged], found]).sort_values(["time", "place"])
    fields = Fields(passed, ledger.sort_index()).with_values(passed)
    return fields, suspects if len(altered) else None


def newly_accepted(archive: Archive, accepted: list[Acceptance]) -> Fields | None:
    """Return the days whose suspect readings an operator has since accepted, as they came."""
    held = archive.newest() if accepted else None
    if held is None or held.suspects.empty:
        return None
    name, suspects = archive.chain.target, held.suspects[held.suspects["flag"] != Flag.GROSS_RANGE]
    sites = held.space["site"].to_numpy()[suspects["place"]] if "site" in held.dims else None
    chosen = [
        suspects["time"].between(pd.Timestamp(a.first), pd.Timestamp(a.last))
        & (a.site is None or sites == a.site)
        for a in accepted
    ]
    days = pd.DatetimeIndex(suspects["time"][np.any(chosen, axis=0)].unique())
    if days.empty:
        return None
    values = held.received(name, days)
    return Fields(values, _ledger(held, name, days)).with_values(values)


def _received(held: Contents | None, new: Fields, days: pd.DatetimeIndex) -> xr.DataArray:
    if held is None or not held.has(new.name):
        return new.values.reindex(time=days)
    received = held.received(new.name, days)
    if "site" in received.dims:  # a table may have gained sites
        sites = {name: c for name, c in new.values.coords.items() if name != "time"}
        received = received.reindex(site=new.values["site"]).assign_coords(sites)
    received.data[days.get_indexer(new.times)] = new.values.to_numpy()
    return received


def _accepted(received: xr.DataArray, accepted: list[Acceptance]) -> Flags:
    mask, days = np.zeros(received.shape, bool), times_of(received)
    for one in accepted:
        rows = days.slice_indexer(pd.Timestamp(one.first), pd.Timestamp(one.last))
        sites = slice(None) if one.site is None else received["site"].to_numpy() == one.site
        mask[rows, sites] = True
    return mask


def _failed(archive: Archive, suspects: pd.DataFrame) -> pd.DataFrame:
    """Keep the readings of the days and tests that Great Expectations fails."""
    from oceancast.ingest import gate

    tests = suspects["flag"].map({flag.value: flag.name.lower() for flag in FLAG_REASONS})
    counts = pd.crosstab(suspects["time"], tests)
    failed = gate.judge_readings(archive, counts)
    return suspects[pd.MultiIndex.from_arrays([suspects["time"], tests]).isin(failed)]


def _ledger(held: Contents, name: str, days: pd.DatetimeIndex) -> pd.DataFrame:
    columns = ("source", "version", "provisional")
    return pd.DataFrame({column: held.ledger(column)[name].loc[days] for column in columns})
