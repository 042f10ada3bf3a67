"""Try everything outside the program that a region relies on, and change none of it."""

import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from oceancast.alerts.delivery.endpoints import endpoint_of
from oceancast.cluster import on_dask
from oceancast.config import Region
from oceancast.config.alerting import Webhook
from oceancast.config.feeds import depth_role
from oceancast.config.providers import PROVIDERS
from oceancast.config.secrets import secret
from oceancast.errors import ConfigError, StoreError
from oceancast.model_store.triples import read_triples
from oceancast.sources.base import open_source
from oceancast.storage.archive import Archive, archives
from oceancast.storage.ownership import require_ownership
from oceancast.storage.store import state

SURFACE_ONLY = "it has only the surface, and the site's alerts say so"


def checks(region: Region, config: Path) -> Iterator[tuple[str, Callable[[], str]]]:
    """Yield each check's name, and a call that says what it found or raises what is wrong."""
    yield "store", partial(_store, region, config)
    for chain in region.chains:
        for archive in archives(region, chain):
            name = chain.name if archive.role == "sea" else archive.role
            yield f"{name} from {archive.feed.settings.source}", partial(_source, archive)
    if region.physics and not PROVIDERS[source := region.physics.source].level_source:
        for site in region.sites_at_depth:
            yield f"{depth_role(site)} from {source}", lambda: SURFACE_ONLY
    if region.colour and (triples := region.colour.triples):
        yield "triples", lambda: f"{len(read_triples(triples))} in {triples}"
    for hook in region.webhooks:
        yield f"webhook {hook.url_env}", partial(_webhook, hook)
    if variable := region.operations.heartbeat_url_env:
        yield "heartbeat", partial(_heartbeat, variable)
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


def _source(archive: Archive) -> str:
    return open_source(archive, datetime.now(UTC).date()).check()


def _webhook(hook: Webhook) -> str:
    return f"{endpoint_of(hook).knock()}; `oceancast alerts test` sends it a message"


def _heartbeat(variable: str) -> str:
    """Check that the monitor's URL is set.

    The monitor is not called, since it would take that for a good cycle.
    """
    if not secret(variable):
        raise ConfigError(f"Set {variable} to the monitor's URL.")
    return f"{variable} is set"


def _dask(address: str) -> str:
    with on_dask(address):
        return "the scheduler answers"
