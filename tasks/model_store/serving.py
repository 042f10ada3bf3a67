"""Find the model for a run, and train one if there is none."""

import logging

from oceancast.config.region import Colour
from oceancast.fingerprint import fingerprint
from oceancast.tasks.locks import locked
from oceancast.tasks.model_store.registry import ModelVersion, read_registry
from oceancast.tasks.readers.triples import read_triples
from oceancast.tasks.runs import Run
from oceancast.tasks.store import state

log = logging.getLogger(__name__)


def model_settings(run: Run) -> str:
    section = run.region.section(run.chain)
    facts = read_triples(section.triples) if isinstance(section, Colour) and section.triples else ()
    places = dict(run.archive.contents(run.snapshot).space.sizes)
    return fingerprint(run.archive.name, places, run.variables, section.effort, facts)


def model_for(run: Run) -> ModelVersion:
    """Reprocessed input gets a new model. If that training fails, the last good one serves."""
    if (version := _serving(run)) and not _is_outdated(run, version):
        return version
    from oceancast.tasks.model_store.training import train_first  # imports torch

    with locked(state(run.region), f"training-{run.chain.name}"):
        try:
            return train_first(run)
        except Exception:
            if version is None:
                raise
            log.exception("Training failed, so model %d goes on forecasting", version.number)
            return version


def _serving(run: Run) -> ModelVersion | None:
    return read_registry(run.region, run.chain).serving(run.issued, model_settings(run))


def _is_outdated(run: Run, version: ModelVersion) -> bool:
    return version.input_digest != run.input_digest(version.settled_until)
