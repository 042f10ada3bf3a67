"""The one place where a provider is registered."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    source: str  # its subclass of `sources.base.Source`, which is imported only when it is used
    tables: tuple[str, ...]  # the tables of a config file that may name it
    credit: str
    temperature: str = ""  # what kind of sea temperature it gives, in an alert's words


PROVIDERS = {
    "copernicus": Provider(
        "oceancast.sources.copernicus.source:Copernicus",
        tables=("physics",),
        credit="Generated using E.U. Copernicus Marine Service Information "
        "(doi:10.48670/moi-00021, doi:10.48670/moi-00016)",
        temperature="modelled sea surface temperature",
    ),
    "earthdata": Provider(
        "oceancast.sources.earthdata.source:Earthdata",
        tables=("colour",),
        credit="Ocean colour data from NASA's Ocean Biology DAAC",
    ),
    "files": Provider(
        "oceancast.sources.files.source:Files",
        tables=("physics", "colour"),
        credit="Made from files supplied by the operator",
    ),
}
