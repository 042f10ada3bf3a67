"""Find the model for a run, and improve it."""

from oceancast.model_store import promotion, serving
from oceancast.storage.runs import Run
from oceancast.tasks.step import step

choose_model = step("choose or train model")(serving.model_for)


@step("fine-tune")
def fine_tune(run: Run) -> str:
    from oceancast.forecasting.site_network import hold_contest

    outcome = promotion.fine_tune(run)
    hold_contest(run)
    return outcome
