"""Try everything outside the program that a region relies on, and change none of it."""

import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from oceancast.alerts.delivery.webhook import Endpoint
from oceancast.cluster import on_dask
from oceancast.config import Region
from oceancast.config.alerting import Webhook
from oceancast.config.region import Colour
from oceancast.errors import SourceError, StoreError
from oceancast.model_store.triples import read_triples
from oceancast.readers.files import find_files
from oceancast.readers.inputs import shared_space
from oceancast.sources.files import open_selections
from oceancast.sources.places import archive_space, require_size
from oceancast.storage.archive import Archive
from oceancast.storage.ownership import require_ownership
from oceancast.storage.store import state
from oceancast.variables import Chain


def checks(region: Region, config: Path) -> Iterator[tuple[str, Callable[[], str]]]:
    """Yield each check's name, and a call that says what it found or raises what is wrong."""
    yield "store", partial(_store, region, config)
    for chain in region.chains:
        source = region.section(chain).source
        yield f"{chain.name} from {source}", partial(SOURCES[source], region, chain)
    if region.colour and (triples := region.colour.triples):
        yield "triples", lambda: f"{len(read_triples(triples))} in {triples}"
    for hook in region.webhooks:
        yield f"webhook {hook.url_env}", partial(_webhook, hook)
    if address := region.operations.dask_address:
        yield "Dask", partial(_dask, address)


def _store(region: Region, config: Path) -> str:
    require_ownership(region, config)
    store, key = state(region), f"locks/doctor-{uuid.uuid4().hex}"
    is_exclusive = store.create(key, b"first") and not store.create(key, b"second")
    store.delete(key)
    if not is_exclusive:
        raise StoreError("It ignores conditional writes, which keep two runs apart. Use another.")
    return f"{region.store} can be written"


def _files(region: Region, chain: Chain) -> str:
    paths = find_files(region.section(chain).paths)
    selections = open_selections(Archive(region, chain), paths, first=True)
    archive_space(shared_space(selections), Archive(region, chain).newest(), chain.step)
    names = ", ".join(n for n in chain.variables if any(n in offer.names for offer in selections))
    first, last = min(o.times.min() for o in selections), max(o.times.max() for o in selections)
    return f"{len(paths)} file(s) with {names}, {first:%Y-%m-%d} to {last:%Y-%m-%d}"


def _copernicus(region: Region, chain: Chain) -> str:
    from oceancast.sources import copernicus_client as client

    assert region.bbox is not None
    client.credentials()
    history = client.describe(client.MULTI_YEAR, {chain.target: chain.target})
    field = client.fetch(history, history.days[-1:], region.bbox)[chain.target]
    require_size(field.size, chain.step)
    if not field.count():
        raise SourceError("The login works, but the bbox holds no sea.")
    ends = [client.describe(*entry).days[-1] for entry in client.ANALYSES.items()]
    return f"multi-year to {history.days[-1]:%Y-%m-%d}, analysis-forecast to {min(ends):%Y-%m-%d}"


def _earthdata(region: Region, chain: Chain) -> str:
    from oceancast.sources import earthdata_client as client

    section = region.section(chain)
    assert isinstance(section, Colour)
    client.log_in()
    months = {
        sensor: client.search(sensor, collection)
        for sensor in section.sensors
        if (collection := section.collections_of(sensor).get(chain.target))
    }
    if not any(months.values()):
        raise SourceError(f"The login works, but NASA lists no monthly {chain.target}.")
    return ", ".join(f"{name} to {max(found):%Y-%m}" for name, found in months.items() if found)


def _webhook(hook: Webhook) -> str:
    Endpoint.of(hook).knock()
    return "its server answers; `oceancast alerts test` sends it a message"


def _dask(address: str) -> str:
    with on_dask(address):
        return "the scheduler answers"


SOURCES = {"files": _files, "copernicus": _copernicus, "earthdata": _earthdata}
