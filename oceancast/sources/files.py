"""The user's own files. Only those that changed since the last run are opened."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel, Field

from oceancast.arrays import Flags
from oceancast.errors import InputError, StoreError
from oceancast.fingerprint import fingerprint
from oceancast.readers import inputs, space
from oceancast.readers.files import find_files
from oceancast.readers.inputs import Selection
from oceancast.readers.source_file import SourceFile
from oceancast.sources.places import archive_space
from oceancast.steps import FEWEST_STEPS, Step, times_of
from oceancast.storage.archive import Archive
from oceancast.storage.archive.contents import ORIGIN
from oceancast.storage.archive.writing import Batch, Fields
from oceancast.storage.quarantine import changing_quarantine, load_quarantine
from oceancast.storage.store import Document, state

log = logging.getLogger(__name__)

Span = tuple[date, date]

BATCH_VALUES = 100_000_000
MOST_DELETED_DAYS = 62  # from the end of a file; one that lost more is taken to be cut short
ALIASES = {  # tried when the config does not name a variable
    "thetao": ("sst", "analysed_sst", "sea_surface_temperature", "tos", "temp", "temperature"),
    "bottomT": ("tob",),
    "chlor_a": ("chl", "chla", "chl_a", "chlorophyll", "chlorophyll_a"),
}


class SeenFile(BaseModel):
    stamp: str
    first: date = date.max
    last: date = date.min


class Seen(Document):
    settings: str
    until: date = date.min  # later steps had not ended, and were left out
    files: dict[str, SeenFile] = Field(default_factory=dict)


def batches(archive: Archive, today: date, as_of: date | None) -> Iterator[Batch]:
    section, step = archive.region.section(archive.chain), archive.chain.step
    seen, quarantine = _recall(archive), load_quarantine(archive)
    ended = step.ended_by(as_of if as_of and as_of > today else today - date.resolution).date()
    stamps = {path: _stamp(path) for path in find_files(section.paths)}
    known = {path: seen.files.get(str(path), SeenFile(stamp="")) for path in stamps}
    changed = [path for path in stamps if known[path].stamp != stamps[path]]
    again = [r.time for r in quarantine.refused] if changed or quarantine.has_appeal else []
    if seen.until < (last := min(ended, max(file.last for file in known.values()))):
        again += list(step.calendar(step.shift(seen.until, 1), last).date)
    if not (changed or again or quarantine.unreadable):
        return

    if changed:
        log.info("Reading %d file(s)", len(changed))
    faults: dict[Path, str] = {}
    selections = open_selections(archive, changed, faults, first=not seen.files)
    spans = {
        selection.file.path: _span(selection, known[selection.file.path])
        for selection in selections
    }
    for span in spans.values():
        again += list(step.calendar(*span).date)
    times = _observed(_steps([], pd.DatetimeIndex(again), section.start), ended, step)
    overlapping = [
        p
        for p in stamps
        if p not in changed and _within(times, (known[p].first, known[p].last)).any()
    ]
    others = open_selections(archive, overlapping, faults, first=False)
    selections += others
    spans |= {o.file.path: (o.times.min().date(), o.times.max().date()) for o in others}
    if selections:
        yield from _read(archive, selections, spans, times, faults)

    for path in stamps.keys() - faults.keys():
        known[path] = known[path].model_copy(update={"stamp": stamps[path]})
    for selection in selections:
        path, span = (
            selection.file.path,
            (selection.times.min().date(), selection.times.max().date()),
        )
        known[path] = SeenFile(stamp=stamps[path], first=span[0], last=span[1])
    for path, fault in faults.items():
        log.warning("Quarantined %s: %s", path, fault)
        known[path] = known[path].model_copy(update={"stamp": ""})  # it is tried at every run
    with changing_quarantine(archive) as quarantine:
        quarantine.unreadable = {str(path): fault for path, fault in sorted(faults.items())}
    files = {str(path): file for path, file in known.items()}
    after = Seen(settings=seen.settings, until=ended, files=files)
    if after != seen:
        state(archive.region).save(_key(archive), after)


def _key(archive: Archive) -> str:
    return f"files/{archive.name}.json"


def _recall(archive: Archive) -> Seen:
    """Return what was read before. A damaged record of that only costs reading it all again."""
    section = archive.region.section(archive.chain)
    nothing = Seen(settings=fingerprint(section.variables, section.start))
    if archive.head() is None:
        return nothing
    try:
        seen = state(archive.region).load(_key(archive), Seen)
    except StoreError:
        return nothing
    return seen if seen and seen.settings == nothing.settings and seen.until > ORIGIN else nothing


def _span(selection: Selection, before: SeenFile) -> Span:
    """Return the period that a file speaks for: its own, and any last rows deleted from it.

    A file that has dropped its early steps, or is now of another period, withdraws nothing.
    """
    first, last = selection.times.min().date(), selection.times.max().date()
    return first, before.last if 0 < (before.last - last).days <= MOST_DELETED_DAYS else last


def open_selections(
    archive: Archive, paths: list[Path], faults: dict[Path, str] | None = None, *, first: bool
) -> list[Selection]:
    """Check the files' names, units and steps, without reading their values.

    A file's fault is noted in `faults`, or without that is raised. On the `first` reading, the
    files must hold every variable that the config names.
    """
    chain, named = archive.chain, archive.region.section(archive.chain).variables
    choices = {
        name: (named[name],) if name in named else (name, *ALIASES.get(name, ()))
        for name in archive.region.variables(chain)
    }
    files, selections = [], []
    for path in paths:
        with _noting_fault(path, faults):
            files.append(file := SourceFile(path, archive.region.bbox))
            found = {ours: next(filter(None, map(file.find, n)), "") for ours, n in choices.items()}
            if names := {ours: theirs for ours, theirs in found.items() if theirs}:
                for ours, theirs in names.items():
                    file.conversion(ours, theirs)
                selections.append(Selection(file, names, inputs.floor(file, chain.step)))
            elif not first:
                log.warning("%s holds none of the %s variables", path, chain.name)
    absent = [
        n
        for n in (chain.target, *named)
        if not any(n in selection.names for selection in selections)
    ]
    is_new = first and archive.head() is None
    if is_new and absent and faults:
        raise InputError("{}: {}".format(*min(faults.items())))
    if first and absent and not faults:
        fault = inputs.missing_variable(choices[absent[0]][0], files)
        raise InputError(
            f'{fault} Name it under [{chain.name}] as variables = {{ {absent[0]} = "..." }}.'
        )
    if is_new:
        _require_a_record([o for o in selections if chain.target in o.names], chain.step)
    return selections


@contextmanager
def _noting_fault(path: Path, faults: dict[Path, str] | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if faults is None:
            raise
        faults[path] = str(error).removeprefix(f"{path}: ")


def _require_a_record(selections: list[Selection], step: Step) -> None:
    times = _steps(selections, pd.DatetimeIndex([]), None)
    path = selections[0].file.path
    if len(times) < FEWEST_STEPS:
        raise InputError(
            f"{path}: the input has {len(times)} {step}(s), and a forecast needs at least "
            f"{FEWEST_STEPS}. Give a longer record."
        )
    if step is Step.DAY and Step.of(times) is Step.MONTH:
        raise InputError(f"{path}: it is monthly, and [physics] needs daily values. Use [colour].")


def _steps(
    selections: list[Selection], more: pd.DatetimeIndex, start: date | None
) -> pd.DatetimeIndex:
    times = pd.DatetimeIndex(
        np.unique(np.concatenate([more.as_unit("ns"), *(o.times for o in selections)]))
    )
    return times[times >= pd.Timestamp(start or ORIGIN)]


def _observed(times: pd.DatetimeIndex, ended: date, step: Step) -> pd.DatetimeIndex:
    """A file can run on into today or a provider's forecast, which must not pass for the sea."""
    is_over = times <= pd.Timestamp(ended)
    if not is_over.all():
        log.warning("Left out %d %s(s) that have not ended yet", (~is_over).sum(), step)
    return times[is_over]


