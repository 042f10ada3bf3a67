"""Fine-tune a candidate, let new dates verify it beside the serving model, and then decide."""

from datetime import date

from oceancast.config import Region
from oceancast.errors import ConfigError
from oceancast.model_store.policy import POLICIES
from oceancast.model_store.serving import serving_model
from oceancast.model_store.settings import model_settings
from oceancast.storage.locks import locked
from oceancast.storage.published import read_latest
from oceancast.storage.registry import (
    ModelVersion,
    Registry,
    changing_registry,
    read_registry,
)
from oceancast.storage.runs import Run
from oceancast.storage.store import state
from oceancast.variables import Chain

OUTGROWN = 1.5  # a record this many times longer than at the first training gets a new one


def fine_tune(run: Run) -> str:
    """Take whichever step is due, say what was done, and bring the calibration up to date."""
    latest = read_latest(run.region, run.chain)
    if latest is None or run.issued < latest.issued:
        return "Models change only with the newest forecast."
    with locked(state(run.region), f"training-{run.chain.name}"):
        current = serving_model(run, date.max)
        if current is None:
            return "There is no model to fine-tune; the next cycle trains one."
        done = _advance(run, current)
        current = serving_model(run, date.max) or current
        due = run.chain.step.month_end_by(run.issued).date()
        if current.calibrations[-1].until >= due:
            return done
        from oceancast.model_store.recalibration import recalibrate  # imports torch

        recalibrate(run, current, due)
        return f"{done} Model {current.number} is recalibrated with data up to {due}."


def _advance(run: Run, current: ModelVersion) -> str:
    step, registry = run.chain.step, read_registry(run.region, run.chain)
    policy, reason = POLICIES[step], _why_outdated(run, registry, current)
    if reason and not _was_undone(run, registry, current):
        new = _train_anew(run, current)
        return f"Model {new.number} replaces model {current.number}, since {reason}."
    child = registry.latest_child(current)
    if child and child.status == "on trial":
        starts = (run.archive.steps(run.snapshot, run.as_of).date > child.trained_until).sum()
        if starts < policy.trial_starts:
            return f"Model {child.number} is on trial: {starts} of {policy.trial_starts} starts."
        from oceancast.model_store.trial import decide

        return decide(run, current, child)
    if step.between((child or current).trained_until, run.issued) < policy.new_steps:
        return f"Model {current.number} is up to date."
    from oceancast.model_store.trial import put_on_trial

    return put_on_trial(run, current)


def promote(region: Region, chain: Chain) -> ModelVersion:
    """Let the model that is on trial serve from the next run, without waiting for its verdict."""
    latest = read_latest(region, chain)
    if latest is None:
        raise ConfigError(f"{region.name} has no {chain.name} forecast yet. Try `oceancast run`.")
    with changing_registry(region, chain) as registry:
        current = registry.serving()
        child = current and registry.latest_child(current)
        if not current or not child or child.status != "on trial":
            raise ConfigError(
                f"{region.name} has no {chain.name} model on trial, so nothing was promoted. "
                "A run fine-tunes one once there is new data."
            )
        child.status = "accepted"
        child.serves_from = max(latest.issued, current.serves_from or date.min)
    return child


def _why_outdated(run: Run, registry: Registry, version: ModelVersion) -> str | None:
    """Name what calls for a new first training, if anything does."""
    if version.settings != model_settings(run):
        return "the settings have changed"
    if version.input_digest != run.input_digest(version.settled_until):
        return "the input was reprocessed"
    steps = run.archive.steps(run.snapshot, run.as_of).date
    if len(steps) > OUTGROWN * (steps <= registry.first_training(version).trained_until).sum():
        return "the record has grown much longer"
    return None


def _was_undone(run: Run, registry: Registry, current: ModelVersion) -> bool:
    """Whether someone has rolled back the very training that is called for."""
    return any(
        version.status == "rolled back" and not _why_outdated(run, registry, version)
        for version in registry.versions[current.number :]
    )


def _train_anew(run: Run, current: ModelVersion) -> ModelVersion:
    """Replace a model by a new first training.

    It serves at once: a trial against an outdated model would only delay it.
    """
    from oceancast.model_store.training import train_first

    version = train_first(run, max(run.issued, current.serves_from or date.min))
    with changing_registry(run.region, run.chain) as registry:
        if (child := registry.latest_child(current)) and child.status == "on trial":
            child.status = "superseded"
    return version
