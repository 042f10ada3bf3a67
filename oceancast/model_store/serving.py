"""Find the model for a run, and train one if there is none."""

from datetime import date

from oceancast.config.region import Colour
from oceancast.errors import InputError, StoreError
from oceancast.fingerprint import fingerprint
from oceancast.model_store.triples import read_triples
from oceancast.storage.locks import locked
from oceancast.storage.registry import ModelVersion, read_registry
from oceancast.storage.runs import Run
from oceancast.storage.store import state


def model_settings(run: Run) -> str:
    section = run.region.section(run.chain)
    facts = read_triples(section.triples) if isinstance(section, Colour) and section.triples else ()
    places = dict(run.archive.contents(run.snapshot).space.sizes)
    return fingerprint(run.archive.name, places, run.variables, section.effort, facts)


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
    """Find a stored model: one with today's settings, or else one that knows the places."""
    issued = issued or run.issued
    registry = read_registry(run.region, run.chain)
    if version := registry.serving(issued, model_settings(run)):
        return version
    version = registry.serving(issued)
    return version if version and _knows_the_places(run, version) else None


def _knows_the_places(run: Run, version: ModelVersion) -> bool:
    from oceancast.model_store.files import load_model  # imports torch

    try:
        model, latest = load_model(run, version), run.observations(1)
        model.forecaster.climatology.layout.require_same_places(model.filler.update(latest))
    except (InputError, StoreError):
        return False
    return True
