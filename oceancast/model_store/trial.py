"""A candidate replaces the serving model unless it is worse, on dates that neither has seen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from oceancast.model_store.files import load_model
from oceancast.model_store.model import Model
from oceancast.model_store.training import register, train_model
from oceancast.models.design import ISSUED
from oceancast.steps import Step, times_of
from oceancast.storage.registry import ModelVersion, Trial, changing_registry
from oceancast.storage.runs import Run
from oceancast.variables import VARIABLES
from oceancast.verification import scores

LEADS = {Step.DAY: (1, 3, 7, 14), Step.MONTH: (1, 2, 3)}
BLOCK_STARTS = {Step.DAY: 10, Step.MONTH: 2}
MOST_STARTS = 365


def put_on_trial(run: Run, current: ModelVersion) -> str:
    model, trial_round = train_model(run, load_model(run, current))
    version = register(
        run, model, status="on trial", parent=current.number, **trial_round or current.trial_round
    )
    return f"Fine-tuned model {version.number}, which is now on trial."


def decide(run: Run, current: ModelVersion, candidate: ModelVersion) -> str:
    """The winner's blend and intervals then learn from the trial's dates too."""
    step = run.chain.step
    starts = step.calendar(candidate.trained_until, step.shift(run.issued, -1))[-MOST_STARTS:]
    models = [load_model(run, version) for version in (current, candidate)]
    observed = run.observations(len(starts) + run.chain.horizon + models[0].steps_read)
    trial = compare(models[0], models[1], observed, starts)
    version, model = (current, models[0]) if trial.worse else (candidate, models[1])
    provider = run.archive.provider_forecasts(run.snapshot, times_of(observed))
    forecaster = model.forecaster.recalibrated(
        observed,
        filled=model.filler.update(observed),
        provider=None if provider is None else provider.rename(time=ISSUED),
        revision_error=run.archive.revision_error(run.snapshot, run.issued),
    )
    verdict = candidate.model_copy(update={"status": "rejected", "trial": trial})
    serving = register(
        run,
        replace(model, forecaster=forecaster),
        number=0 if trial.worse else candidate.number,
        parent=current.number,
        status="accepted",
        serves_from=step.shift(run.issued, 1).date(),  # today's forecast stays as it was published
        trial=None if trial.worse else trial,
        **version.trial_round,
    )
    errors = f"RMSE {trial.candidate_rmse:.4f} against {trial.current_rmse:.4f}"
    if not trial.worse:
        return f"Model {serving.number} is promoted ({errors}, over {trial.starts} starts)."
    with changing_registry(run.region, run.chain) as registry:
        registry.put(verdict)
    return (
        f"Model {candidate.number} is rejected ({errors}). Model {current.number} is recalibrated."
    )


def compare(
    current: Model, candidate: Model, observed: xr.Dataset, starts: pd.DatetimeIndex
) -> Trial:
    step, target = current.forecaster.step, current.forecaster.target
    scale = np.log10 if VARIABLES[target].log else np.positive
    truth = observed[target].where(current.forecaster.sea & candidate.forecaster.sea)
    truth = truth.where(truth > 0) if VARIABLES[target].log else truth
    actual = scale(np.stack([truth.shift(time=-n).sel(time=starts) for n in LEADS[step]], axis=1))
    losses = []
    for model in (candidate, current):
        hindcast = model.forecaster.hindcast(
            observed, filled=model.filler.update(observed), leads=LEADS[step], starts=starts
        )
        errors = (scale(hindcast["value"].to_numpy()) - actual) ** 2
        losses.append(scores.mean_where_observed(errors, actual, tuple(range(1, actual.ndim))))
    seen = np.isfinite(losses[1])
    gap = scores.paired_difference(losses[0], losses[1], BLOCK_STARTS[step], root=True)
    ours, theirs = (float(np.sqrt(loss[seen].mean())) for loss in losses)
    return Trial(
        starts=int(seen.sum()),
        current_rmse=theirs,
        candidate_rmse=ours if np.isfinite(ours) else np.finfo(float).max,
        worse=bool(gap.low > 0 or not np.isfinite(ours)),
    )
