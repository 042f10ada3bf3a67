"""A chain's model versions and their scores. It decides which version serves an issue date."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from oceancast.config import Region
from oceancast.errors import ConfigError
from oceancast.storage.locks import locked
from oceancast.storage.store import Document, Store, state
from oceancast.variables import Chain


class Trial(BaseModel):
    """A fine-tuned model against the one it would replace, on dates that neither had seen."""

    starts: int
    current_rmse: float
    candidate_rmse: float
    worse: bool  # beyond the bootstrap margin


class StoredCalibration(BaseModel):
    """A model's blend weights, intervals and skill, as they stood on a date."""

    file: str
    until: date  # the last step that it saw
    serves_from: date = date.min


class ModelVersion(BaseModel):
    number: int = 0
    parent: int | None = None
    status: Literal["accepted", "on trial", "rejected", "rolled back", "superseded"]
    serves_from: date | None = None
    trained_until: date  # the last step that its weights saw
    recipe: int = 1  # the version of the features and networks that its weights are for
    forecaster: str  # the files are named by their SHA-256
    filler: str
    calibrations: list[StoredCalibration] = Field(default_factory=list)  # the oldest first
    hindcaster: str | None = None  # the validation round's weights, for track records and `verify`
    hindcaster_filler: str | None = None  # that round's gap filler, if it is not `filler`
    hindcaster_calibration: str | None = None
    settings: str  # fingerprint of the recipe, grid, variables and options
    settled_until: date  # later steps were still being revised
    input_digest: str  # of the archive up to `settled_until`
    leads: list[int]
    rmse: dict[str, list[float | None]]  # on held-out dates, by model, at `leads`
    notes: list[str]
    trial: Trial | None = None

    @property
    def files(self) -> set[str]:
        names = [self.forecaster, self.filler, *self.validation_round.values()]
        return {name for name in names if name} | {one.file for one in self.calibrations}

    @property
    def validation_round(self) -> dict[str, str | None]:
        """The files that a version inherits when it is fine-tuned from this one."""
        return self.model_dump(
            include={"hindcaster", "hindcaster_filler", "hindcaster_calibration"}
        )

    def calibration(self, issued: date) -> str | None:
        """Name the file that serves an issue date. Models of recipe 1 have none."""
        return next((c.file for c in reversed(self.calibrations) if c.serves_from <= issued), None)


class Registry(Document):
    FORMAT = 2

    versions: list[ModelVersion] = Field(default_factory=list)

    def serving(self, issued: date = date.max, settings: str | None = None) -> ModelVersion | None:
        """Return the version that forecasts from an issue date.

        A date keeps the model it had, so running it again gives the same forecast.
        """
        able = [
            version
            for version in self.versions
            if version.status == "accepted"
            and version.serves_from is not None
            and version.serves_from <= issued
            and settings in (None, version.settings)
        ]
        return max(able, key=lambda v: (v.recipe, v.serves_from, v.number), default=None)

    def latest_child(self, parent: ModelVersion) -> ModelVersion | None:
        return next((v for v in reversed(self.versions) if v.parent == parent.number), None)

    def first_training(self, version: ModelVersion) -> ModelVersion:
        """Return the version from which this one descends by fine-tuning."""
        while version.parent:
            version = self.versions[version.parent - 1]
        return version

    def put(self, version: ModelVersion) -> ModelVersion:
        """Add a new version, or replace the one with its number."""
        if version.number:
            self.versions[version.number - 1] = version
        else:
            version.number = len(self.versions) + 1
            self.versions.append(version)
        return version


def model_folder(region: Region, chain: Chain) -> Store:
    return state(region) / "models" / chain.name


def read_registry(region: Region, chain: Chain) -> Registry:
    return model_folder(region, chain).load("registry.json", Registry) or Registry()


@contextmanager
def changing_registry(region: Region, chain: Chain) -> Iterator[Registry]:
    with locked(state(region), f"registry-{chain.name}"):
        registry = read_registry(region, chain)
        yield registry
        model_folder(region, chain).save("registry.json", registry)


def roll_back(region: Region, chain: Chain) -> ModelVersion:
    """Withdraw the serving model, and return the one before it, which serves from now on."""
    if read_registry(region, chain).serving() is None:
        raise ConfigError(
            f"{region.name} has no {chain.name} model yet. `oceancast run` trains one."
        )
    with changing_registry(region, chain) as registry:
        current = registry.serving()
        for version in registry.versions:
            if current and current.number in (version.number, version.parent):
                version.status = "rejected" if version.status == "rejected" else "rolled back"
        earlier = current and registry.serving(settings=current.settings)
        if not earlier or not model_folder(region, chain).exists(earlier.forecaster):
            raise ConfigError(
                f"{region.name} keeps no earlier {chain.name} model for these settings, "
                "so nothing was rolled back."
            )
    return earlier
