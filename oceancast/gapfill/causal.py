"""Fill steps as they arrive, from fixed modes and from earlier steps alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from dask.base import compute
from dask.delayed import delayed
from threadpoolctl import threadpool_limits

from oceancast.arrays import Floats
from oceancast.errors import InputError, require_format
from oceancast.gapfill.field import Field, Scale
from oceancast.gapfill.fitting import FittedField, fit_fields
from oceancast.gapfill.interpolation import interpolate
from oceancast.gapfill.sampling import seasons
from oceancast.gapfill.settings import Settings
from oceancast.readers.arrays import without_bad_values
from oceancast.steps import Step, times_of

VERSION = 1
CONTEXT = {Step.DAY: 60, Step.MONTH: 12}
PROJECTED_CELLS = 4000
MOST_MODES = 15  # each is a map to store and to read for every forecast


@dataclass(frozen=True)
class Filler:
    """For each variable, maps along `term_NAME`: its spread, its seasonal terms, then its modes."""

    maps: xr.Dataset

    @property
    def step(self) -> Step:
        return Step(self.maps.attrs["step"])

    @property
    def context(self) -> int:
        """How many earlier steps to pass to `update`: what is older has faded."""
        return CONTEXT[self.step]

    def update(self, record: xr.Dataset, *, screen: bool = True) -> xr.Dataset:
        """Fill each step from itself and the steps before it. `screen` is as for `fit`."""
        record = without_bad_values(record) if screen else record
        names = [name for name in record.data_vars if name in self.maps]
        for dim in self.maps.indexes:
            if not self.maps.indexes[dim].equals(record.indexes.get(dim)):
                raise InputError(
                    f"The input's {dim} differs from the one the filler was fitted on."
                )
        fields = [record[name].transpose("time", *self.maps[name].dims[1:]) for name in names]
        times = times_of(record)
        with threadpool_limits(1, "blas"):
            filled = compute(
                *(
                    delayed(_carry)(
                        x.data, times, self.step, self.maps[x.name].data, self.maps[x.name].attrs
                    )
                    for x in fields
                )
            )
        return record.assign({x.name: x.copy(data=y) for x, y in zip(fields, filled, strict=True)})

    def to_bytes(self) -> bytes:
        return bytes(self.maps.assign_attrs(version=VERSION).to_netcdf(engine="netcdf4"))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Filler":
        maps = xr.load_dataset(content, engine="netcdf4")
        require_format(maps.attrs["version"], VERSION, "The gap filler")
        return cls(maps)


def fit(record: xr.Dataset, settings: Settings | None = None, *, screen: bool = True) -> Filler:
    """Learn from a record how to fill later steps. A variable with no values is left alone.

    With `screen`, placeholders and flagged values count as gaps. The readers' records have none.
    """
    record = without_bad_values(record) if screen else record
    settings = settings or Settings(max_modes=MOST_MODES)
    fields = [Field.of(x, settings.log) for x in record.data_vars.values() if "time" in x.dims]
    fields = [x for x in fields if (x.observed > (0 if x.scale.log else -np.inf)).any()]
    with threadpool_limits(1, "blas"):
        fitted = fit_fields(fields, settings) if fields else []
    maps = {x.observed.name: _maps(x, one) for x, one in zip(fields, fitted, strict=True)}
    return Filler(xr.Dataset(maps, attrs={"step": str(Step.nearest(times_of(record)))}))


def _maps(field: Field, fitted: FittedField) -> xr.DataArray:
    fit, spread = fitted.fit, fitted.reconstructor.spread.ravel()
    count, place = fit.basis.seasonal, field.observed.isel(time=0, drop=True)
    cycle = fit.seasons_alone + fit.basis.prior[:count, None]
    rows = np.vstack([spread, cycle, fit.with_modes[count:] / spread])
    return xr.DataArray(
        rows.reshape(-1, *place.shape),
        {dim: place[dim].to_numpy() for dim in place.indexes},
        (f"term_{field.observed.name}", *place.dims),
        attrs={
            "log": int(field.scale.log),
            "seasonal": count,
            "mode_weight": fitted.mode_weight,
            "memory": fitted.memory,
        },
    )


def _carry(
    observed: Floats, times: pd.DatetimeIndex, step: Step, maps: Floats, about: dict[str, float]
) -> Floats:
    """An anomaly is the last one, faded, plus the modes and interpolation of what is new."""
    flat, count = maps.reshape(len(maps), -1), int(about["seasonal"])
    spread, cycle, modes = flat[0], flat[1 : 1 + count], flat[1 + count :]
    sea, scale, terms = ~np.isnan(spread), Scale(bool(about["log"])), seasons(times, count)
    rows = np.array(observed, order="C").reshape(len(observed), -1)
    cells = np.flatnonzero(sea)[:: 1 + sea.sum() // PROJECTED_CELLS]
    sampled = modes[:, cells]
    ridge = np.square(sampled).sum(axis=1).min(initial=len(cells)) + 1e-6

    def anomaly_at(index: int) -> Floats:
        anomaly: Floats = (scale.apply(rows[index]) - terms[index] @ cycle) / spread
        return anomaly

    for index in map(int, np.flatnonzero((np.isnan(rows) & sea).any(axis=1))):
        guess = np.zeros_like(spread)
        if index:
            faded = about["memory"] ** step.between(times[index - 1], times[index])
            guess += np.float32(faded) * np.nan_to_num(anomaly_at(index - 1))
        innovation = anomaly_at(index) - guess
        seen = ~np.isnan(innovation[cells])
        gram = sampled[:, seen] @ sampled[:, seen].T + ridge * np.eye(len(modes))
        amplitudes = about["mode_weight"] * np.linalg.solve(
            gram, sampled[:, seen] @ innovation[cells[seen]]
        )
        projected = amplitudes.astype(np.float32) @ modes
        innovation -= projected
        if maps.ndim > 2:
            interpolate(innovation.reshape(1, -1, maps.shape[-1]))
        guess = terms[index] @ cycle + spread * (guess + projected + np.nan_to_num(innovation))
        np.copyto(rows[index], scale.undo(guess), where=np.isnan(rows[index]))
    return rows.reshape(observed.shape)
