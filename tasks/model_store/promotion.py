"""Fine-tune a candidate, let new dates verify it beside the serving model, and then decide."""

import logging

from oceancast.steps import Step
from oceancast.tasks.locks import locked
from oceancast.tasks.model_store.registry import read_registry
from oceancast.tasks.model_store.serving import model_settings
from oceancast.tasks.publishing.index import read_latest
from oceancast.tasks.runs import Run
from oceancast.tasks.store import state

log = logging.getLogger(__name__)

NEW_STEPS = {Step.DAY: 7, Step.MONTH: 1}  # that make a fine-tuning worth while
TRIAL_STARTS = {Step.DAY: 60, Step.MONTH: 12}


def fine_tune(run: Run) -> str:
    """Take whichever step is due, and say what was done."""
    step, latest = run.chain.step, read_latest(run.region, run.chain)
    if latest is None or run.issued < latest.issued:
        return "Models change only with the newest forecast."
    with locked(state(run.region), f"training-{run.chain.name}"):
        registry = read_registry(run.region, run.chain)
        current = registry.serving(settings=model_settings(run))
        if current is None:
            return "There is no model to fine-tune; the next cycle trains one."
        child = registry.latest_child(current)
        if child and child.status == "on trial":
            starts = int(
                (run.archive.steps(run.snapshot, run.as_of).date > child.trained_until).sum()
            )
            if starts < TRIAL_STARTS[step]:
                return f"Model {child.number} is on trial: {starts} of {TRIAL_STARTS[step]} starts."
            from oceancast.tasks.model_store.trial import decide

            return decide(run, current, child)
        if step.between((child or current).trained_until, run.issued) < NEW_STEPS[step]:
            return f"Model {current.number} is up to date."
        from oceancast.tasks.model_store.trial import put_on_trial

        return put_on_trial(run, current)
