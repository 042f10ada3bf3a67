"""Fill from the seasonal cycle and the damped anomaly of earlier steps."""

from dataclasses import dataclass

import xarray as xr

from oceancast.errors import StoreError
from oceancast.steps import Step
from oceancast.variables import VARIABLES

VERSION = 1
DAMPING = {Step.DAY: 0.9, Step.MONTH: 0.4}
CONTEXT = {Step.DAY: 30, Step.MONTH: 6}


@dataclass(frozen=True)
class Filler:
    """What a record taught about its gaps."""

    normals: xr.Dataset
    step: Step

    @property
    def context(self) -> int:
        """How many earlier steps the fill of a step depends on."""
        return CONTEXT[self.step]

    def update(self, record: xr.Dataset) -> xr.Dataset:
        """Fill each step from itself and the `context` steps before it."""
        result = record.copy()
        for name in set(record.data_vars) & set(self.normals.data_vars):
            normal = self.normals[name].sel(month=record["time"].dt.month).drop_vars("month")
            if not (record[name].isnull() & normal.notnull()).any():
                continue
            anomaly = earlier = _forward(record[name]) - normal
            for _ in range(self.context):
                earlier = DAMPING[self.step] * earlier.shift(time=1)
                anomaly = anomaly.fillna(earlier)
            guess = normal + anomaly.fillna(0)
            result[name] = record[name].fillna(10**guess if _is_log(name) else guess)
        return result

    def to_dataset(self) -> xr.Dataset:
        return self.normals.assign_attrs(version=VERSION, step=str(self.step))

    @classmethod
    def from_dataset(cls, stored: xr.Dataset) -> "Filler":
        if stored.attrs["version"] > VERSION:
            raise StoreError("The gap filler was saved by a newer release. Upgrade oceancast.")
        return cls(stored.load(), Step(stored.attrs["step"]))


def fit(record: xr.Dataset) -> Filler:
    """Learn from a record how to fill later steps."""
    values = record.map(_forward)
    normals = values.groupby("time.month").mean().reindex(month=range(1, 13))
    return Filler(normals.fillna(values.mean("time")).compute(), Step.of(record.indexes["time"]))


def fill(data: xr.DataArray | xr.Dataset) -> xr.Dataset:
    """Return NAME, NAME_filled and NAME_error for each variable."""
    record = data.to_dataset() if isinstance(data, xr.DataArray) else data
    result = fit(record).update(record)
    for name in record.data_vars:
        filled = record[name].isnull() & result[name].notnull()
        result[f"{name}_filled"] = filled.astype("int8")
        result[f"{name}_error"] = filled * _forward(record[name]).std("time")
    return result


def _is_log(name: object) -> bool:
    return name in VARIABLES and VARIABLES[str(name)].log


def _forward(field: xr.DataArray) -> xr.DataArray:
    return xr.ufuncs.log10(field.where(field > 0)) if _is_log(field.name) else field
