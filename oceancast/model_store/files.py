"""Models in the store. A file is named by its SHA-256, so it is never rewritten."""

import hashlib
from datetime import date
from functools import lru_cache

from oceancast.errors import StoreError
from oceancast.gapfill import Filler
from oceancast.model_store.model import Model
from oceancast.models import saving
from oceancast.models.training.checkpoint import Checkpoint
from oceancast.storage.registry import ModelVersion, model_folder
from oceancast.storage.runs import Run
from oceancast.storage.store import Store


def save_file(run: Run, content: bytes) -> str:
    name = hashlib.sha256(content).hexdigest()
    model_folder(run.region, run.chain).write(name, content)
    return name


def load_model(run: Run, version: ModelVersion, issued: date | None = None) -> Model:
    """Load a model with the calibration that serves an issue date, by default the run's."""
    calibration = version.calibration(issued or run.issued)
    return _load(
        model_folder(run.region, run.chain), version.filler, version.forecaster, calibration
    )


def load_hindcaster(run: Run, version: ModelVersion) -> Model | None:
    if version.hindcaster is None:
        return None
    folder, filler = (
        model_folder(run.region, run.chain),
        version.hindcaster_filler or version.filler,
    )
    return _load(folder, filler, version.hindcaster, version.hindcaster_calibration)


@lru_cache(maxsize=2)
def _load(folder: Store, filler: str, weights: str, calibration: str | None) -> Model:
    forecaster = saving.load(
        Checkpoint.from_bytes(_read(folder, weights)),
        Checkpoint.from_bytes(_read(folder, calibration)) if calibration else Checkpoint(),
    )
    return Model(Filler.from_bytes(_read(folder, filler)), forecaster)


def _read(folder: Store, name: str) -> bytes:
    content = folder.read(name)
    if content is None or hashlib.sha256(content).hexdigest() != name:
        raise StoreError(
            f"{folder.locate(name)} is missing or damaged. Restore it from a copy, or delete "
            f"{folder.locate('registry.json')} to train anew."
        )
    return content
