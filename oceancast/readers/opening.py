"""Open any kind of file as a dataset, without reading a cube's values."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.errors import InputError
from oceancast.read_options import ReadOptions
from oceancast.readers import names, times
from oceancast.readers.axes import find_axis
from oceancast.readers.files import kind_of
from oceancast.readers.tables.cube import table_cube
from oceancast.readers.tables.places import SAME_STATION_DEGREES
from oceancast.readers.tables.text import read_numbered

IN_MEMORY = Path("data")  # what messages call xarray or pandas data

Source = Path | xr.Dataset | pd.DataFrame


def open_dataset(source: Source, options: ReadOptions) -> tuple[str, xr.Dataset]:
    """Return the kind, which is "zarr", "netcdf", "table" or "memory", and the dataset."""
    if isinstance(source, pd.DataFrame):
        return "table", table_cube(read_numbered(source, options), IN_MEMORY.name, options)
    return _open_file(source, options) if isinstance(source, Path) else ("memory", source.copy())


def _open_file(path: Path, options: ReadOptions) -> tuple[str, xr.Dataset]:
    kind = kind_of(path)
    if kind in ("table", "workbook"):
        return "table", table_cube(read_numbered(path, options), names.site_named_by(path), options)
    try:
        dataset = xr.open_dataset(
            path,
            engine="zarr" if kind == "zarr" else "netcdf4",
            decode_times=False,
            decode_timedelta=False,
            cache=False,
            create_default_indexes=False,
            backend_kwargs={"consolidated": False} if kind == "zarr" else {},
        )
    except (ValueError, KeyError) as error:
        raise InputError(f"cannot be read ({error}). Export it again.") from None
    dataset = _unragged(dataset)
    time, lat, lon, site = (
        names.named(dataset.variables, usual)
        for usual in (["time"], names.LATITUDES, names.LONGITUDES, names.SITES)
    )
    dims = {name: variable.dims for name, variable in dataset.variables.items()}
    if time is None or len(dims[time]) != 1:
        return kind, dataset
    if lat and lon and _is_moored(dataset, time, lat, lon):
        position = {name: float(dataset[name].median()) for name in (lat, lon)}
        moored = dataset.drop_vars([lat, lon]).assign_coords(position)
        moored.set_close(dataset._close)
        return kind, moored
    if dims[time] not in (dims.get(lat), dims.get(site)):
        return kind, dataset
    with dataset:
        return "table", _from_rows(dataset, names.site_named_by(path), options)


def _unragged(dataset: xr.Dataset) -> xr.Dataset:
    """Give each reading of one of CF's ragged arrays its own station, as a table's row has."""
    for name, links in dataset.variables.items():
        if rows := links.attrs.get("sample_dimension"):
            station, at = (
                links.dims[0],
                np.repeat(np.arange(links.size), links.to_numpy().astype(int)),
            )
        elif station := links.attrs.get("instance_dimension"):
            rows, at = links.dims[0], links.to_numpy().astype(int)
        else:
            continue
        with dataset:
            return dataset.drop_vars([name]).load().isel({station: xr.Variable([rows], at)})
    return dataset


def _is_moored(dataset: xr.Dataset, time: str, lat: str, lon: str) -> bool:
    """Tell a string of sensors that logs its position with each reading, as Copernicus's do."""
    north, east, (step,) = (
        dataset.variables[lat],
        dataset.variables[lon],
        dataset.variables[time].dims,
    )
    if not north.shape == east.shape == (dataset.sizes[step],) or north.size < 2:
        return False
    others = {d for v in dataset.data_vars.values() if step in v.dims for d in v.dims} - {step}
    is_string = others and north.dims[0] not in others
    return bool(
        is_string and all(c.max() - c.min() < 3 * SAME_STATION_DEGREES for c in (north, east))
    )


def _from_rows(dataset: xr.Dataset, file_site: str, options: ReadOptions) -> xr.Dataset:
    """Spread a NetCDF file that has a row for each reading, as ERDDAP's tabledap writes it."""
    time = find_axis(dataset, "time")
    rows = dataset.variables[time].dims
    columns = {n: v for n, v in dataset.variables.items() if v.dims == rows and n != time}
    table = pd.DataFrame(
        {
            n: v.to_numpy().astype(float if v.dtype.kind in "fiu" else str)
            for n, v in columns.items()
        }
    )
    table["time"] = times.bounded_stamps(dataset, time)[0]
    table.attrs["units"] = {"time": f"UTC{times.zone_of(dataset.variables[time])}"}
    cube = table_cube(table.set_axis(table.index + 1), file_site, options)
    for name in cube.keys() & columns.keys():
        cube.variables[name].attrs |= columns[name].attrs
        cube.variables[name].encoding = columns[name].encoding
    for name in dataset.data_vars.keys() - columns.keys():
        cube.attrs["keys"][str(name)] = f"{name} is not one series at one place. Give it a file."
    return cube
