"""Put a finished run in the store, so that no reader ever sees half of it.

The run's files go up first, ending with `run.json`. Then come the lists that link to them, and
the pointer moves last. A folder without `run.json` was cut short: nothing links to it, and the
next attempt replaces it. A folder with one is never written again.
"""

import hashlib
import logging
from pathlib import Path

from oceancast.config import Region
from oceancast.fingerprint import fingerprint
from oceancast.products import stac
from oceancast.products.labels import credit
from oceancast.storage.own_series import own_digests
from oceancast.storage.published import (
    CHECKSUMS,
    FORECAST,
    ITEM,
    RECEIPT,
    Index,
    Latest,
    Release,
    is_uploaded,
    product_folder,
    read_index,
)
from oceancast.storage.registry import ModelVersion
from oceancast.storage.runs import Run
from oceancast.storage.weather import weather_digest
from oceancast.variables import Chain

log = logging.getLogger(__name__)

ALERTS_ONLY = {"watch_chance", "stale_after_days", "stale_after_months"}  # shape no run's files


def plan_release(run: Run, model: ModelVersion) -> Release:
    """Return the date's newest version if nothing has changed since, and else the next one.

    A replay can stand for no live run. A version whose folder was deleted keeps its number.
    """
    folder, identity = product_folder(run.region, run.chain), _identity(run, model)
    known = [
        folder.load(f"{run.issued}/{name}/{RECEIPT}", Release)
        for name in folder.names(str(run.issued))
    ]
    known.append(read_index(run.region, run.chain).newest(run.issued))
    newest = max(filter(None, known), key=lambda release: release.version, default=None)
    if newest and newest.fingerprint == identity and (newest.mode, run.mode) != ("replay", "live"):
        return newest
    return Release(
        issued=run.issued,
        version=newest.version + 1 if newest else 1,
        fingerprint=identity,
        snapshot=run.snapshot,
        model=model.number,
        mode=run.mode,
    )


def _identity(run: Run, model: ModelVersion) -> str:
    """Digest all that a product's content depends on."""
    region = run.region
    settings = region.model_dump(mode="json", include={"sites", "simulated", "publisher"})
    rules = region.heatwaves.model_dump(exclude=ALERTS_ONLY)
    provider = run.archive.forecasts(run.snapshot, run.calendar[-1:])
    return fingerprint(
        run.input_digest(run.issued),
        provider is not None,
        weather_digest(run),
        model.forecaster,
        model.calibration(run.issued),
        settings,
        rules if run.chain.name == "physics" else None,
        credit(region, run.chain),
        *own_digests(run),
    )


def publish(run: Run, release: Release, files: Path) -> None:
    """Publish the files in a local folder. The caller holds the chain's lock."""
    region, chain = run.region, run.chain
    if not is_uploaded(region, chain, release):
        _upload(run, release, files)
    index = read_index(region, chain)
    while index.runs and not is_uploaded(region, chain, index.runs[-1]):
        log.warning("The run %s has been deleted, and is no longer listed", index.runs.pop().folder)
    index.add(release)
    write_lists(region, chain, index)


def write_lists(region: Region, chain: Chain, index: Index) -> None:
    """Write the index, the STAC catalogue and `latest.json`, which names the newest issue date."""
    folder, newest = product_folder(region, chain), index.runs[-1]
    folder.save("runs.json", index)
    stac.write_catalogue(region, chain, index)
    pointer = Latest(
        issued=newest.issued,
        version=newest.version,
        forecast=f"{newest.folder}/{FORECAST}",
        item=f"{newest.folder}/{ITEM}",
        checksums=f"{newest.folder}/{CHECKSUMS}",
        simulated=region.simulated,
        mode=newest.mode,
    )
    folder.save("latest.json", pointer)


def _upload(run: Run, release: Release, files: Path) -> None:
    folder = product_folder(run.region, run.chain) / release.folder
    run.archive.keep(release.snapshot)
    folder.delete("")
    paths = sorted(path for path in files.rglob("*") if path.is_file())
    contents = {path.relative_to(files).as_posix(): path.read_bytes() for path in paths}
    checksums = (f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in contents.items())
    folder.write_all(contents | {CHECKSUMS: "".join(checksums).encode()}, final=True)
    folder.save(RECEIPT, release)
    log.info("Published %s", folder.locate(FORECAST))
