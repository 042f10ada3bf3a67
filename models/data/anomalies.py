"""A record as the members see it: scaled departures from the seasonal cycle, at sea cells."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Flags, Floats, Indices
from oceancast.errors import InputError
from oceancast.models.data.cycles import Cycle
from oceancast.models.data.inputs import Inputs
from oceancast.models.data.layout import Layout
from oceancast.models.data.weather.climatology import WeatherClimatology
from oceancast.models.data.weather.forcing import Forcing
from oceancast.steps import Step, times_of
from oceancast.variables import VARIABLES
from oceancast.weather import Weather

# No real anomaly is this many deviations out; a predictor that barely varied in training can be.
PREDICTOR_LIMIT = 12.0
BY_CELL = ("weights", "damping", "variability", "patterns")


def is_logged(name: str) -> bool:
    return name in VARIABLES and VARIABLES[name].log


def calendar_of(record: xr.Dataset, step: Step) -> pd.DatetimeIndex:
    """Return every step from the record's first to its last, those in holes included."""
    stamps = times_of(record)
    if stamps.empty or not stamps.is_unique or not stamps.equals(step.floor(stamps)):
        raise InputError(f"The model needs one value a {step}, stamped with its first midnight.")
    return step.calendar(stamps.min(), stamps.max())


def usable_variables(record: xr.Dataset, target: str, layout: Layout) -> tuple[str, ...]:
    """Return the target, then every other field of numbers over the same places."""
    others = [
        str(name)
        for name, values in record.data_vars.items()
        if name != target
        and set(values.dims) == {"time", *layout.dims}
        and values.dtype.kind in "fiu"
    ]
    return (target, *sorted(others))


def model_values(record: xr.Dataset, name: str, layout: Layout, times: pd.DatetimeIndex) -> Floats:
    """Return a variable over (time, cell), in log10 if a concentration, with NaN for gaps."""
    if name not in record:
        return np.full((len(times), layout.size), np.nan, np.float32)
    rows = times_of(record).get_indexer(times)
    if rows[0] >= 0 and (np.diff(rows) == 1).all():  # a slice copies nothing
        values = layout.gather(record[name].isel(time=slice(rows[0], rows[-1] + 1)))
    else:
        values = np.full((len(times), layout.size), np.nan, np.float32)
        values[rows >= 0] = layout.gather(record[name].isel(time=rows[rows >= 0]))
    if is_logged(name):
        with np.errstate(divide="ignore", invalid="ignore"):
            np.log10(values, out=values)
    values[np.isinf(values)] = np.nan
    return values


