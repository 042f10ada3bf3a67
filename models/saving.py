"""A forecaster as two checkpoints: its weights, and its calibration, which changes more often."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.errors import StoreError
from oceancast.models import RECIPE_VERSIONS
from oceancast.models.calibration.calibration import Calibration
from oceancast.models.calibration.outside import OutsideSkill
from oceancast.models.calibration.scorecard import Scorecard
from oceancast.models.calibration.terciles import Terciles
from oceancast.models.data.anomalies import Climatology
from oceancast.models.data.layout import Layout
from oceancast.models.data.weather.climatology import WeatherClimatology
from oceancast.models.forecaster import Forecaster
from oceancast.models.members.member import TrainedMembers
from oceancast.models.recipes import recipe_for
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.steps import Step


def save_weights(forecaster: Forecaster) -> Checkpoint:
    """Keep all but the calibration, with the recipe's version, the variables and the places."""
    sea, states = forecaster.sea, forecaster.members.states
    places = {str(dim): sea[dim].to_numpy().tolist() for dim in sea.dims}
    parts = {
        "sea": Checkpoint({"mask": sea.to_numpy()}, places),
        "climatology": _saved(forecaster.climatology),
        "members": Checkpoint.of_parts({name: Checkpoint(states[name]) for name in states}),
    }
    if forecaster.terciles:
        parts["terciles"] = _saved(forecaster.terciles)
    if forecaster.climatology.weather:
        parts["weather"] = _saved(forecaster.climatology.weather)
    step = forecaster.step
    return Checkpoint.of_parts(
        parts, step=step, recipe=RECIPE_VERSIONS[step], notes=forecaster.notes
    )


def save_calibration(calibration: Calibration) -> Checkpoint:
    parts = {"own": calibration, "scorecard": calibration.scorecard, "outside": calibration.outside}
    return Checkpoint.of_parts({name: _saved(part) for name, part in parts.items()})


def load(weights: Checkpoint, calibration: Checkpoint) -> Forecaster:
    """Undo both. Weights from another version of the recipe are refused."""
    if "climatology" not in weights.part_names:
        raise StoreError("The checkpoint does not hold a finished forecaster. Train again.")
    recipe, version = recipe_for(Step(weights.metadata["step"])), weights.metadata.get("recipe", 1)
    if version != RECIPE_VERSIONS[recipe.step]:
        raise StoreError(
            f"The model was trained by recipe {version}, and this release runs recipe "
            f"{RECIPE_VERSIONS[recipe.step]}. Train it again; `oceancast run` does so by itself."
        )
    sea, states = weights.part("sea"), weights.part("members")
    layout = Layout(xr.DataArray(sea.arrays["mask"], sea.metadata, tuple(sea.metadata)))
    known = {member.name: member for member in recipe.members}
    has_weather = "weather" in weights.part_names
    weather = WeatherClimatology(**_fields(weights.part("weather"))) if has_weather else None
    return Forecaster(
        recipe,
        Climatology(recipe.cycle, layout, weather=weather, **_fields(weights.part("climatology"))),
        TrainedMembers(
            tuple(known[name] for name in states.part_names),
            {name: states.part(name).arrays for name in states.part_names},
        ),
        Calibration(
            scorecard=Scorecard(**_fields(calibration.part("scorecard"))),
            outside=OutsideSkill(**_fields(calibration.part("outside"))),
            **_fields(calibration.part("own")),
        ),
        Terciles(**_fields(weights.part("terciles"))) if "terciles" in weights.part_names else None,
        tuple(weights.metadata["notes"]),
    )


def _saved(part: Any) -> Checkpoint:
    """Keep those fields of a dataclass that are arrays, dates, names or numbers."""
    values = {name: getattr(part, name) for name in part.__dataclass_fields__}
    return Checkpoint(
        {name: x for name, x in values.items() if isinstance(x, np.ndarray)},
        {
            "dates": {name: x.isoformat() for name, x in values.items() if type(x) is pd.Timestamp},
            "names": {name: x for name, x in values.items() if isinstance(x, tuple)},
            "numbers": {name: x for name, x in values.items() if isinstance(x, float)},
        },
    )


def _fields(saved: Checkpoint) -> dict[str, Any]:
    dates = {name: pd.Timestamp(x) for name, x in saved.metadata["dates"].items()}
    names = {name: tuple(x) for name, x in saved.metadata["names"].items()}
    return dict(**saved.arrays, **dates, **names, **saved.metadata["numbers"])
