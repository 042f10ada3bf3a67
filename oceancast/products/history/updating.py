"""Bring a chain's history into line with its list of runs, and list it in STAC."""

from dataclasses import replace

from oceancast.config import Region
from oceancast.products import stac
from oceancast.products.history.cube import update_cube
from oceancast.products.history.ledger import read_ledger, standing_runs
from oceancast.products.history.sites import update_sites
from oceancast.storage.published import product_folder, read_index
from oceancast.storage.runs import Run
from oceancast.variables import COLOUR, Chain


def update_history(region: Region, chain: Chain, run: Run | None = None) -> None:
    """Work from the published runs alone, so that any missed update is made good by the next.

    If `run` is the newest of the colour chain, its record is filled too. The caller holds the lock.
    """
    folder, index = product_folder(region, chain), read_index(region, chain)
    if not index.runs:
        return
    ledger, runs = read_ledger(region, chain), standing_runs(index)
    listed = stac.history_assets(folder)
    update_sites(region, chain, runs, ledger)
    update_cube(region, chain, runs, ledger)
    if run and chain == COLOUR and run.issued >= runs[-1].issued:
        from oceancast.products.history.filled import update_filled

        update_filled(replace(run, region=region, issued=runs[-1].issued), index.runs[-1], ledger)
    if stac.history_assets(folder).keys() != listed.keys():
        stac.write_catalogue(region, chain, index)
