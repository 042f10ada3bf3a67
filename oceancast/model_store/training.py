"""Train on the archive, and record the result as a model version."""

import logging
import math
from datetime import date
from functools import partial
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.cluster import in_parallel, on_dask
from oceancast.model_store.files import save_file
from oceancast.model_store.model import Model
from oceancast.model_store.policy import POLICIES
from oceancast.model_store.records import open_record
from oceancast.model_store.settings import extra_triples, model_settings
from oceancast.models import RECIPE_VERSIONS
from oceancast.models.data.inputs import Inputs
from oceancast.models.data.tiles import is_tiled
from oceancast.models.forecaster import Forecaster
from oceancast.models.recipes import recipe_for
from oceancast.models.saving import save_calibration, save_weights
from oceancast.models.training.rounds import FULL, QUICK
from oceancast.sites import locate_sites
from oceancast.steps import times_of
from oceancast.storage.registry import (
    ModelVersion,
    StoredCalibration,
    changing_registry,
    model_folder,
)
from oceancast.storage.runs import Run
from oceancast.storage.weather import read_weather

log = logging.getLogger(__name__)

PROGRESS = "unfinished-training"
SAVE_EVERY_SECONDS = 20
MOST_VALUES = 400_000_000  # a larger record is trained on its latest part
MOST_TILED_STEPS = 3653


def train_first(run: Run, serves_from: date) -> ModelVersion:
    log.info("Training the %s model on data up to %s", run.chain.product, run.issued)
    model, validation_round = train_model(run, None)
    return register(run, model, status="accepted", serves_from=serves_from, **validation_round)


def train_model(run: Run, previous: Model | None) -> tuple[Model, dict[str, str | None]]:
    """Return the model, and the files of any validation round, which can replay past dates.

    A training that is killed goes on from its last saved progress.
    """
    validated: list[Model] = []
    folder, saved = model_folder(run.region, run.chain), monotonic()

    def save_progress(content: bytes) -> None:
        nonlocal saved
        if monotonic() - saved > SAVE_EVERY_SECONDS:
            folder.write(PROGRESS, content)
            saved = monotonic()

    observed, address = _training_record(run), run.region.operations.dask_address
    weather, target = read_weather(run, times_of(observed)), observed[run.chain.target]
    sample = target[::30] if is_tiled(target, run.chain.step) else target
    locate_sites(run.region, sample.notnull().any("time"))  # fail early
    with on_dask(address):
        model = Model.train(
            Inputs(observed, weather=weather, map=partial(in_parallel, address)),
            run.chain.target,
            recipe_for(run.chain.step, extra_triples(run)),
            QUICK if run.region.section(run.chain).effort == "quick" else FULL,
            previous=previous,
            resume=folder.read(PROGRESS),
            on_checkpoint=save_progress,
            on_validation=validated.append,
        )
    folder.delete(PROGRESS)
    if not validated:
        return model, {}
    names = "hindcaster", "hindcaster_calibration", "hindcaster_filler"
    return model, dict(zip(names, _save(run, validated[0]), strict=True))


def register(run: Run, model: Model, **standing: Any) -> ModelVersion:
    """Store a model's files, and then list it."""
    forecaster, leads = model.forecaster, list(run.chain.reported_leads)
    weights, calibration, filler = _save(run, model)
    settled = _settled_until(run)
    version = ModelVersion(
        trained_until=forecaster.trained_until.date(),
        recipe=RECIPE_VERSIONS[run.chain.step],
        forecaster=weights,
        filler=filler,
        calibrations=[
            StoredCalibration(file=calibration, until=forecaster.calibration.last.date())
        ],
        settings=model_settings(run),
        settled_until=settled,
        input_digest=run.input_digest(settled),
        leads=leads,
        rmse=rmse_table(forecaster, leads),
        notes=list(forecaster.notes),
        **standing,
    )
    with changing_registry(run.region, run.chain) as registry:
        return registry.put(version)


def rmse_table(forecaster: Forecaster, leads: list[int]) -> dict[str, list[float | None]]:
    skill = forecaster.skill.sel(lead=leads)
    rmse = {str(name): skill["rmse"].sel(model=name) for name in skill.indexes["model"]}
    if "provider_rmse" in skill:
        rmse["provider, live"] = skill["provider_rmse"]
        rmse["ours beside it"] = skill["rmse_beside_provider"]
    return {
        name: [None if np.isnan(error) else round(error, 4) for error in errors.values.tolist()]
        for name, errors in rmse.items()
    }


def _save(run: Run, model: Model) -> list[str]:
    """Store a model's weights, calibration and gap filler, and name their files."""
    parts = save_weights(model.forecaster), save_calibration(model.forecaster.calibration)
    return [save_file(run, part.to_bytes()) for part in (*parts, model.filler)]


def _training_record(run: Run) -> xr.Dataset:
    space = run.archive.contents(run.snapshot).space
    steps = MOST_VALUES // (math.prod(space.sizes.values()) * len(run.variables))
    if is_tiled(space, run.chain.step):
        steps = MOST_TILED_STEPS
    if steps < len(run.calendar):
        log.warning("To bound memory, training reads only the last %d %ss", steps, run.chain.step)
    return open_record(run, run.calendar[-steps:], run.variables)


def _settled_until(run: Run) -> date:
    step = run.chain.step
    provisional = (
        run.archive.contents(run.snapshot).ledger("provisional")[run.variables].any(axis=1)
    )
    ends = [step.shift(run.issued, -POLICIES[step].settling_steps)]
    ends += [
        step.shift(first, -1) for first in pd.DatetimeIndex(provisional.index[provisional][:1])
    ]
    return min(ends).date()
