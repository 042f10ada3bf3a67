"""Publish the gap-filled chlorophyll record, with its flags and errors."""

import tempfile
from pathlib import Path

import xarray as xr

from oceancast import __version__, gapfill
from oceancast.cluster import on_dask
from oceancast.fingerprint import fingerprint
from oceancast.gapfill.whole import FEWEST_STEPS
from oceancast.products.fields import descriptions
from oceancast.products.history.encoding import places_of
from oceancast.products.history.ledger import Ledger, save_ledger
from oceancast.products.labels import credit
from oceancast.products.netcdf import write_product
from oceancast.storage.published import FILLED, Release, product_folder, read_forecast
from oceancast.storage.runs import Run
from oceancast.variables import VARIABLES


def update_filled(run: Run, release: Release, ledger: Ledger) -> None:
    """Fill the whole record again if it has changed, on the places that the release shows.

    Each month draws on the months after it too, so this is not the fill that forecasts start from.
    """
    region, chain, name = run.region, run.chain, run.chain.target
    folder, forecast = product_folder(region, chain), read_forecast(region, chain, release, [name])
    if forecast is None or len(run.calendar) < FEWEST_STEPS:
        return
    places = places_of(forecast, chain)
    digest = run.archive.digest(run.snapshot, [name], run.issued)
    identity = fingerprint(digest, places.to_dict()["coords"], credit(region, chain))
    if ledger.filled == identity and folder.exists(FILLED):
        return
    observed = run.observations(names=[name])[name].sel(places.indexes)
    with on_dask(region.operations.dask_address), tempfile.TemporaryDirectory() as scratch:
        write_product(_described(gapfill.fill(observed), run), Path(scratch, FILLED))
        folder.write(FILLED, Path(scratch, FILLED).read_bytes())
    ledger.filled = identity
    save_ledger(region, chain, ledger)


def _described(filled: xr.Dataset, run: Run) -> xr.Dataset:
    region, name = run.region, run.chain.target
    for key, attrs in descriptions(run.chain).items():
        if key in filled.variables:
            filled[key].attrs = {k: v for k, v in attrs.items() if k != "bounds"}
    filled[name].attrs["ancillary_variables"] = f"{name}_filled {name}_error"
    filled[f"{name}_error"].attrs = {
        "long_name": "standard error of the filled value, in log10",
        "units": "1",
    }
    label = "SIMULATED gap-filled" if region.simulated else "Gap-filled"
    return filled.drop_encoding().assign_attrs(
        Conventions="CF-1.11",
        title=f"{label} {VARIABLES[name].long_name} for {region.name}",
        source=f"oceancast {__version__}: DINEOF",
        history=f"filled by oceancast {__version__}, from the archive snapshot {run.snapshot}",
        acknowledgement=credit(region, run.chain),
        license=region.publisher.license,
        institution=region.publisher.name,
        simulated=str(region.simulated).lower(),
    )
