"""Where a chain's input comes from."""

from datetime import date
from typing import ClassVar, Self

from pydantic import Field, field_validator, model_validator

from oceancast.config.base import Location, Section
from oceancast.config.erddap import Dataset
from oceancast.config.providers import PROVIDERS, Provider
from oceancast.read_options import DEFAULT_OPTIONS, ReadOptions
from oceancast.variables import COLOUR, PHYSICS


class SourceTable(Section):
    TABLE: ClassVar[str]
    KNOWN_VARIABLES: ClassVar[tuple[str, ...]]

    source: str
    paths: tuple[Location, ...] = ()
    dataset: str | None = None  # of an ERDDAP server
    variables: dict[str, str] = Field(default_factory=dict)  # our name = the name in the files
    start: date | None = None  # earlier steps are not ingested
    reading: ReadOptions = DEFAULT_OPTIONS  # of files

    @property
    def origin(self) -> Provider | Dataset:
        """What knows the data's credit, and its kind."""
        return Dataset.named(self.dataset) if self.dataset else PROVIDERS[self.source]

    @field_validator("dataset")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        return name and Dataset.named(name).url

    @field_validator("source")
    @classmethod
    def _is_registered(cls, source: str) -> str:
        names = [name for name, provider in PROVIDERS.items() if cls.TABLE in provider.tables]
        if source not in names:
            raise ValueError(f"choose from {', '.join(names)}")
        return source

    @field_validator("variables", mode="before")
    @classmethod
    def _may_be_a_list(cls, names: object) -> object:
        return {str(name): name for name in names} if isinstance(names, list) else names

    @model_validator(mode="after")
    def _fits_its_chain(self) -> Self:
        if unknown := sorted(set(self.variables) - set(self.KNOWN_VARIABLES)):
            raise ValueError(
                f"variables has {', '.join(unknown)} on the left of =, where one of "
                f"{', '.join(self.KNOWN_VARIABLES)} belongs"
            )
        if bool(self.paths) != (self.source == "files"):
            raise ValueError('paths = [...] goes with source = "files", which needs it')
        if bool(self.dataset) != (self.source == "erddap"):
            raise ValueError('dataset = "..." goes with source = "erddap", which needs it')
        return self


class PhysicsSource(SourceTable):
    TABLE, KNOWN_VARIABLES = PHYSICS.name, PHYSICS.variables


class Collection(Section):
    """One variable of one sensor in NASA's catalogue."""

    short_name: str  # the near-real-time collection has "_NRT" after it
    file_part: str  # what stands between "L3m.MO." and ".4km" in a file's name; * is anything
    version: str | None = None


def _one_file_each(prefix: str, *names: str) -> dict[str, Collection]:
    suites = {name: {"chlor_a": "CHL", "nflh": "FLH"}.get(name, name.upper()) for name in names}
    return {
        name: Collection(short_name=f"{prefix}_L3m_{suite}", file_part=f"{suite}.{name}")
        for name, suite in suites.items()
    }


PACE_SUITES = {"chlor_a": "BGC", "poc": "BGC", "pic": "BGC", "nflh": "AOP", "par": "PAR"}
SENSORS = {
    "modis-aqua": _one_file_each("MODISA", *COLOUR.variables),
    "viirs-noaa20": _one_file_each("VIIRSJ1", "chlor_a", "sst", "pic", "poc", "par"),
    "pace-oci": {
        name: Collection(short_name=f"PACE_OCI_L3M_{suite}", file_part=f"{suite}.V*")
        for name, suite in PACE_SUITES.items()
    },
}


class ColourSource(SourceTable):
    TABLE, KNOWN_VARIABLES = COLOUR.name, COLOUR.variables

    # Each month comes from the first sensor that has it. The others are adjusted to the first.
    sensors: tuple[str, ...] = Field(default=("modis-aqua", "viirs-noaa20"), min_length=1)
    collections: dict[str, dict[str, Collection]] = Field(default_factory=dict)

    def collections_of(self, sensor: str) -> dict[str, Collection]:
        return SENSORS.get(sensor, {}) | self.collections.get(sensor, {})

    @model_validator(mode="after")
    def _knows_its_sensors(self) -> Self:
        for sensor in self.sensors:
            if not self.collections_of(sensor):
                raise ValueError(
                    f"sensors has {sensor!r}. Choose from {', '.join(SENSORS)}, or describe it "
                    f"under [colour.collections.{sensor}]"
                )
        return self
