"""Find the model for a run, and improve it."""

from oceancast.model_store import promotion, serving
from oceancast.tasks.step import step

choose_model = step("choose or train model")(serving.model_for)
fine_tune = step("fine-tune")(promotion.fine_tune)
