"""Outside forecasts, over (init_time, lead, member, place)."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.errors import InputError
from oceancast.positions import Box
from oceancast.readers import screening, space, units
from oceancast.readers.files import find_files
from oceancast.readers.inputs import missing_variable, other_grid
from oceancast.readers.layers import MEMBER
from oceancast.readers.names import named
from oceancast.readers.opening import Source
from oceancast.readers.source_file import SourceFile

AXES = {
    "time": ("init_time", "forecast_reference_time", "reference_time", "reftime", "time"),
    "lead": ("lead", "lead_time", "leadtime", "forecast_period", "step"),
    "member": MEMBER,
}


class RunFile(SourceFile):
    """A file of runs, whose start is its `time`."""

    kept_axes = ("lead", "member")

    def _open(self, source: Source) -> tuple[str, xr.Dataset]:
        kind, stored = super()._open(source)
        found = {axis: named([*stored.dims, *stored.coords], n) for axis, n in AXES.items()}
        if not (found["time"] and found["lead"]):
            raise InputError("it holds no forecast runs, which lie over init_time and lead.")
        for name, values in stored.coords.variables.items():
            if name in found.values() and values.dims not in ((), (name,)):
                raise InputError(f"its {name} lies over {values.dims}. Make it an axis of its own.")
        dataset = stored.drop_vars({"valid_time", "time"} - {found["time"]}, errors="ignore")
        dataset = dataset.rename({name: axis for axis, name in found.items() if name})
        dataset = dataset.expand_dims([axis for axis in AXES if axis not in dataset.dims])
        dataset.set_close(stored.close)
        return kind, dataset

    def runs(self, name: str, theirs: str) -> xr.DataArray:
        """Read each day's first run, with its leads as daily means from the day that it starts."""
        first = pd.Series(self.stamps).groupby(self.stamps.normalize()).idxmin()
        lead, starts = self.dataset["lead"], self.stamps[first.to_numpy()]
        to_days = units.between(str(lead.attrs.get("units", "days")), "days")
        if to_days is None:
            raise InputError(f"{self.path}: its leads are not a time. Give them in days or hours.")
        days = to_days.apply(lead.to_numpy().astype(float))
        if len(days) > 1 and np.diff(np.sort(days)).min() < 0.99:
            days = days + starts[0].hour / 24
        coords = {"time": first.index.to_numpy(), "lead": np.floor(days + 1e-6).astype(int)}
        coords |= {"member": self.dataset["member"].to_numpy()}
        field = xr.DataArray(self.field(name, theirs, first.to_numpy()), name=name)
        field = field.assign_coords(coords).assign_coords(self.space.coords)
        field = screening.without_impossible(field, name, theirs, self.tally, converted=True)
        if not field.indexes["lead"].is_unique:
            field = field.groupby("lead").mean(keep_attrs=True)
        return field


def read_runs(
    inputs: xr.Dataset | Iterable[Path | str],
    names: Iterable[str] | None = None,
    *,
    bbox: Box | None = None,
) -> xr.Dataset:
    """Read runs in the record's units, with `lead` in days. Absent names are skipped."""
    sources = [inputs] if isinstance(inputs, xr.Dataset) else find_files(inputs)
    files = [RunFile(source, bbox) for source in sources]
    wanted = list(names or dict.fromkeys(name for file in files for name in file.names))
    common = space.common_space([f.space for f in files], [len(f.stamps) for f in files])
    parts: dict[str, list[xr.DataArray]] = {}
    for file in files:
        if (places := space.locate(common, file.space)) is None:
            raise InputError(other_grid(file, common))
        for name in wanted:
            if theirs := file.find(name):
                runs = file.runs(name, theirs).to_dataset()
                ahead = runs[["lead", "member"]].coords
                runs = space.onto(runs, common, places).assign_coords(ahead)
                parts.setdefault(name, []).append(runs[name].rename(time="init_time"))
    if not parts:
        raise missing_variable(" or ".join(wanted), files)
    screening.report(file.tally for file in files)
    fields = xr.align(*map(_joined, parts.values()), join="outer", copy=False)
    title = "; ".join(dict.fromkeys(str(file.dataset.attrs.get("title", "")) for file in files))
    return xr.Dataset(dict(zip(parts, fields, strict=True)), attrs={"title": title})


def _joined(parts: list[xr.DataArray]) -> xr.DataArray:
    """Join files, which may each hold other runs, leads, members or sites of the same days."""
    whole = parts[0]
    if len(parts) > 1:
        whole = xr.concat(parts, "init_time", join="outer", coords="minimal", compat="override")
    if not whole.indexes["init_time"].is_unique:
        whole = whole.groupby("init_time").first()
    unsorted = [d for d in ("init_time", "lead") if not whole.indexes[d].is_monotonic_increasing]
    return whole.sortby(unsorted) if unsorted else whole