def _within(times: pd.DatetimeIndex, span: Span) -> Flags:
    days = times.to_numpy().astype("datetime64[D]")
    return (np.datetime64(span[0]) <= days) & (days <= np.datetime64(span[1]))


def _stamp(path: Path) -> str:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return fingerprint([(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)])


def _read(
    archive: Archive,
    selections: list[Selection],
    spans: dict[Path, Span],
    times: pd.DatetimeIndex,
    faults: dict[Path, str],
) -> Iterator[Batch]:
    """Yield the steps in batches. A file that turns out to be unusable is added to `faults`."""
    chain = archive.chain
    places = archive_space(inputs.shared_space(selections), archive.newest(), chain.step)
    for selection in selections:
        with _noting_fault(selection.file.path, faults):
            if space.locate(places, selection.file.space) is None:
                raise InputError(inputs.other_grid(selection.file, places))
    names = [
        name for name in chain.variables if any(name in selection.names for selection in selections)
    ]
    size = max(1, BATCH_VALUES // (len(names) * int(np.prod(list(places.sizes.values())))))
    for first in range(0, len(times), size):
        steps = times[first : first + size]
        while True:
            usable = [(o, spans[o.file.path]) for o in selections if o.file.path not in faults]
            try:
                found = [_fields(archive, usable, name, places, steps) for name in names]
                break
            except InputError as error:  # a damaged chunk shows only when it is read
                path = next((p for p in spans if str(error).startswith(f"{p}: ")), None)
                if path is None or (len(usable) == 1 and archive.head() is None):
                    raise
                faults[path] = str(error).removeprefix(f"{path}: ")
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
        covered[_within(steps, span)] |= sites
    held, owners = archive.newest(), pd.Series("", steps)
    if held and held.has(name):
        owners = held.ledger("source")[name].reindex(steps, fill_value="")
        if "site" in places.dims and not covered.all():  # their files are gone, or unreadable
            earlier = held.received(name, steps).reindex(site=places["site"])
            values = values.where(covered, earlier.to_numpy())
    is_blank = values.isnull().all(space.axes_of(places)).to_numpy()
    is_theirs = owners.isin([_origin(selection.file)[0] for selection, _ in usable]).to_numpy()
    # A blank step only means "not measured", but a blank map of the target is worth reporting.
    is_map = name == archive.chain.target and "lat" in values.dims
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
    selections = [selection for selection in selections if selection.times.isin(steps).any()]
    if not selections:
        dims = ("time", *space.axes_of(places))
        return xr.DataArray(np.nan, {"time": steps, **places.coords}, dims, name), ledger
    values, origins = inputs.combine(selections, name, places, steps)
    about = {id(selection): _origin(selection.file) for selection in selections}
    found = pd.DataFrame([about[id(o)] for o in origins], times_of(values), ledger.columns)
    ledger.loc[found.index] = found
    return values.rename(name).reindex(time=steps, copy=False), ledger


def _origin(file: SourceFile) -> tuple[str, str, bool]:
    source = file.product.sensor if file.product else file.path.name
    return source, file.version, file.is_provisional
