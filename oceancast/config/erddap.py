"""ERDDAP data sets, by a short name or by their address."""

import re
from dataclasses import dataclass
from datetime import date

ADDRESS = re.compile(r"(https?://[^@?#\s]+)/(?:griddap|info)/([\w-]+)")


@dataclass(frozen=True)
class Dataset:
    url: str
    credit: str
    temperature: str = ""  # as a provider's
    start: date = date(1850, 1, 1)  # unless the config gives one

    @classmethod
    def named(cls, name: str) -> "Dataset":
        """Take a preset's name, or the address of any page of a gridded data set."""
        if name in PRESETS:
            return PRESETS[name]
        if (found := ADDRESS.match(name)) is None:
            raise ValueError(
                f"choose from {', '.join(PRESETS)}, or give an address such as "
                "https://HOST/erddap/griddap/ID"
            )
        own = cls(f"{found[1]}/griddap/{found[2]}", f"Data set {found[2]} of {found[1]}")
        return next((preset for preset in PRESETS.values() if preset.url == own.url), own)


PRESETS = {
    "coral-reef-watch": Dataset(
        "https://pae-paha.pacioos.hawaii.edu/erddap/griddap/dhw_5km",
        "NOAA Coral Reef Watch's CoralTemp, served by PacIOOS",
        "satellite night-time sea surface temperature",
        start=date(2003, 1, 1),  # its licence keeps the years before for academic research
    ),
    "mur": Dataset(
        "https://coastwatch.pfeg.noaa.gov/erddap/griddap/jplMURSST41",
        "NASA JPL's MUR sea surface temperature, version 4.1, served by NOAA CoastWatch",
        "satellite sea surface temperature",
    ),
    "modis-chlorophyll": Dataset(
        "https://coastwatch.pfeg.noaa.gov/erddap/griddap/erdMH1chlamday_R2022SQ",
        "MODIS-Aqua chlorophyll from NASA's Ocean Biology DAAC, served by NOAA CoastWatch",
    ),
    "viirs-chlorophyll": Dataset(
        "https://coastwatch.noaa.gov/erddap/griddap/noaacwNPPVIIRSSQchlaMonthly",
        "VIIRS chlorophyll from NOAA STAR and the CoastWatch program",
    ),
    "oc-cci-chlorophyll": Dataset(
        "https://oceanwatch.pifsc.noaa.gov/erddap/griddap/esa-cci-chla-monthly-v6-0",
        "Chlorophyll from ESA's Ocean Colour Climate Change Initiative, version 6, served by NOAA",
    ),
}
