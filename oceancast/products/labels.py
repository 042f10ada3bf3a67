"""The words that every form of a product shares: its title, its caveat and its credit."""

from oceancast.config import Region
from oceancast.variables import VARIABLES, Chain


def title(region: Region, chain: Chain) -> str:
    label = "SIMULATED forecast" if region.simulated else "Forecast"
    return f"{label} of {VARIABLES[chain.target].long_name} for {region.name}"


def caveat(region: Region, chain: Chain) -> str:
    if region.physics and chain.name == "physics":
        kind = region.physics.description
        return f"Daily means of {kind}, which can differ from a sensor at depth."
    return "Monthly means as a satellite would see them. This is not a harmful-bloom warning."


def credit(region: Region, chain: Chain) -> str:
    if region.simulated:
        return "Made from a SIMULATED sea; not a forecast of any real one"
    section = region.section(chain)
    sea = section.credit or section.origin.credit
    weather = region.weather if chain.name == "physics" else None
    if weather and (weather.credit or weather.source != "files"):
        return f"{sea.rstrip('.')}. Weather: {weather.credit or weather.origin.credit}"
    return sea