@dataclass(frozen=True, eq=False)
class Climatology:
    """The seasonal cycle of each variable, and how its anomalies behave. The target is first.

    `statistics.with_statistics` fills in the target's damping, variability and patterns.
    """

    cycle: Cycle
    layout: Layout
    variables: tuple[str, ...]
    weights: Floats  # (variable, term, cell)
    scales: Floats  # (variable,): one standard deviation of the anomaly, over all cells
    first: pd.Timestamp  # of the steps that it was fitted on
    last: pd.Timestamp
    damping: Floats = field(default_factory=lambda: np.empty(0))  # (lead, cell)
    variability: Floats = field(default_factory=lambda: np.empty(0))  # (2, month, cell)
    patterns: Floats = field(default_factory=lambda: np.empty(0))  # (pattern, cell)
    weather: WeatherClimatology | None = None
    whole: "Climatology | None" = None  # if this is a part of a tiled sea's

    @property
    def step(self) -> Step:
        return self.cycle.step

    @property
    def leads(self) -> Indices:
        return np.arange(1, len(self.damping) + 1)

    @property
    def scale(self) -> float:
        """One unit of the target's anomaly, in the target's own."""
        return float(self.scales[0])

    @classmethod
    def fit(
        cls,
        cycle: Cycle,
        layout: Layout,
        observed: xr.Dataset,
        variables: tuple[str, ...],
        times: pd.DatetimeIndex,
    ) -> "Climatology":
        weights, scales = [], []
        for name in variables:
            values = model_values(observed, name, layout, times)
            weights.append(cycle.fit(values, times, layout).astype(np.float32))
            values -= cycle.seasons(times).astype(np.float32) @ weights[-1]
            count = max(1, np.isfinite(values).sum())
            deviation = np.sqrt(np.nansum(np.square(values, out=values), dtype=np.float64) / count)
            scales.append(max(deviation, 1e-5 * abs(weights[-1]).max(), 1e-12))
        sizes = np.array(scales, np.float32)
        return cls(cycle, layout, variables, np.stack(weights), sizes, times[0], times[-1])

    def part(self, cells: Indices) -> "Climatology":
        """Keep only some cells as sea, on the same grid."""
        fields = {name: getattr(self, name)[..., cells] for name in BY_CELL}
        return replace(self, layout=self.layout.part(cells), whole=self, **fields)

    def normal(
        self, times: pd.DatetimeIndex, variable: int = 0, cells: Indices | slice = slice(None)
    ) -> Floats:
        """Return the usual value over (time, cell), in log10 for a concentration."""
        return np.asarray(
            self.cycle.seasons(times).astype(np.float32) @ self.weights[variable][:, cells]
        )

    def anomalies(self, inputs: Inputs, times: pd.DatetimeIndex | None = None) -> "Anomalies":
        """Convert a record, or a run of its steps."""
        observed, filled = inputs.observed, inputs.filled
        for record in (observed,) if filled is None else (observed, filled):
            self.layout.require_same_places(record)
        times = calendar_of(observed, self.step) if times is None else times
        values = np.empty((len(self.variables), len(times), self.layout.size), np.float32)
        seen = np.empty(values.shape, bool)
        for index, name in enumerate(self.variables):
            normal, anomaly = self.normal(times, index), values[index]
            np.subtract(model_values(observed, name, self.layout, times), normal, out=anomaly)
            gaps = np.isnan(anomaly)
            seen[index] = ~gaps
            if index == 0:
                truth = anomaly / self.scales[0]
            if filled is not None and name in filled and gaps.any():
                guesses = model_values(filled, name, self.layout, times)
                np.subtract(guesses, normal, anomaly, where=gaps)
            anomaly /= self.scales[index]
            if index:
                anomaly.clip(-PREDICTOR_LIMIT, PREDICTOR_LIMIT, out=anomaly)
            _carry_into_gaps(anomaly, self.cycle.memory)
        weather = inputs.weather or Weather()
        forcing = None
        if self.weather:
            forcing = Forcing.of(self.weather, weather, self.layout, observed, times)
        return Anomalies(self, inputs, times, values, truth, seen, forcing)


def _carry_into_gaps(anomaly: Floats, memory: float) -> None:
    gaps = np.isnan(anomaly)
    for step in np.flatnonzero(gaps.any(axis=1)):
        carried = memory * anomaly[step - 1, gaps[step]] if step else np.zeros(1)
        anomaly[step, gaps[step]] = np.where(abs(carried) < 1e-6, 0, carried)  # no denormals


@dataclass(frozen=True, eq=False)
class Anomalies:
    climatology: Climatology
    inputs: Inputs  # what they were made from
    times: pd.DatetimeIndex  # a full calendar
    values: Floats  # (variable, time, cell): the inputs, without gaps, the target first
    truth: Floats  # (time, cell): the target where it was observed, and NaN elsewhere
    observed: Flags  # (variable, time, cell): which inputs are no guesses
    weather: Forcing | None = None  # if the model was trained with any
    earliest: int = 0  # the first step that a forecast may start from
    _derived: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def layout(self) -> Layout:
        return self.climatology.layout

    @property
    def variables(self) -> tuple[str, ...]:
        return self.climatology.variables

    @property
    def scale(self) -> float:
        return self.climatology.scale

    def normal(self, starts: Indices, leads: Indices, cells: Indices) -> Floats:
        """Return the target's usual value over (start, lead, cell), past the record's end too."""
        step, first = self.climatology.step, int(starts.min())
        last = step.shift(self.times[int(starts.max())], int(leads.max()))
        normal = self.climatology.normal(step.calendar(self.times[first], last), 0, cells)
        return np.asarray(normal[np.add.outer(starts - first, leads)])

    def derived[T](self, compute: Callable[["Anomalies"], T]) -> T:
        """Return `compute(self)`, working it out only once."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        result: T = self._derived[compute]
        return result

    def targets(
        self, starts: Indices, leads: Indices, cells: Indices, until: int | None = None
    ) -> Floats:
        """Return the truth over (start, lead, cell), with NaN from step `until` on."""
        steps = np.add.outer(starts, leads)
        hidden = steps >= (len(self.times) if until is None else until)
        first = int(starts.min())
        reached = self.truth[first : int(steps.max()) + 1].take(cells, axis=1)
        targets = reached.take(np.where(hidden, 0, steps - first), axis=0)
        targets[hidden] = np.nan
        return targets
