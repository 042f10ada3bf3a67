"""Keep every standing forecast in one Zarr store, at a key that never changes.

Readers take all metadata from the root `zarr.json`, so writing that one key commits an update. A
new date's chunks lie beyond the old shape, where no reader looks. Any other change would overwrite
chunks in use, so it goes to a second set. Zarr lets keys be spelled `c/0/0` or `c.0.0`, and the
root says which: the set that is not named is brought up to date, and then the root names it.
"""

import json

from oceancast.config import Region
from oceancast.fingerprint import fingerprint
from oceancast.products.history.encoding import ROOT, CubeEncoder, fields_of, places_of
from oceancast.products.history.ledger import Chunks, Ledger, save_ledger
from oceancast.storage.published import CUBE, Release, product_folder, read_forecast
from oceancast.storage.store import Store
from oceancast.variables import Chain

OTHER = {"/": ".", ".": "/"}
# Dropping the first date moves every chunk, so it waits until this share of dates has expired.
TRIM_SHARE = 0.1


def update_cube(region: Region, chain: Chain, runs: list[Release], ledger: Ledger) -> None:
    """Make the cube hold `runs`, on the places of the last. It may be killed at any point."""
    cube = product_folder(region, chain) / CUBE
    separator, committed = _committed(cube, chain)
    shown = ledger.cube.get(separator, Chunks())
    if committed != _identity(shown):  # the ledger is of no help, so all is written anew
        ledger.cube, shown = {}, Chunks()
    spare = ledger.cube.get(OTHER[separator])
    if spare and (spare.places, spare.runs[:1]) != (shown.places, shown.runs[:1]):
        del ledger.cube[OTHER[separator]]  # it holds what has expired, and nothing to reuse
        save_ledger(region, chain, ledger)
        _delete_chunks(cube, OTHER[separator])
    expired = [run for run in shown.runs if run.issued < runs[0].issued]
    if len(expired) >= TRIM_SHARE * len(shown.runs):
        expired = []
    if shown.runs == expired + runs:
        return
    newest = read_forecast(region, chain, runs[-1], fields_of(chain))
    if newest is None:  # its folder was deleted, and housekeeping will take it off the list
        return
    if not newest[chain.published_as].size:  # every series of the table is a client's
        cube.delete("")
        return

    places = fingerprint(places_of(newest, chain).to_dict()["coords"])
    reusable = shown.runs if shown.places == places else []
    wanted = Chunks(places=places, runs=(expired if reusable else []) + runs)
    only_grows = bool(reusable) and wanted.runs[: len(reusable)] == reusable
    target = separator if only_grows or not committed else OTHER[separator]
    done = _common_start(ledger.cube.get(target, Chunks()), wanted)
    if not only_grows:
        ledger.cube[target] = Chunks(places=places, runs=wanted.runs[:done])
        save_ledger(region, chain, ledger)  # before any chunk that it listed is overwritten
    if not done:
        _delete_chunks(cube, target)

    encoder = CubeEncoder(newest, chain, wanted.runs, target, _identity(wanted))
    old_slots = {run.model_dump_json(): slot for slot, run in enumerate(reusable)}
    for slot, run in list(enumerate(wanted.runs))[done:]:
        if (old := old_slots.get(run.model_dump_json())) is not None:
            keys = zip(encoder.keys(slot, target), encoder.keys(old, separator), strict=True)
            cube.write_all({new: content for new, key in keys if (content := cube.read(key))})
        elif run == runs[-1]:
            cube.write_all(encoder.chunks(slot, newest))
        else:
            cube.write_all(
                encoder.chunks(slot, read_forecast(region, chain, run, fields_of(chain)))
            )
    cube.write_all(encoder.coordinates)
    ledger.cube[target] = wanted
    save_ledger(region, chain, ledger)
    cube.write_all(encoder.array_metadata)
    cube.write(ROOT, encoder.root)


def _identity(chunks: Chunks) -> str:
    return fingerprint(chunks.model_dump(mode="json"))


def _committed(cube: Store, chain: Chain) -> tuple[str, str | None]:
    """Return the separator that readers now use, and the identity of what they see."""
    content = cube.read(ROOT)
    if content is None:
        return "/", None
    root = json.loads(content)
    array = root["consolidated_metadata"]["metadata"][chain.published_as]
    return array["chunk_key_encoding"]["configuration"]["separator"], root["attributes"]["id"]


def _common_start(held: Chunks, wanted: Chunks) -> int:
    """Count the first dates that a set of chunks already has right."""
    pairs = list(zip(held.runs, wanted.runs, strict=False)) if held.places == wanted.places else []
    return next((slot for slot, (old, new) in enumerate(pairs) if old != new), len(pairs))


def _delete_chunks(cube: Store, separator: str) -> None:
    for array in cube.names():
        for name in cube.names(array) if array != ROOT else ():
            if name == "c" if separator == "/" else name.startswith("c."):
                cube.delete(f"{array}/{name}")
