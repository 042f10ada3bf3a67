"""Find the model for a run, and train one if there is none."""

from datetime import date

from oceancast.errors import InputError, StoreError
from oceancast.model_store.settings import model_settings
from oceancast.models import RECIPE_VERSIONS
from oceancast.storage.locks import locked
from oceancast.storage.registry import ModelVersion, read_registry
from oceancast.storage.runs import Run
from oceancast.storage.store import state


def model_for(run: Run) -> ModelVersion:
    """Return the model that forecasts, and train one only if no stored model can.

    One that is out of date serves all the same, since training would hold up the alerts.
    `fine_tune` replaces it afterwards.
    """
    if version := serving_model(run):
        return version
    from oceancast.model_store.training import train_first  # imports torch

    with locked(state(run.region), f"training-{run.chain.name}"):
        return serving_model(run) or train_first(run, run.issued)


def serving_model(run: Run, issued: date | None = None) -> ModelVersion | None:
    """Find a stored model: one with today's settings, or else one that can still forecast."""
    issued = issued or run.issued
    registry = read_registry(run.region, run.chain)
    if version := registry.serving(issued, model_settings(run)):
        return version
    version = registry.serving(issued)
    runs = version and version.recipe == RECIPE_VERSIONS[run.chain.step]
    return version if version and runs and _knows_the_places(run, version) else None


def _knows_the_places(run: Run, version: ModelVersion) -> bool:
    from oceancast.model_store.files import load_model  # imports torch

    try:
        model, latest = load_model(run, version), run.observations(1)
        model.forecaster.climatology.layout.require_same_places(model.filler.update(latest))
    except (InputError, StoreError):
        return False
    return True
