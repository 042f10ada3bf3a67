"""Hold every source to the archive's grid, and to a size that the service can work on."""

import math

import xarray as xr

from oceancast.config.alerting import Site
from oceancast.errors import InputError
from oceancast.positions import Box, width_of
from oceancast.readers import space
from oceancast.sites import locate
from oceancast.steps import Step
from oceancast.storage.archive.contents import Contents

MOST_CELLS = {Step.DAY: 1_100_000, Step.MONTH: 1_000_000}
CELL_MARGIN = 1e-3  # degrees


def archive_space(found: xr.Dataset, held: Contents | None, step: Step) -> xr.Dataset:
    """Return the places to store: the archive's own, and for a table any new sites after them."""
    if held is None:
        chosen = space.snapped(found)
    elif "site" in found.dims and "site" in held.space.dims:
        order = [
            *held.space.indexes["site"],
            *found.indexes["site"].difference(held.space.indexes["site"]),
        ]
        chosen = space.all_sites([held.space, found]).sel(site=order)
    else:
        chosen = held.space
    require_size(math.prod(chosen.sizes.values()), step)
    return chosen


def count_cells(box: Box, cells_a_degree: float, step: Step) -> int:
    """Return about how many cells a box has, and refuse too many before any is fetched."""
    sides = width_of(box), box[3] - box[1]
    cells = math.prod(int(side * cells_a_degree) + 1 for side in sides)
    require_size(cells, step)
    return cells


def require_size(places: int, step: Step) -> None:
    if places > MOST_CELLS[step]:
        raise InputError(
            f"The region has {places:,} cells, and the limit for one field a {step} is "
            f"{MOST_CELLS[step]:,}. Set a smaller bbox, or split the region."
        )


def place_of(site: Site, field: xr.DataArray) -> xr.Dataset:
    """Return the one place of a field, over (time, place...), that has values nearest a site."""
    if not (wet := field.notnull().any("time")).any():
        raise InputError(f"The bbox holds no water as deep as {site.name!r}. Check its depth_m.")
    return space.space_of(field.to_dataset()).isel(locate([site], wet)[0].window)


def cell_box(cell: xr.Dataset) -> Box:
    lat, lon = cell["lat"].item(), cell["lon"].item()
    return lon - CELL_MARGIN, lat - CELL_MARGIN, lon + CELL_MARGIN, lat + CELL_MARGIN


def on_archive(record: xr.Dataset, held: Contents | None, step: Step) -> xr.Dataset:
    places = archive_space(space.space_of(record), held, step)
    return xr.Dataset({name: on_space(field, places) for name, field in record.items()})


def on_space(field: xr.DataArray, wanted: xr.Dataset) -> xr.DataArray:
    found = space.space_of(field.to_dataset())
    places = space.locate(wanted, found)
    if places is None:
        raise InputError(
            f"it has {space.describe(found)}, unlike the archive's {space.describe(wanted)}"
        )
    return space.onto(field.to_dataset(), wanted, places)[field.name]
