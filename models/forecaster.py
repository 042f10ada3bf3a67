"""The trained forecaster that both chains use."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.errors import InputError
from oceancast.models.calibration.calibration import Calibration
from oceancast.models.calibration.ensemble import MEMBERS
from oceancast.models.calibration.terciles import LEVELS, Terciles
from oceancast.models.data import tiles
from oceancast.models.data.anomalies import Anomalies, Climatology, calendar_of
from oceancast.models.data.inputs import Inputs
from oceancast.models.data.layout import in_batches
from oceancast.models.members.member import TrainedMembers
from oceancast.models.members.weather.uncertainty import member_effects
from oceancast.models.prediction import Prediction
from oceancast.models.recipes import Recipe
from oceancast.steps import Step, times_of

VALUES_AT_ONCE = 4_000_000

Dates = Sequence[pd.Timestamp] | pd.DatetimeIndex


@dataclass(frozen=True, eq=False)
class Forecaster:
    recipe: Recipe
    climatology: Climatology
    members: TrainedMembers
    calibration: Calibration
    terciles: Terciles | None
    notes: tuple[str, ...]

    @property
    def target(self) -> str:
        return self.climatology.variables[0]

    @property
    def step(self) -> Step:
        return self.recipe.step

    @property
    def horizon(self) -> int:
        return len(self.climatology.leads)

    @property
    def trained_until(self) -> pd.Timestamp:
        return self.climatology.last

    @property
    def sea(self) -> xr.DataArray:
        return self.climatology.layout.sea

    @property
    def is_tiled(self) -> bool:
        return self.climatology.whole is None and tiles.is_tiled(self.sea, self.step)

    @property
    def weights(self) -> xr.DataArray:
        """Each model's share of the forecast, by lead."""
        names, weights = list(self.members.names), self.calibration.weights.T
        if (shares := self.calibration.outside.shares).any():
            names, weights = [*names, "provider"], np.vstack([weights * (1 - shares), shares])
        return xr.DataArray(weights, [("model", names), ("lead", self.climatology.leads)])

    @cached_property
    def skill(self) -> xr.Dataset:
        """Scores on dates that no member had seen, by model and lead, in log10 if logged."""
        scale, calibration = self.climatology.scale, self.calibration
        return calibration.scorecard.scores(scale).assign(calibration.outside.scores(scale))

    @property
    def rmse_by_place(self) -> xr.DataArray:
        """The blend's RMSE on those dates, over (lead, place...)."""
        return self.calibration.scorecard.score_map("rmse", self.climatology)[0]

    @cached_property
    def bias(self) -> Floats:
        return self.calibration.bias(self.climatology.layout)

    def forecast(self, inputs: Inputs) -> xr.Dataset:
        """Forecast from the record's last step."""
        return self.fields(self.predict(inputs))

    def predict(self, inputs: Inputs) -> Prediction:
        """Run the members from the record's last step, for both `fields` and trajectories."""
        cells = np.arange(self.climatology.layout.size)
        if not self.is_tiled:
            return self.prediction(*self.read(inputs), cells)
        issued = self.calendar(inputs)[1]
        normal, anomaly, sizes = self.in_tiles(_distribution, inputs, [(self, issued)])[0]
        return Prediction(self.climatology, self.calibration, issued, cells, normal, anomaly, sizes)

    def fields(self, prediction: Prediction) -> xr.Dataset:
        """Label what `predict` returned, over (time, place...)."""
        layout, anomaly = self.climatology.layout, prediction.anomaly
        fields = prediction.quantiles(self.climatology.leads)
        fields["anomaly"] = self.climatology.scale * anomaly
        forecast = xr.Dataset(
            {name: layout.label(values[0], "time") for name, values in fields.items()},
            prediction.time_coords(prediction.issued[0]),
            prediction.weather_used.attributes if prediction.weather_used else {},
        )
        beaten = self.calibration.scorecard.beats("climatology")
        forecast["no_better_than_climatology"] = "time", ~beaten
        if self.terciles:
            months = times_of(forecast).month.to_numpy()
            quantiles = self.calibration.quantiles(LEVELS)
            lower, upper = self.terciles.chances(months, anomaly[0], prediction.sizes[0], quantiles)
            forecast["lower_tercile_probability"] = layout.label(lower, "time")
            forecast["upper_tercile_probability"] = layout.label(upper, "time")
            rare = self.terciles.rarely_observed[months - 1]
            forecast["rarely_observed"] = layout.label(rare, "time", land=False)
        return forecast

    def ensembles(
        self,
        inputs: Inputs,
        starts: Dates | None = None,
        *,
        members: int = MEMBERS,
        where: xr.DataArray | None = None,
    ) -> Iterator[xr.DataArray]:
        """Yield `Prediction.ensembles` from each start, or from the record's last step."""
        layout = self.climatology.layout
        cells = np.arange(layout.size) if where is None else np.flatnonzero(layout.gather(where))
        part, at = self.narrowed(cells)
        data, positions = part.read(inputs, starts)
        for batch in in_batches(positions, VALUES_AT_ONCE // (self.horizon * max(1, len(cells)))):
            yield from part.prediction(data, batch, at).ensembles(members, where)

    def read(self, inputs: Inputs, starts: Dates | None = None) -> tuple[Anomalies, Indices]:
        """Convert as much of the record as the starts need, and find them in it."""
        times, dates = self.calendar(inputs, starts)
        positions = times.get_indexer(dates)
        earliest = int(positions.min())
        if self.climatology.whole:
            return tiles.read_part(self.climatology, inputs, times, earliest), positions
        return replace(self.climatology.anomalies(inputs, times), earliest=earliest), positions

    def narrowed(self, cells: Indices) -> tuple["Forecaster", Indices]:
        """Return a forecaster that can `read` these cells at once, and their numbers in it."""
        if not self.is_tiled:
            return self, cells
        return self._on(self.climatology.part(cells), cells), np.arange(len(cells))

    def _on(self, part: Climatology, cells: Indices) -> "Forecaster":
        """Keep only some cells. Their bias is handed on, as it comes from cells beyond them."""
        own = replace(self, climatology=part)
        vars(own)["bias"] = self.bias[:, cells]
        return own

    def calendar(
        self, inputs: Inputs, starts: Dates | None = None
    ) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex]:
        """Return the steps that some starts read, and those starts: by default, the last step."""
        if self.target not in inputs.observed:
            raise InputError(f"The model forecasts {self.target}, which the input lacks.")
        calendar = calendar_of(inputs.observed, self.step)
        dates = calendar[-1:] if starts is None else pd.DatetimeIndex(list(starts))
        if dates.empty or not dates.isin(calendar).all():
            raise InputError(
                f"A forecast must start on a {self.step} of the record, which runs from "
                f"{calendar[0]:%Y-%m-%d} to {calendar[-1]:%Y-%m-%d}."
            )
        first = self.step.shift(dates.min(), 1 - self.recipe.history_steps)
        return calendar[(first <= calendar) & (calendar <= dates.max())], dates

    def prediction(
        self, data: Anomalies, starts: Indices, cells: Indices, anomaly: Floats | None = None
    ) -> Prediction:
        """Blend the members, unless `anomaly` is given, and join in any outside forecast."""
        calibration, climatology = self.calibration, self.climatology
        if anomaly is None:
            anomaly = self.members.blend(calibration.weights, data, starts, cells)
            anomaly += self.bias[:, cells]
        sizes = calibration.sizes(data, starts, cells)
        anomaly, sizes = calibration.outside.mix(anomaly, sizes, data, starts, cells)
        if calibration.revision_error:  # as if a forecast inherited all of it
            revision = np.sqrt(2 / np.pi) * calibration.revision_error / data.scale
            sizes = np.hypot(sizes, np.float32(revision))
        normal = data.normal(starts, climatology.leads, cells)
        issued = data.times[starts]

        def effects(row: int, at: Indices) -> Floats | None:
            return member_effects(data, self.members, int(starts[row]), at)

        used = data.weather.used(int(starts[0])) if data.weather else None
        return Prediction(
            climatology, calibration, issued, cells, normal, anomaly, sizes, effects, used
        )

    def in_tiles(
        self, job: "Job", inputs: Inputs, batches: "list[tuple[Forecaster, pd.DatetimeIndex]]"
    ) -> list[list[Floats]]:
        """Run a job on each tile, for each batch of starts and the forecaster of its day.

        Each array that the job returns is joined along its last axis, of cells.
        """
        times = self.calendar(inputs, [day for _, days in batches for day in days])[0]
        cut = tiles.Tile.cut(
            self.climatology, inputs.observed, np.arange(self.climatology.layout.size)
        )
        work = []
        for tile in cut:
            part = replace(self.climatology.part(tile.cells), whole=None)
            days = [(then._on(part, tile.cells), times.get_indexer(x)) for then, x in batches]
            work.append((tile, days))
        done = inputs.map(partial(_on_tile, job, inputs.outside, times), work)
        cells = [tile.cells for tile in cut]
        return [tiles.in_order(cells, batch) for batch in zip(*done, strict=True)]


Job = Callable[[Forecaster, Anomalies, Indices], list[Floats]]


def _on_tile(
    job: Job,
    outside: xr.DataArray | None,
    times: pd.DatetimeIndex,
    work: tuple[tiles.Tile, list[tuple[Forecaster, Indices]]],
) -> list[list[Floats]]:
    tile, days = work
    earliest = min(int(starts.min()) for _, starts in days)
    inputs, fields = Inputs(tile.record, outside=outside), tile.read(times, earliest)
    data = tiles.joined(days[0][0].climatology, inputs, times, earliest, fields)
    return [job(then, data, starts) for then, starts in days]


def _distribution(forecaster: Forecaster, data: Anomalies, starts: Indices) -> list[Floats]:
    made = forecaster.prediction(data, starts, np.arange(data.layout.size))
    return [made.normal, made.anomaly, made.sizes]
