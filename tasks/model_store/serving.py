"""Find the model for a run, and train one if there is none."""

import logging
from pathlib import Path

from oceancast.config.region import Colour
from oceancast.errors import InputError
from oceancast.fingerprint import fingerprint
from oceancast.tasks.locks import locked
from oceancast.tasks.model_store.registry import ModelVersion, read_registry
from oceancast.tasks.runs import Run
from oceancast.tasks.store import state

log = logging.getLogger(__name__)


def model_settings(run: Run) -> str:
    section = run.region.section(run.chain)
    triples = section.triples if isinstance(section, Colour) else None
    try:
        facts = Path(triples).read_bytes().hex() if triples else None
    except OSError as error:
        raise InputError(f"Cannot read the triples in {triples}: {error.strerror}.") from None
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
