"""Monthly ocean colour from NASA, each month from the first configured sensor that has it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.config.region import Colour
from oceancast.errors import CredentialsError, InputError, SourceError
from oceancast.readers.inputs import missing_variable
from oceancast.readers.source_file import SourceFile
from oceancast.sources import earthdata_client as client
from oceancast.sources.backfill import announce
from oceancast.sources.earthdata_client import Granule
from oceancast.sources.offsets import Terms, fit_offset, remove_offset, stored_offset
from oceancast.sources.places import archive_space, on_space, require_size
from oceancast.steps import Step
from oceancast.storage.archive import Archive
from oceancast.storage.archive.contents import ORIGIN
from oceancast.storage.archive.writing import Batch, Fields

log = logging.getLogger(__name__)

CELLS_A_DEGREE = 24
FILE_BYTES = 50e6  # roughly
OVERLAP_MONTHS, FEWEST_OVERLAP_MONTHS = 24, 3
BATCH_MONTHS = 6
FAILURES_IN_A_ROW = 3  # after which the service, and not a file, is taken to be at fault

Months = dict[pd.Timestamp, Granule]


def batches(archive: Archive, today: date, as_of: date | None) -> Iterator[Batch]:
    section, chain, box = archive.region.section(archive.chain), archive.chain, archive.region.bbox
    assert isinstance(section, Colour)
    assert box is not None
    cells = int(((box[2] - box[0]) % 360) * (box[3] - box[1]) * CELLS_A_DEGREE**2)
    require_size(cells, Step.MONTH)
    client.log_in()
    names = archive.region.variables(chain)
    catalogue = {name: _search(section, name, required=name == chain.target) for name in names}
    if not any(catalogue[chain.target].values()):
        raise SourceError(f"NASA lists no monthly {chain.target}. Check the sensors' collections.")

    # A near-real-time file may appear before its month has ended.
    end = Step.MONTH.ended_by(min(today - date.resolution, as_of or today))
    wanted = _wanted(archive, catalogue, pd.Timestamp(section.start or ORIGIN), end)
    files = len({granule.url for _, granule in wanted})
    months = sorted({granule.month for _, granule in wanted})
    if len(months) > 12:
        announce(f"{files:,} global files", files * FILE_BYTES, len(wanted) * cells)
    reader = _Reader(archive, catalogue)
    for first in range(0, len(months), BATCH_MONTHS):
        span = months[first : first + BATCH_MONTHS]
        yield reader.batch([(name, g) for name, g in wanted if g.month in span])
        if reader.failures >= FAILURES_IN_A_ROW:
            raise SourceError("NASA's files cannot be downloaded now. The next run tries again.")


def _search(section: Colour, name: str, *, required: bool) -> dict[str, Months]:
    """Return the files of each sensor that measures a variable."""
    try:
        return {
            sensor: client.search(sensor, collection)
            for sensor in section.sensors
            if (collection := section.collections_of(sensor).get(name))
        }
    except SourceError as error:
        if required:
            raise
        log.warning("Going on without new %s. %s", name, error)
        return {}


def _wanted(
    archive: Archive,
    catalogue: dict[str, dict[str, Months]],
    start: pd.Timestamp,
    end: pd.Timestamp,
) -> list[tuple[str, Granule]]:
    """Choose each month's file, and leave out those that the archive has, or has a better of."""
    held = archive.newest()
    sources, versions = (held.ledger(c) if held else pd.DataFrame() for c in ("source", "version"))
    wanted = []
    for name, by_sensor in catalogue.items():
        order = list(by_sensor)
        best = {month: g for sensor in order[::-1] for month, g in by_sensor[sensor].items()}
        for month, granule in sorted(best.items()):
            if month in sources.index:
                source = sources.loc[month, name]
                is_better = source in order[: order.index(granule.sensor)]
                if is_better or (source, versions.loc[month, name]) == (
                    granule.sensor,
                    _version(granule),
                ):
                    continue
            if start <= month <= end:
                wanted.append((name, granule))
    return wanted


def _version(granule: Granule) -> str:
    return f"{'NRT' if granule.provisional else 'refined'} {granule.revision}"


@dataclass
class _Reader:
    archive: Archive
    catalogue: dict[str, dict[str, Months]]
    failures: int = 0
    places: xr.Dataset | None = None
    offsets: dict[str, Terms] = field(default_factory=dict)

    def batch(self, wanted: list[tuple[str, Granule]]) -> Batch:
        batch = Batch()
        found: dict[str, list[tuple[xr.DataArray, Granule]]] = {}
        for granule in dict.fromkeys(sorted((g for _, g in wanted), key=lambda g: g.month)):
            if self.failures >= FAILURES_IN_A_ROW:
                break
            names = [name for name, other in wanted if other == granule]  # PACE's hold several
            try:
                images = [
                    self.adjusted(batch, image, granule) for image in self.cut(granule, names)
                ]
            except CredentialsError:
                raise
            except (InputError, SourceError) as error:
                fault = str(error).rpartition(".nc: ")[2]
                batch.unreadable += [(granule.month, n, granule.sensor, fault) for n in names]
                continue
            for name, image in zip(names, images, strict=True):
                found.setdefault(name, []).append((image, granule))
        for pairs in found.values():
            about = ((g.sensor, _version(g), g.provisional) for _, g in pairs)
            values = xr.concat([image for image, _ in pairs], "time")
            batch.fields.append(Fields.of(values, *map(list, zip(*about, strict=True))))
        return batch

    def cut(self, granule: Granule, names: list[str]) -> list[xr.DataArray]:
        self.failures += 1
        with client.downloaded(granule) as path:
            self.failures = 0
            file = SourceFile(path, self.archive.region.bbox)
            if absent := [name for name in names if not file.find(name)]:
                raise missing_variable(absent[0], [file])
            record = file.read({name: name for name in names}, np.arange(1))
        if self.places is None:
            self.places = archive_space(file.space, self.archive.newest(), Step.MONTH)
        record = record.assign_coords(time=pd.DatetimeIndex([granule.month]).as_unit("ns"))
        return [on_space(record[name], self.places) for name in names]

    def adjusted(self, batch: Batch, image: xr.DataArray, granule: Granule) -> xr.DataArray:
        name = str(image.name)
        by_sensor = self.catalogue[name]
        reference = next(months for months in by_sensor.values() if months)
        if reference is by_sensor[granule.sensor]:
            return image
        key = f"{name}-{granule.sensor}"
        if key not in self.offsets:
            terms = stored_offset(self.archive.newest(), key)
            if terms is None:
                terms = batch.offsets[key] = self.measure(
                    name, reference, by_sensor[granule.sensor]
                )
            self.offsets[key] = terms
        return remove_offset(image, self.offsets[key])

    def measure(self, name: str, reference: Months, other: Months) -> Terms:
        overlap = sorted(reference.keys() & other.keys())[-OVERLAP_MONTHS:]
        if len(overlap) < FEWEST_OVERLAP_MONTHS:
            raise InputError("its sensor overlaps the first too little to measure their offset")
        log.info("Measuring the sensors' offset in %s over %d months", name, len(overlap))
        first, second = (
            xr.concat([self.cut(months[month], [name])[0] for month in overlap], "time")
            for months in (reference, other)
        )
        return fit_offset(first, second)
