"""The user's own files. Only those that changed since the last run are opened."""

import logging
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel, Field

from oceancast.errors import InputError
from oceancast.fingerprint import fingerprint
from oceancast.steps import FEWEST_STEPS, Step
from oceancast.tasks.archive import Archive
from oceancast.tasks.archive.contents import ORIGIN
from oceancast.tasks.archive.writing import Batch, Fields
from oceancast.tasks.quarantine import read_quarantine
from oceancast.tasks.readers import inputs, space
from oceancast.tasks.readers.files import find_files
from oceancast.tasks.readers.inputs import Offer
from oceancast.tasks.readers.piece import Piece
from oceancast.tasks.sources.places import archive_space
from oceancast.tasks.store import Document, state

log = logging.getLogger(__name__)

BATCH_VALUES = 100_000_000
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
    files: dict[str, SeenFile] = Field(default_factory=dict)


def batches(archive: Archive, today: date, as_of: date | None) -> Iterator[Batch]:
    section, store = archive.region.section(archive.chain), state(archive.region)
    key, settings = f"files/{archive.name}.json", fingerprint(section.variables, section.start)
    seen = store.load(key, Seen) if archive.head() else None
    known = seen.files if seen and seen.settings == settings else {}
    stamps = {path: _stamp(path) for path in find_files(section.paths)}
    changed = [p for p in stamps if str(p) not in known or known[str(p)].stamp != stamps[p]]
    if not changed:
        return

    log.info("Reading %d file%s", len(changed), "s" * (len(changed) > 1))
    offers = open_offers(archive, changed, first=not known)
    retried = [refusal.time for refusal in read_quarantine(archive)]
    times = _steps(offers, pd.DatetimeIndex(retried), section.start)
    times = _observed(times, archive.chain.step, max(today, as_of or today))
    unchanged = {path: known[str(path)] for path in stamps.keys() - set(changed)}
    overlapping = [p for p, file in unchanged.items() if _overlaps(file, times)]
    offers += open_offers(archive, sorted(overlapping), first=False)
    if offers:
        yield from _read(archive, offers, times)

    files = {str(path): unchanged.get(path, SeenFile(stamp=stamps[path])) for path in stamps}
    for offer in offers:
        span = {"first": offer.times.min().date(), "last": offer.times.max().date()}
        files[str(offer.piece.path)] = SeenFile(stamp=stamps[offer.piece.path], **span)
    store.save(key, Seen(settings=settings, files=files))


def open_offers(archive: Archive, paths: list[Path], *, first: bool) -> list[Offer]:
    """Check the files' names, units and steps, without reading their values."""
    chain, named = archive.chain, archive.region.section(archive.chain).variables
    pieces = [Piece(path, archive.region.bbox) for path in paths]
    choices = {
        name: (named[name],) if name in named else (name, *ALIASES.get(name, ()))
        for name in archive.region.variables(chain)
    }
    offers = []
    for piece in pieces:
        found = {ours: next(filter(None, map(piece.find, n)), None) for ours, n in choices.items()}
        if names := {ours: theirs for ours, theirs in found.items() if theirs}:
            offers.append(Offer(piece, names, inputs.floor(piece, chain.step)))
            for ours, theirs in names.items():
                piece.conversion(ours, theirs)
        elif not first:
            log.warning("%s holds none of the %s variables", piece.path, chain.name)
    if first:
        for name in (chain.target, *named):
            if not any(name in offer.names for offer in offers):
                fault = inputs.missing_variable(choices[name][0], pieces)
                raise InputError(
                    f'{fault} Name it under [{chain.name}] as variables = {{ {name} = "..." }}.'
                )
        _require_a_record([o for o in offers if chain.target in o.names], chain.step)
    return offers


def _require_a_record(offers: list[Offer], step: Step) -> None:
    times = _steps(offers, pd.DatetimeIndex([]), None)
    path = offers[0].piece.path
    if len(times) < FEWEST_STEPS:
        raise InputError(
            f"{path}: the input has {len(times)} {step}(s), and a forecast needs at least "
            f"{FEWEST_STEPS}. Give a longer record."
        )
    if step is Step.DAY and Step.of(times) is Step.MONTH:
        raise InputError(f"{path}: it is monthly, and [physics] needs daily values. Use [colour].")


def _steps(offers: list[Offer], more: pd.DatetimeIndex, start: date | None) -> pd.DatetimeIndex:
    times = pd.DatetimeIndex(
        np.unique(np.concatenate([more.as_unit("ns"), *(o.times for o in offers)]))
    )
    return times[times >= pd.Timestamp(start or ORIGIN)]


def _observed(times: pd.DatetimeIndex, step: Step, today: date) -> pd.DatetimeIndex:
    """A provider's file can run on into its own forecast, which must not pass for the sea."""
    ended = times <= step.ended_by(today)
    if not ended.all():
        log.warning("Left out %d %s(s) that have not ended by %s", (~ended).sum(), step, today)
    return times[ended]


def _overlaps(file: SeenFile, times: pd.DatetimeIndex) -> bool:
    first, last = np.array([file.first, file.last], "datetime64[D]")
    days = times.to_numpy().astype("datetime64[D]")
    return bool(((first <= days) & (days <= last)).any())


def _stamp(path: Path) -> str:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return fingerprint([(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)])


def _read(archive: Archive, offers: list[Offer], times: pd.DatetimeIndex) -> Iterator[Batch]:
    chain = archive.chain
    places = archive_space(inputs.shared_space(offers), archive.newest(), chain.step)
    for offer in offers:
        if space.locate(places, offer.piece.space) is None:
            raise InputError(inputs.other_grid(offer.piece, places))
    names = [name for name in chain.variables if any(name in offer.names for offer in offers)]
    size = max(1, BATCH_VALUES // (len(names) * int(np.prod(list(places.sizes.values())))))
    for first in range(0, len(times), size):
        span = times[first : first + size]
        within = [offer for offer in offers if offer.times.isin(span).any()]
        found = [
            _fields(archive, within, name, places, span)
            for name in names
            if any(name in offer.names for offer in within)
        ]
        yield Batch([fields for fields in found if len(fields.times)])


def _fields(
    archive: Archive, offers: list[Offer], name: str, places: xr.Dataset, span: pd.DatetimeIndex
) -> Fields:
    values, origins = inputs.combine(offers, name, places, span)
    pieces = {id(offer): offer.piece for offer in origins}
    about = {
        key: (
            piece.product.sensor if piece.product else piece.path.name,
            str(piece.given.attrs.get("processing_version", "")),
            piece.is_provisional,
        )
        for key, piece in pieces.items()
    }
    fields = Fields.of(
        values.rename(name), *map(list, zip(*(about[id(o)] for o in origins), strict=True))
    )
    # In a table, or a cube of several variables, a blank step only means "not measured".
    is_map_of_target = name == archive.chain.target and "lat" in values.dims
    return fields if is_map_of_target else fields.where(fields.ledger["coverage"].to_numpy() > 0)
