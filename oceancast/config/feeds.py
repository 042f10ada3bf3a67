"""The streams of data that a chain reads."""

from dataclasses import dataclass, field, replace

from oceancast.config.alerting import Site
from oceancast.config.sources import SourceTable
from oceancast.positions import Box
from oceancast.steps import Step
from oceancast.variables import ALIASES

SURFACE_M = 1.0  # a depth or a level within this is the surface


@dataclass(frozen=True)
class Feed:
    """What one source gives to one archive."""

    name: str  # begins the archive's name
    source: str  # a key of `PROVIDERS`
    step: Step
    variables: tuple[str, ...]
    target: str | None  # the variable that must be there, and whose readings the gate screens
    settings: SourceTable = field(compare=False)
    bbox: Box | None = None
    identity: tuple[object, ...] = ()  # a change in these, the source or the box starts an archive
    site: Site | None = field(default=None, compare=False)  # if it is only this one's depth

    def spellings(self, name: str) -> tuple[str, ...]:
        """Return what a source may call a variable: the config's name for it, or the usual ones."""
        named = self.settings.variables
        return (named[name],) if name in named else (name, *ALIASES.get(name, ()))

    def at_depth_of(self, site: Site) -> "Feed":
        """Narrow the sea's feed to its temperature at one site's place and depth."""
        named = {k: v for k, v in self.settings.variables.items() if k == self.target}
        reading = replace(self.settings.reading, depth_m=site.depth_m)
        return replace(
            self,
            name="depth",
            variables=("thetao",),
            settings=self.settings.model_copy(update={"variables": named, "reading": reading}),
            identity=(site.name, site.lat, site.lon, site.depth_m),
            site=site,
        )


def depth_role(site: Site) -> str:
    return f"depth of {site.name}"


LOGGERS = Feed(
    name="loggers",
    source="loggers",
    step=Step.DAY,
    variables=("thetao",),
    target="thetao",
    settings=SourceTable.model_construct(source="files"),  # each site names its own
)
