"""The service's model with no service: fit it once, keep it in a file, and forecast at will."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xarray as xr

from oceancast.errors import ConfigError, InputError, StoreError
from oceancast.forecasting.labelling import labelled, with_loggers
from oceancast.forecasting.loggers import Loggers, read_loggers
from oceancast.forecasting.target import with_target
from oceancast.gapfill import Filler
from oceancast.model_store.model import Model
from oceancast.models import saving
from oceancast.models.data.inputs import Inputs
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.models.training.rounds import FULL, QUICK
from oceancast.readers import in_input_units, open_inputs, read_inputs, report_set_aside, space
from oceancast.readers.source_file import Input
from oceancast.readers.weather import Runs, read_weather
from oceancast.sites import find_place
from oceancast.sources.places import require_size
from oceancast.steps import Step, times_of

log = logging.getLogger(__name__)

Place = str | tuple[float, float]  # a site's name, or (lat, lon)

WINDOW = 32  # cells a side that a model for one place learns from
MOST_TRAJECTORY_VALUES = 250_000_000


@dataclass(frozen=True)
class TrainedModel:
    """A gap filler and a forecaster, for one variable on the places that they were trained on."""

    name: str
    units: str  # those of the record, which may differ from the input's
    model: Model = field(repr=False)

    def forecast(
        self,
        data: Input,
        *,
        at: Place | None = None,
        trajectories: int = 0,
        weather: Input | None = None,
        weather_forecasts: Runs | None = None,
        loggers: Input | None = None,
    ) -> xr.Dataset:
        """Forecast from the last observed step of `data`, without training again.

        Return NAME, NAME_p10, NAME_p90 and NAME_anomaly over (time, place...), and so many
        `trajectories` as NAME_trajectory. `at` keeps to one place, and `loggers` adds forecasts of
        a table of site, time and temperature. Weather counts only if `fit` was given some too.
        """
        files, forcing = open_inputs(data), read_weather(weather, weather_forecasts)
        record, target = with_target(read_inputs(files, target=self.name), self.name)
        forecaster, steps = self.model.forecaster, self.model.steps_read
        recent = self._on_own_places(record.isel(time=slice(-2 * steps, None)), target)
        recent = _observed_steps(recent, forecaster.target).isel(time=slice(-steps, None))
        report_set_aside(files)
        observed = recent[forecaster.target]
        place = None if at is None else find_place(observed.where(forecaster.sea), at).place
        cells = 1 if place else int(forecaster.sea.sum())
        if not 0 <= trajectories <= (most := MOST_TRAJECTORY_VALUES // forecaster.horizon // cells):
            raise ConfigError(f"Ask for 0 to {most} trajectories here, or for one place.")

        prediction = forecaster.predict(self.model.inputs(recent, weather=forcing))
        fields = forecaster.fields(prediction).assign_coords(space.space_of(recent).coords)
        if place:
            fields = fields.isel({dim: [index] for dim, index in place.items()})
        if trajectories:
            paths = next(prediction.ensembles(trajectories, _only(forecaster.sea, place)))
            shape = (trajectories, *fields["value"].shape)
            fields["trajectory"] = ("member", *fields["value"].dims), paths.data.reshape(shape)
            fields.coords["member"] = np.arange(trajectories)
        notes = [*forecaster.notes, *self._caveats(record, recent, whole=at is None)]
        if prediction.weather_used and prediction.weather_used.status != "forecast":
            notes.append(str(prediction.weather_used))
        elif forcing and not prediction.weather_used:
            notes.append("The model was trained without weather, so it ignores the weather given.")
        for note in notes:
            log.warning("%s", note)
        result = in_input_units(labelled(fields, self.name, observed, forecaster, notes), files)
        if loggers is not None:
            at_loggers = Loggers(read_loggers(loggers), record[target], forcing).forecast()
            if place and "site" in place and result["site"].isin(at_loggers["site"]).all():
                at_loggers = at_loggers.sel(site=result["site"].to_numpy())
            result = with_loggers(result, at_loggers)
        return result.squeeze([dim for dim in place or () if dim != "site"])

    def save(self, path: Path | str) -> None:
        """Write one file, which loads without running any code."""
        forecaster = self.model.forecaster
        parts = {
            "filler": Checkpoint({"netcdf": np.frombuffer(self.model.filler.to_bytes(), np.uint8)}),
            "weights": saving.save_weights(forecaster),
            "calibration": saving.save_calibration(forecaster.calibration),
        }
        Path(path).write_bytes(
            Checkpoint.of_parts(parts, name=self.name, units=self.units).to_bytes()
        )

    def _on_own_places(self, record: xr.Dataset, target: str) -> xr.Dataset:
        """Cut a record to the model's places, and refuse one that it was not trained for."""
        forecaster, step = self.model.forecaster, Step.of(times_of(record))
        if step is not forecaster.step and record.sizes["time"] > 1:
            raise InputError(
                f"The model needs one value a {forecaster.step}, and the input has one a {step}."
            )
        if (units := record[target].attrs.get("units", "")) != self.units and units and self.units:
            raise InputError(f"The model needs {self.name} in {self.units}, and it is in {units}.")
        own, theirs = space.space_of(forecaster.sea.to_dataset(name="sea")), space.space_of(record)
        if dict(own.sizes) == dict(theirs.sizes) == {"site": 1}:  # named after its file, perhaps
            record = record.assign_coords(site=own["site"].to_numpy())
        places = space.locate(own, space.space_of(record))
        if places is None or any((found < 0).any() for found in places.values()):
            raise InputError(
                f"The model was trained on {space.describe(own)}, and the input has "
                f"{space.describe(theirs)}. Train a new model on this input."
            )
        axes = {dim: own[dim].to_numpy() for dim in places}
        return record.rename({target: forecaster.target}).isel(places).assign_coords(axes)

    def _caveats(self, record: xr.Dataset, recent: xr.Dataset, *, whole: bool) -> list[str]:
        forecaster, notes = self.model.forecaster, []
        if (last := forecaster.trained_until) > times_of(recent)[-1]:
            notes.append(
                f"The model has learned from data up to {last:%Y-%m-%d}, after the input ends, so "
                "this forecast is no fair test of it."
            )
        elif recent.sizes["time"] < min(forecaster.recipe.history_steps, forecaster.step.per_year):
            notes.append(
                f"The input has {recent.sizes['time']} {forecaster.step}s, and the model reads up "
                f"to {forecaster.recipe.history_steps}. It takes the rest as normal."
            )
        if absent := [name for name in forecaster.climatology.variables if name not in recent]:
            notes.append(f"The input lacks {', '.join(absent)}, which the model takes as normal.")
        if whole and any(record.sizes[dim] > size for dim, size in forecaster.sea.sizes.items()):
            notes.append(
                "The model was trained on a part of these places, and forecasts only that."
            )
        return notes


