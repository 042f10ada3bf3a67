"""Read the files' values, and withdraw those that they no longer have."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Flags
from oceancast.errors import InputError
from oceancast.readers import inputs, space
from oceancast.readers.combining import Selection, combine
from oceancast.readers.files import fault_in
from oceancast.readers.source_file import SourceFile
from oceancast.sources.files.opening import noting_fault
from oceancast.steps import times_of
from oceancast.storage.archive import Archive
from oceancast.storage.archive.writing import Batch, Fields

Span = tuple[date, date]

BATCH_VALUES = 100_000_000


def within(times: pd.DatetimeIndex, span: Span) -> Flags:
    days = times.to_numpy().astype("datetime64[D]")
    return np.asarray((np.datetime64(span[0]) <= days) & (days <= np.datetime64(span[1])))


def read_batches(
    archive: Archive,
    selections: list[Selection],
    spans: dict[Path, Span],
    places: xr.Dataset,
    times: pd.DatetimeIndex,
    faults: dict[Path, str],
) -> Iterator[Batch]:
    """Yield the steps in batches. A file that turns out to be unusable is added to `faults`."""
    for selection in selections:
        with noting_fault(selection.file.path, faults):
            if space.locate(places, selection.file.space) is None:
                raise InputError(inputs.other_grid(selection.file, places))
    names = [n for n in archive.feed.variables if any(n in s.names for s in selections)]
    size = max(1, BATCH_VALUES // (len(names) * int(np.prod(list(places.sizes.values())))))
    for first in range(0, len(times), size):
        steps = times[first : first + size]
        while True:
            usable = [(s, spans[s.file.path]) for s in selections if s.file.path not in faults]
            try:
                found = [_fields(archive, usable, name, places, steps) for name in names]
                break
            except InputError as error:  # a damaged chunk shows only when it is read
                path = next((p for p in spans if str(error).startswith(f"{p}: ")), None)
                if path is None or (len(usable) == 1 and archive.head() is None):
                    raise
                faults[path] = fault_in(path, error)
        yield Batch([fields for fields in found if len(fields.times)])


def _fields(
    archive: Archive,
    usable: list[tuple[Selection, Span]],
    name: str,
    places: xr.Dataset,
    steps: pd.DatetimeIndex,
) -> Fields:
    """Read a variable. A step that its file no longer has is withdrawn."""
    usable = [(selection, span) for selection, span in usable if name in selection.names]
    values, ledger = _combined([selection for selection, _ in usable], name, places, steps)
    covered = np.zeros((len(steps), places.sizes.get("site", 1)), bool)
    for selection, span in usable:
        at = space.locate(places, selection.file.space) or {}
        sites = at["site"] >= 0 if "site" in at else True
        covered[within(steps, span)] |= sites
    held, owners = archive.newest(), pd.Series("", steps)
    if held and held.has(name):
        owners = held.ledger("source")[name].reindex(steps, fill_value="")
        if "site" in places.dims and not covered.all():  # their files are gone, or unreadable
            earlier = held.received(name, steps).reindex(site=places["site"])
            values = values.where(covered, earlier.to_numpy())
    is_blank = values.isnull().all(space.axes_of(places)).to_numpy()
    is_theirs = owners.isin([_origin(selection.file)[0] for selection, _ in usable]).to_numpy()
    # A blank step only means "not measured", but a blank map of the target is worth reporting.
    is_map = name == archive.feed.target and "lat" in values.dims
    unlisted = (ledger["source"] == "").to_numpy() & ~is_blank  # other sites' days, less one's row
    ledger.loc[unlisted, "source"] = owners[unlisted]
    ledger.loc[is_blank & (is_theirs | (not is_map)), "source"] = ""
    fields = Fields.of(values, *(ledger[column] for column in ledger))
    may_go = is_theirs | (owners == "").to_numpy()
    return fields.where(covered.any(axis=1) & (~fields.withdrawn | may_go))


def _combined(
    selections: list[Selection], name: str, places: xr.Dataset, steps: pd.DatetimeIndex
) -> tuple[xr.DataArray, pd.DataFrame]:
    """Return the values at every step, and where each came from. Steps in no file are blank."""
    ledger = pd.DataFrame({"source": "", "version": "", "provisional": False}, steps)
    if not any(selection.times.isin(steps).any() for selection in selections):
        dims = ("time", *space.axes_of(places))
        return xr.DataArray(np.nan, {"time": steps, **places.coords}, dims, name), ledger
    values, origins = combine(selections, name, places, steps)
    about = {id(selection): _origin(selection.file) for selection in selections}
    found = pd.DataFrame([about[id(s)] for s in origins], times_of(values), ledger.columns)
    ledger.loc[found.index] = found
    return values.rename(name).reindex(time=steps, copy=False), ledger


def _origin(file: SourceFile) -> tuple[str, str, bool]:
    source = file.product.sensor if file.product else file.path.name
    return source, file.version, file.is_provisional
