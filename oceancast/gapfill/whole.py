"""Fill a whole record, with each image drawing on those before and after it."""

from collections.abc import Hashable

import dask.array as da
import numpy as np
import xarray as xr
from dask import threaded
from dask.base import get_scheduler
from dask.delayed import delayed
from dask.local import get_sync
from threadpoolctl import threadpool_limits

from oceancast.arrays import Floats
from oceancast.errors import InputError
from oceancast.gapfill.field import Field, Scale
from oceancast.gapfill.fitting import fit_fields
from oceancast.gapfill.images import Reconstructor
from oceancast.gapfill.settings import Settings
from oceancast.readers.arrays import on_real_dates, without_bad_values
from oceancast.steps import times_of

FEWEST_STEPS = 3
FLAG = {"flag_values": np.array([0, 1], np.int8), "flag_meanings": "not_filled filled"}


def fill(data: xr.DataArray | xr.Dataset, settings: Settings | None = None) -> xr.Dataset:
    """Return NAME, NAME_filled and NAME_error for each variable. Several are filled jointly.

    Placeholders and flagged values count as gaps, as they do in a file. It runs on the current
    Dask scheduler. For Dask arrays the result is lazy.
    """
    given = data.to_dataset(name=data.name or "value") if isinstance(data, xr.DataArray) else data
    record = on_real_dates(without_bad_values(given))
    return fill_record(record, settings or Settings()).assign_coords(time=given["time"].variable)


def fill_record(record: xr.Dataset, settings: Settings) -> xr.Dataset:
    """Fill a record that has been through the readers."""
    fields = [Field.of(x, settings.log) for x in record.data_vars.values() if "time" in x.dims]
    if not fields:
        raise InputError("Gap filling needs a variable along a `time` axis.")
    if len(fields[0].observed) < FEWEST_STEPS:
        raise InputError(
            f"Gap filling needs at least {FEWEST_STEPS} time steps. Give a longer record."
        )
    result: dict[Hashable, xr.DataArray] = {}
    with threadpool_limits(1, "blas"):  # Dask has the cores
        for field, fitted in zip(fields, fit_fields(fields, settings), strict=True):
            name = field.observed.name
            values, flags, errors = _reconstruct(field, fitted.reconstructor)
            unit = "log10" if field.scale.log else field.observed.attrs.get("units")
            modes = fitted.fit.basis.terms.shape[1] - fitted.fit.basis.seasonal
            flags.attrs = {"long_name": f"whether {name} was filled", "modes": modes, **FLAG}
            flags.attrs |= {"seed": settings.seed, "validation_rmse": fitted.validation_rmse}
            errors.attrs = {"long_name": f"standard error of filled {name}"}
            errors.attrs |= {"units": unit} if unit else {}
            for suffix, part in (("", values), ("_filled", flags), ("_error", errors)):
                part.encoding = {}  # packing would round the fill, or wrap it
                result[f"{name}{suffix}"] = part.transpose(*record[name].dims)
    filled = xr.Dataset(result, attrs=record.attrs)
    return filled if times_of(filled).equals(times_of(record)) else filled.sel(time=record.time)


def _reconstruct(field: Field, reconstructor: Reconstructor) -> list[xr.DataArray]:
    cube, shared, blocks = field.cube, delayed(reconstructor, traverse=False), []
    kinds = (cube.dtype, np.dtype(np.int8), np.dtype(np.float32))
    for span in field.spans():
        parts = delayed(_fill_block, nout=3)(
            cube[reconstructor.around(span)], span, shared, field.scale
        )
        shape = (span.stop - span.start, *cube.shape[1:])
        blocks.append(
            [da.from_delayed(x, shape, kind) for x, kind in zip(parts, kinds, strict=True)]
        )
    arrays = [da.concatenate(parts) for parts in zip(*blocks, strict=True)]
    if not isinstance(cube, da.Array):
        arrays = _computed(arrays)
    return [field.observed.copy(data=array.reshape(field.observed.shape)) for array in arrays]


def _computed(arrays: list[da.Array]) -> list[Floats]:
    """Threads write each block straight into the result, which saves a copy of the whole."""
    if get_scheduler(collections=arrays) not in (threaded.get, get_sync):
        return list(da.compute(*arrays))
    results = [np.empty(array.shape, array.dtype) for array in arrays]
    targets = [delayed(result, traverse=False) for result in results]
    da.store(arrays, targets, lock=False)
    return results


def _fill_block(
    observed: Floats, span: slice, reconstructor: Reconstructor, scale: Scale
) -> tuple[Floats, Floats, Floats]:
    observed = np.ascontiguousarray(observed)
    guess, unknown = reconstructor.estimate(scale.apply(observed), span)
    first = span.start - reconstructor.around(span).start
    return reconstructor.merge(observed[first : first + len(guess)], scale.undo(guess), unknown)