def fit(
    data: Input,
    name: str | None = None,
    *,
    at: Place | None = None,
    weather: Input | None = None,
    weather_forecasts: Runs | None = None,
    quick: bool = False,
) -> TrainedModel:
    """Train as the service would, on daily or monthly xarray data or files.

    `name` is the variable to forecast, if there are several; the others are predictors. With `at`,
    only the 32 x 32 cells around that place are learned. `weather` is past weather, and
    `weather_forecasts` holds past ensemble runs. `quick` trains briefly, to try things.
    """
    record = read_inputs(data, target=name)
    if name is None and len(record) > 1:
        raise InputError(f"Name the variable to forecast: {', '.join(map(str, record))}.")
    name = name or str(next(iter(record)))
    record, target = with_target(record, name)
    if at is not None:
        place = find_place(record[target], at).place
        sides = {dim: _window(place[dim], record.sizes[dim]) for dim in place if dim != "site"}
        record = record.isel(sides)
    require_size(record[target][0].size, Step.of(times_of(record)))
    inputs = Inputs(
        _observed_steps(record, target), weather=read_weather(weather, weather_forecasts)
    )
    model = Model.train(inputs, target, effort=QUICK if quick else FULL)
    return TrainedModel(name, record[target].attrs.get("units", ""), model)


def load(path: Path | str) -> TrainedModel:
    """Read what `TrainedModel.save` wrote."""
    try:
        saved = Checkpoint.from_bytes(Path(path).read_bytes())
        if "filler" not in saved.part_names:
            raise StoreError("It is not a file that `oceancast forecast` wrote.")
        forecaster = saving.load(saved.part("weights"), saved.part("calibration"))
    except (OSError, StoreError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
    filler = Filler.from_bytes(saved.part("filler").arrays["netcdf"].tobytes())
    return TrainedModel(saved.metadata["name"], saved.metadata["units"], Model(filler, forecaster))


def _only(sea: xr.DataArray, place: dict[str, int] | None) -> xr.DataArray | None:
    if place is None:
        return None
    mask = xr.zeros_like(sea)
    mask[place] = True
    return mask


def _window(centre: int, size: int) -> slice:
    start = max(min(centre - WINDOW // 2, size - WINDOW), 0)
    return slice(start, start + WINDOW)


def _observed_steps(record: xr.Dataset, target: str) -> xr.Dataset:
    """Load a record, on every step from its first to the target's last value."""
    record, times = record.compute(), times_of(record)
    seen = times[record[target].notnull().any(record[target].dims[1:]).to_numpy()]
    if seen.empty:
        raise InputError(f"{target} holds no values since {times[0]:%Y-%m-%d}. Check the input.")
    return record.reindex(
        time=Step.of(seen if len(seen) > 1 else times).calendar(times[0], seen[-1]), copy=False
    )
