"""Coral heat stress of a whole record: one series, sites or a grid, in memory or in Dask blocks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Floats
from oceancast.errors import InputError
from oceancast.heatwaves import coral
from oceancast.heatwaves.blocks import DailyRecord
from oceancast.heatwaves.calendar import MIN_YEARS, Years

BLOCK_VALUES = 4_000_000
ATTRIBUTES: dict[str, dict[str, Any]] = {
    "hotspot": {"long_name": "temperature less the maximum monthly mean", "units": "K"},
    "dhw": {"long_name": "degree heating weeks", "units": "K week"},
    "alert_level": {
        "long_name": "NOAA's bleaching alert level, the highest of seven days",
        "flag_values": np.arange(len(coral.LEVELS), dtype=np.int8),
        "flag_meanings": " ".join(name.lower().replace(" ", "_") for name in coral.LEVELS),
    },
    "mmm": {"long_name": "maximum monthly mean", "units": "degree_Celsius"},
}


def heat_stress(temperature: xr.DataArray, mmm: float | None = None) -> xr.Dataset:
    """Return `hotspot`, `dhw` and `alert_level` on every day of a record, and each place's `mmm`.

    Without `mmm`, in degC, it comes from the record, and the `comment` says if that falls short.
    The result is lazy if the input is.
    """
    record = DailyRecord.of(temperature)
    years = _mmm_years(record.days) if mmm is None else None
    values = record.values.assign_coords(time=record.days[record.positions])
    if values.chunks:
        side = max(int((BLOCK_VALUES / len(record.days)) ** (1 / max(values.ndim - 1, 1))), 1)
        values = values.chunk({dim: -1 if dim == "time" else side for dim in values.dims})

    def measure(block: Floats) -> tuple[Floats, ...]:
        series = np.full((block[..., 0].size, len(record.days)), np.nan, np.float32)
        series[:, record.positions] = block.reshape(len(series), -1)
        own = np.full(len(series), mmm, float)
        if years:
            own[:] = coral.maximum_monthly_mean(series, record.days, years)
        stress = (x.reshape(*block.shape[:-1], -1) for x in coral.measured_stress(series, own))
        return *stress, own.reshape(block.shape[:-1]).astype(np.float32)

    fields = xr.apply_ufunc(
        measure,
        values,
        input_core_dims=[["time"]],
        output_core_dims=[["day"], ["day"], ["day"], []],
        dask="parallelized",
        output_dtypes=[np.float32] * 4,
        dask_gufunc_kwargs={"output_sizes": {"day": len(record.days)}},
        keep_attrs=False,
    )
    stress = xr.Dataset(
        {name: x.assign_attrs(ATTRIBUTES[name]) for name, x in zip(ATTRIBUTES, fields, strict=True)}
    )
    stress = stress.rename(day="time").assign_coords(time=record.days).transpose("time", ...)
    stress["alert_level"].encoding = {"dtype": "int8", "_FillValue": -1}
    return stress.assign_attrs(comment=(years and coral.mmm_note(years)) or "")


def tables(stress: xr.Dataset) -> Iterator[pd.DataFrame]:
    """Yield a row for each day at each place that has data, a block of places at a time."""
    places = [str(dim) for dim in stress["mmm"].dims]
    rows = stress.chunksizes[places[0]][0] if stress.chunksizes and places else BLOCK_VALUES
    for first in range(0, stress.sizes[places[0]] if places else 1, rows):
        block = stress.isel({dim: slice(first, first + rows) for dim in places[:1]}).compute()
        block["is_sea"] = block["hotspot"].notnull().any("time")
        table = block.to_dataframe([*places, "time"]).reset_index()
        table = table.loc[table["is_sea"], ["time", *ATTRIBUTES, *places]]
        yield table.astype({"alert_level": "Int8"})


def _mmm_years(days: pd.DatetimeIndex) -> Years:
    try:
        return coral.mmm_years(days[0], days[-1])
    except InputError:
        raise InputError(
            f"A maximum monthly mean needs {MIN_YEARS} whole years, and the record runs from "
            f"{days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}. Give it with --mmm: Coral Reef Watch "
            "publishes it for every reef."
        ) from None
