"""Say which water a site's numbers are of, and what its reader should bear in mind."""

from oceancast.alerts.rules.water import Water
from oceancast.config import Region
from oceancast.config.alerting import Site
from oceancast.config.feeds import SURFACE_M
from oceancast.sites import Located

MAY_DIFFER = "coastal water can differ by degrees."


def cell_water(region: Region, located: Located | None = None) -> Water:
    """Describe a site's sea cell, or with no site the region's sea."""
    description = region.physics.description if region.physics else ""
    if located is None or not region.sites:  # a table's own sites are the places that it measures
        return Water(description, located.distance_km if located else None)
    site, caveat = located.site, f"No logger: {MAY_DIFFER}"
    if site.logger:
        caveat = f"No logger reading yet: {MAY_DIFFER}"
    elif site.depth_m is not None and site.depth_m > SURFACE_M:
        caveat = f"Surface only: coastal water at {site.depth_m:g} m can differ by degrees."
    return Water(description, located.distance_km, caveat)


def level_water(located: Located, depth_m: float) -> Water:
    """Describe the source's level that is nearest to a site's depth."""
    description = f"the open sea at {depth_m:.3g} m deep"
    return Water(description, located.distance_km, f"No logger: {MAY_DIFFER}", description)


def logger_water(site: Site, *, is_late: bool, sea_is_late: bool) -> Water:
    depth = "" if site.depth_m is None else f" at {site.depth_m:g} m"
    caveat = ""
    if is_late:
        caveat = "The logger is late, so the forecast is less sure."
    elif sea_is_late:
        caveat = "The sea's data are late, so the forecast rests on the logger."
    return Water(f"your logger{depth}", None, caveat, f"logger{depth}", is_logged=True)
