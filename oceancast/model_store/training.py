"""Train on the archive, and record the result as a model version."""

import logging
from datetime import date
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.cluster import on_dask
from oceancast.config.region import Colour
from oceancast.model_store.files import save_file
from oceancast.model_store.model import Model
from oceancast.model_store.serving import model_settings
from oceancast.model_store.triples import read_triples
from oceancast.models.design import FULL, QUICK, Design, design_for
from oceancast.sites import locate_sites
from oceancast.steps import Step
from oceancast.storage.registry import ModelVersion, changing_registry, model_folder
from oceancast.storage.runs import Run

log = logging.getLogger(__name__)

PROGRESS = "unfinished-training"
SAVE_EVERY_SECONDS = 20
MOST_VALUES = 400_000_000  # a larger record is trained on its latest part
SETTLING_STEPS = {Step.DAY: 30, Step.MONTH: 3}  # a revision this recent needs no new model


def train_first(run: Run, serves_from: date) -> ModelVersion:
    log.info("Training the %s model on data up to %s", run.chain.product, run.issued)
    model, trial_round = train_model(run, None)
    return register(run, model, status="accepted", serves_from=serves_from, **trial_round)


def train_model(run: Run, previous: Model | None) -> tuple[Model, dict[str, str | None]]:
    """Return the model, and the files of its trial round if it had one that alerts can replay.

    A training that is killed goes on from its last saved progress.
    """
    trials: list[Model] = []
    folder, saved = model_folder(run.region, run.chain), monotonic()

    def save_progress(content: bytes) -> None:
        nonlocal saved
        if monotonic() - saved > SAVE_EVERY_SECONDS:
            folder.write(PROGRESS, content)
            saved = monotonic()

    observed = _training_record(run)
    locate_sites(run.region, observed[run.chain.target].notnull().any("time"))  # fail early
    with on_dask(run.region.operations.dask_address):
        model = Model.train(
            observed,
            run.chain.target,
            _design(run),
            QUICK if run.region.section(run.chain).effort == "quick" else FULL,
            previous=previous,
            resume=folder.read(PROGRESS),
            on_checkpoint=save_progress,
            on_trial=trials.append,
        )
    folder.delete(PROGRESS)
    if not trials or run.chain.step is not Step.DAY:
        return model, {}
    return model, {
        "hindcaster": save_file(run, trials[0].forecaster.to_checkpoint()),
        "hindcaster_filler": save_file(run, trials[0].filler.to_bytes()),
    }


def register(run: Run, model: Model, **standing: Any) -> ModelVersion:
    """Store a model's files, and then list it."""
    forecaster, leads = model.forecaster, list(run.chain.reported_leads)
    skill = forecaster.skill.sel(lead=leads)
    rmse = {str(name): skill["rmse"].sel(model=name) for name in skill.indexes["model"]}
    if "provider_rmse" in skill:
        rmse["provider, live"] = skill["provider_rmse"]
        rmse["ours beside it"] = skill["rmse_beside_provider"]
    settled = _settled_until(run)
    version = ModelVersion(
        trained_until=forecaster.calibrated_until.date(),
        forecaster=save_file(run, forecaster.to_checkpoint()),
        filler=save_file(run, model.filler.to_bytes()),
        settings=model_settings(run),
        settled_until=settled,
        input_digest=run.input_digest(settled),
        leads=leads,
        rmse={
            name: [None if np.isnan(error) else round(error, 4) for error in errors.values.tolist()]
            for name, errors in rmse.items()
        },
        notes=list(forecaster.notes),
        **standing,
    )
    with changing_registry(run.region, run.chain) as registry:
        return registry.put(version)


def _training_record(run: Run) -> xr.Dataset:
    places = np.prod(list(run.archive.contents(run.snapshot).space.sizes.values()))
    steps = int(MOST_VALUES // (places * len(run.variables)))
    if steps < len(run.calendar):
        log.warning("To bound memory, training reads only the last %d %ss", steps, run.chain.step)
    return run.observations(steps)


def _design(run: Run) -> Design:
    section = run.region.section(run.chain)
    if not isinstance(section, Colour) or not section.triples:
        return design_for(run.chain.step)
    from oceancast.models import monthly

    return monthly.design(read_triples(section.triples))


def _settled_until(run: Run) -> date:
    step = run.chain.step
    provisional = (
        run.archive.contents(run.snapshot).ledger("provisional")[run.variables].any(axis=1)
    )
    ends = [step.shift(run.issued, -SETTLING_STEPS[step])]
    ends += [
        step.shift(first, -1) for first in pd.DatetimeIndex(provisional.index[provisional][:1])
    ]
    return min(ends).date()
