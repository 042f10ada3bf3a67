"""Find each configured site's place in a record."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from oceancast.arrays import Doubles, Labelled
from oceancast.config import Region
from oceancast.config.alerting import Site
from oceancast.errors import ConfigError, InputError
from oceancast.names import name_key
from oceancast.positions import is_on_earth, parse_position

EARTH_RADIUS_KM = 6371.0
FARTHEST_KM = 100  # from a position given by hand to its sea cell, which may be a degree wide
SAMPLED_STEPS = 50  # tell sea from land, without reading a whole record


@dataclass(frozen=True)
class Located:
    site: Site
    place: dict[str, int]  # for `isel`
    cell: int  # among the sea cells, in C order
    distance_km: float | None

    @property
    def window(self) -> dict[str, list[int]]:
        """The place for an `isel` that keeps its axes."""
        return {dim: [index] for dim, index in self.place.items()}


def locate_sites(region: Region, sea: xr.DataArray) -> list[Located]:
    """Place a region's sites. With none configured, a table's own sites are used."""
    own = sea["site"].to_numpy()[sea.to_numpy()] if "site" in sea.dims else []
    sites = locate(region.sites or [Site.model_construct(name=str(name)) for name in own], sea)
    private = private_series(region, sea)
    for one in sites if private else ():
        if (owner := private.get(one.place["site"])) not in (None, one.site.client):
            raise ConfigError(
                f"The site {one.site.name!r} would show the readings of a site of the client "
                f"{owner!r}, whose series is the nearest. Give it its own series, or that client."
            )
    return sites


def private_series(region: Region, sea: xr.DataArray) -> dict[int, str]:
    """Name the client of each series of a table that bears the name of a client's site."""
    owners = {name_key(name): client for name, client in region.owners().items()}
    keys = (name_key(str(name)) for name in sea.indexes.get("site", ()))
    return {column: owners[key] for column, key in enumerate(keys) if key in owners}


def locate(sites: Sequence[Site], sea: xr.DataArray) -> list[Located]:
    """A site takes the table's site of its name, or else the nearest sea cell."""
    places = np.argwhere(sea.to_numpy())
    cells = sea.isel(
        {dim: xr.DataArray(at, dims="cell") for dim, at in zip(sea.dims, places.T, strict=True)}
    )
    names = [str(name) for name in cells["site"].to_numpy()] if "site" in sea.dims else []
    positions = [cells[axis].to_numpy() for axis in ("lat", "lon") if "lat" in cells.coords]
    keys, located = list(map(name_key, names)), []
    for site in sites:
        cell, distance = _by_name(site, names, keys) or _nearest(site, positions, names)
        place = dict(zip(map(str, sea.dims), places[cell].tolist(), strict=True))
        located.append(Located(site, place, cell, distance))
    return located


def find_place(field: xr.DataArray, where: str | tuple[float, float]) -> Located:
    """Place a site's name, or a position as (lat, lon) or "LAT,LON", in a field over time."""
    if isinstance(where, str):
        names = [str(name) for name in field.indexes.get("site", ())]
        site = Site.model_construct(name=where)
        if named := _by_name(site, names, list(map(name_key, names))):
            return Located(site, {"site": named[0]}, 0, None)
        if (position := parse_position(where)) is None:
            known = "".join(f", or {name}" for name in names[:20])
            raise ConfigError(f"There is no site {where!r}. Give LAT,LON in degrees{known}.")
        where = position
    lat, lon = where
    if not is_on_earth(lat, lon):
        raise ConfigError(f"{lat:g},{lon:g} is no position. Give the latitude, then the longitude.")
    sample = field.isel(time=slice(None, None, 1 + field.sizes["time"] // SAMPLED_STEPS))
    sea = sample.notnull().any("time").compute() | ("site" in field.dims)
    if not sea.any():
        raise InputError(f"{field.name} holds no values: it is all land, or all missing.")
    site = Site(name=f"{lat:g},{lon:g}", lat=lat, lon=lon, max_distance_km=2e4)
    (found,) = locate([site], sea)
    if (distance := found.distance_km or 0) > FARTHEST_KM:
        raise ConfigError(
            f"{site.name} is {distance:.0f} km from the nearest sea in the input. Check the signs, "
            "and give the latitude first."
        )
    return found


def indexers(sites: Sequence[Located], along: str) -> dict[str, Labelled]:
    """Return the sites' places for an `isel` that lines them up on the new axis `along`."""
    return {dim: xr.Variable(along, [s.place[dim] for s in sites]) for dim in sites[0].place}


def at_sites(field: xr.DataArray, sites: Sequence[Located]) -> xr.DataArray:
    """Take a field over (time, place...) at each site's place, over (time, site)."""
    taken = field.isel(indexers(sites, "at")).reset_coords(drop=True).rename(at="site")
    return taken.assign_coords(site=[s.site.name for s in sites]).transpose("time", "site")


def distances_km(lats: Doubles, lons: Doubles, lat: float, lon: float) -> Doubles:
    """Return the great-circle distance of each position from one."""
    north, east = np.radians(lats - lat), np.radians(lons - lon)
    narrowing = np.cos(np.radians(lats)) * np.cos(np.radians(lat))
    haversine = np.sin(north / 2) ** 2 + narrowing * np.sin(east / 2) ** 2
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine)))


def places_of(space: xr.DataArray | xr.Dataset, sites: Sequence[Located]) -> xr.Dataset:
    """Label each site's place as the sea does: by a table's name for it, and by lat and lon."""
    taken = space.coords.to_dataset().isel(indexers(sites, "at"))
    labels = {k: ("site", taken[k].to_numpy()) for k in ("site", "lat", "lon") if k in taken.coords}
    return xr.Dataset(coords={"site": np.arange(len(sites)), **labels})


def _by_name(site: Site, names: list[str], keys: list[str]) -> tuple[int, None] | None:
    if site.name in names:
        return names.index(site.name), None
    return (keys.index(key), None) if keys and (key := name_key(site.name)) in keys else None


def _nearest(site: Site, positions: list[Doubles], names: list[str]) -> tuple[int, float | None]:
    """`positions` holds the cells' latitudes and longitudes, or nothing."""
    if len(positions[0] if positions else names) == 1 and (site.lat is None or not positions):
        return 0, None
    if site.lat is None or site.lon is None or not positions:
        remedy = f"Name it as the table does: {', '.join(names)}" if names else "Give lat and lon"
        raise ConfigError(f"The site {site.name!r} cannot be placed. {remedy}.")
    distances = distances_km(positions[0], positions[1], site.lat, site.lon)
    distances[np.isnan(distances)] = np.inf
    cell = int(distances.argmin())
    if distances[cell] > site.max_distance_km:
        raise ConfigError(
            f"The site {site.name!r} is {distances[cell]:.0f} km from the nearest sea cell. Check "
            f"its lat and lon, or raise its max_distance_km from {site.max_distance_km:g}."
        )
    return cell, round(float(distances[cell]), 1)
