"""The one place where a provider is registered."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    source: str  # its subclass of `sources.base.Source`, which is imported only when it is used
    tables: tuple[str, ...]  # the tables of a config file that may name it
    credit: str
    temperature: str = ""  # what kind of sea temperature it gives, in an alert's words
    level_source: str = ""  # the subclass that reads one site's depth, if it has more levels


PROVIDERS = {
    "loggers": Provider("oceancast.sources.loggers.source:LoggerFiles", tables=(), credit=""),
    "copernicus": Provider(
        "oceancast.sources.copernicus.source:Copernicus",
        tables=("physics",),
        credit="Generated using E.U. Copernicus Marine Service Information "
        "(doi:10.48670/moi-00021, doi:10.48670/moi-00016)",
        temperature="modelled sea surface temperature",
        level_source="oceancast.sources.copernicus.level:CopernicusLevel",
    ),
    "earthdata": Provider(
        "oceancast.sources.earthdata.source:Earthdata",
        tables=("colour",),
        credit="Ocean colour data from NASA's Ocean Biology DAAC",
    ),
    "erddap": Provider(
        "oceancast.sources.erddap.source:Erddap",
        tables=("physics", "colour"),
        credit="",  # each data set has its own
    ),
    "oisst": Provider(
        "oceancast.sources.oisst.source:Oisst",
        tables=("physics",),
        credit="NOAA OISST version 2.1 (doi:10.25921/RE9P-PT57)",
        temperature="satellite sea surface temperature",
    ),
    "files": Provider(
        "oceancast.sources.files.source:Files",
        tables=("physics", "colour", "weather"),
        credit="Made from files supplied by the operator",
        level_source="oceancast.sources.files.level:FileLevel",
    ),
    "gefs": Provider(
        "oceancast.sources.gefs.source:Analysis",
        tables=("weather",),
        credit="NOAA NWS NCEP GEFS data processed by dynamical.org (CC BY 4.0)",
    ),
    # A source of weather has a twin under this suffix, for its runs.
    "files-forecasts": Provider("oceancast.sources.files.runs:RunsFromFiles", tables=(), credit=""),
    "gefs-forecasts": Provider("oceancast.sources.gefs.source:Runs", tables=(), credit=""),
}
