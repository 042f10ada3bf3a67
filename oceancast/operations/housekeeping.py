"""Delete old products, and then whatever no kept product cites."""

import logging
from datetime import date, datetime, timedelta

from oceancast.config import Region
from oceancast.products.history.updating import update_history
from oceancast.products.release import write_lists
from oceancast.storage.archive import archives
from oceancast.storage.locks import locked
from oceancast.storage.published import Index, is_uploaded, product_folder, read_index
from oceancast.storage.registry import model_folder, read_registry
from oceancast.storage.store import state
from oceancast.variables import Chain

log = logging.getLogger(__name__)

SNAPSHOT_DAYS = 7  # far longer than any run reads one
SPARE_MODELS = 3  # the newest, to roll back to
SHA256_LENGTH = 64


def clean_up(region: Region, chain: Chain, now: datetime) -> None:
    with (
        locked(state(region), f"cycle-{chain.name}"),
        locked(state(region), f"training-{chain.name}"),
    ):
        *_, index = (_retire_products(view, chain) for view in region.views())  # the public's
        cited = {release.snapshot for release in index.runs}
        for archive in archives(region, chain):
            archive.expire(cited, now - timedelta(SNAPSHOT_DAYS))
        _retire_models(region, chain, index)
        for view in region.views():
            update_history(view, chain)


def _retire_products(region: Region, chain: Chain) -> Index:
    """Delete the runs that are too old, and return the index of the rest.

    Age counts back from the newest run, so a service that has stopped deletes nothing.
    """
    index, days = read_index(region, chain), region.operations.keep_products_days
    whole = [release for release in index.runs if is_uploaded(region, chain, release)]
    if not whole:
        return index
    oldest = whole[-1].issued - timedelta(days) if days else date.min
    index = Index(runs=[release for release in whole if release.issued >= oldest])
    write_lists(region, chain, index)  # first, so that nothing links to what is deleted
    folder = product_folder(region, chain)
    for name in folder.names():
        if name[:4].isdecimal() and name < str(oldest):
            folder.delete(name)
            log.info("Deleted the %s runs of %s", chain.product, name)
    return index


def _retire_models(region: Region, chain: Chain, index: Index) -> None:
    """Delete the models that nothing needs.

    The registry keeps every version's scores. Only files go.
    """
    registry, folder = read_registry(region, chain), model_folder(region, chain)
    accepted = [version for version in registry.versions if version.status == "accepted"]
    cited = {release.model for release in index.runs}
    kept = accepted[-SPARE_MODELS:]
    kept += [v for v in registry.versions if v.number in cited or v.status == "on trial"]
    kept += filter(None, (registry.serving(settings=version.settings) for version in accepted))
    needed = {name for v in kept for name in v.files}
    for name in folder.names():
        if len(name) == SHA256_LENGTH and name not in needed:
            folder.delete(name)
