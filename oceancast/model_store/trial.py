"""A candidate replaces the serving model unless it is worse, on dates that neither has seen."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from oceancast.model_store.files import load_model
from oceancast.model_store.inputs import read_inputs
from oceancast.model_store.model import Model
from oceancast.model_store.policy import POLICIES
from oceancast.model_store.training import register, train_model
from oceancast.models.hindcasting import hindcast, sampled
from oceancast.storage.registry import ModelVersion, Trial, changing_registry
from oceancast.storage.runs import Run
from oceancast.variables import VARIABLES
from oceancast.verification import scores

MOST_STARTS = 365


def put_on_trial(run: Run, current: ModelVersion) -> str:
    model, files = train_model(run, load_model(run, current, date.max))
    files = files or current.validation_round
    version = register(run, model, status="on trial", parent=current.number, **files)
    return f"Fine-tuned model {version.number}, which is now on trial."


def decide(run: Run, current: ModelVersion, candidate: ModelVersion) -> str:
    """Promote or reject a candidate, and say which.

    A winner serves from the next issue date, so today's forecast stays as it was published.
    """
    step = run.chain.step
    starts = step.calendar(candidate.trained_until, step.shift(run.issued, -1))[-MOST_STARTS:]
    trial = compare(run, load_model(run, current), load_model(run, candidate), starts)
    with changing_registry(run.region, run.chain) as registry:
        version = registry.versions[candidate.number - 1]
        version.trial, version.status = trial, "rejected" if trial.worse else "accepted"
        version.serves_from = None if trial.worse else step.shift(run.issued, 1).date()
    return (
        f"Model {candidate.number} is {'rejected' if trial.worse else 'promoted'} (RMSE "
        f"{trial.candidate_rmse:.4f} against {trial.current_rmse:.4f}, over {trial.starts} starts)."
    )


def compare(run: Run, current: Model, candidate: Model, starts: pd.DatetimeIndex) -> Trial:
    """Score a candidate beside the serving model.

    Both are blended alike, with weights that have seen none of the trial's dates.
    """
    policy, target = POLICIES[run.chain.step], run.chain.target
    leads, observed = policy.trial_leads, run.observations(len(starts) + 1, [target])
    scale = np.log10 if VARIABLES[target].log else np.positive
    truth = observed[target].where(
        sampled(current.forecaster).sea & sampled(candidate.forecaster).sea
    )
    truth = truth.where(truth > 0) if VARIABLES[target].log else truth
    actual = scale(np.stack([truth.shift(time=-n).sel(time=starts) for n in leads], axis=1))
    losses = []
    for model in (candidate, current):
        forecaster, theirs = model.forecaster, candidate.forecaster
        if forecaster.members.names == theirs.members.names and forecaster.sea.equals(theirs.sea):
            forecaster = replace(forecaster, calibration=theirs.calibration)
        made = hindcast(
            sampled(forecaster), read_inputs(run, model, len(starts) + 1), leads, starts=starts
        )
        errors = (scale(made.forecasts["value"].to_numpy()) - actual) ** 2
        losses.append(scores.mean_where_observed(errors, actual, tuple(range(1, actual.ndim))))
    seen = np.isfinite(losses[1])
    gap = scores.paired_difference(losses[0], losses[1], policy.bootstrap_block, root=True)
    ours, served = (float(np.sqrt(loss[seen].mean())) for loss in losses)
    return Trial(
        starts=int(seen.sum()),
        current_rmse=served,
        candidate_rmse=ours if np.isfinite(ours) else np.finfo(float).max,
        worse=bool(gap.low > 0 or not np.isfinite(ours)),
    )
