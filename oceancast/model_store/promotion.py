"""Fine-tune a candidate, let new dates verify it beside the serving model, and then decide."""

from datetime import date

from oceancast.config import Region
from oceancast.errors import ConfigError
from oceancast.model_store.serving import model_settings, serving_model
from oceancast.steps import Step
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
NEW_STEPS = {Step.DAY: 7, Step.MONTH: 1}  # that make a fine-tuning worth while
TRIAL_STARTS = {Step.DAY: 60, Step.MONTH: 12}


def fine_tune(run: Run) -> str:
    """Take whichever step is due, and say what was done."""
    step, latest = run.chain.step, read_latest(run.region, run.chain)
    if latest is None or run.issued < latest.issued:
        return "Models change only with the newest forecast."
    with locked(state(run.region), f"training-{run.chain.name}"):
        registry = read_registry(run.region, run.chain)
        current = serving_model(run, date.max)
        if current is None:
            return "There is no model to fine-tune; the next cycle trains one."
        reason = _why_outdated(run, registry, current)
        if reason and not _was_undone(run, registry, current):
            new = _train_anew(run, current)
            return f"Model {new.number} replaces model {current.number}, since {reason}."
        child = registry.latest_child(current)
        if child and child.status == "on trial":
            starts = int(
                (run.archive.steps(run.snapshot, run.as_of).date > child.trained_until).sum()
            )
            if starts < TRIAL_STARTS[step]:
                return f"Model {child.number} is on trial: {starts} of {TRIAL_STARTS[step]} starts."
            from oceancast.model_store.trial import decide

            return decide(run, current, child)
        if step.between((child or current).trained_until, run.issued) < NEW_STEPS[step]:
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
    """It serves at once: a trial against an outdated model would only delay it."""
    from oceancast.model_store.training import train_first

    version = train_first(run, max(run.issued, current.serves_from or date.min))
    with changing_registry(run.region, run.chain) as registry:
        if (child := registry.latest_child(current)) and child.status == "on trial":
            child.status = "superseded"
    return version
