"""The streams of data that a chain reads."""

from dataclasses import dataclass, field

from oceancast.config.sources import SourceTable
from oceancast.steps import Step


@dataclass(frozen=True)
class Feed:
    """What one source gives to one archive."""

    name: str  # begins the archive's name
    source: str  # a key of `PROVIDERS`
    step: Step
    variables: tuple[str, ...]
    target: str | None  # the variable that must be there, and whose readings the gate screens
    settings: SourceTable = field(compare=False)
    bbox: tuple[float, float, float, float] | None = None
    identity: tuple[object, ...] = ()  # a change in these, the source or the box starts an archive
