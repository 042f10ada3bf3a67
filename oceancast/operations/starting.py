"""Make a region that needs no account, from one position."""

import math
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from matplotlib.path import Path as Outline

from oceancast.arrays import Doubles, Flags
from oceancast.config.alerting import Site
from oceancast.errors import ConfigError
from oceancast.positions import is_on_earth, parse_position, wrapped
from oceancast.products.bulletin.coast import Box, land_in
from oceancast.sites import distances_km

CELL, SAMPLES = 0.25, 8  # OISST's cells, in degrees, and the points tried along each side
REACH_CELLS = 8  # each way, within which open water is looked for
HALF_BOX = 1.0
INLAND_KM = 10  # a position ashore by less may be a harbour or a fjord that the coastline lacks
OPEN_SHARE = 0.75  # of a cell that is water, for OISST to be sure to have it


@dataclass(frozen=True)
class Shore:
    """How a position lies to the sea."""

    water_km: float
    open_water_km: float
    cell: tuple[float, float]  # the centre of the nearest cell of open water

    @classmethod
    def at(cls, lat: float, lon: float) -> "Shore":
        cells = np.arange(-REACH_CELLS, REACH_CELLS + 1)
        within = (np.arange(SAMPLES) + 0.5) / SAMPLES
        rows, columns = ((at // CELL + cells[:, None] + within) * CELL for at in (lat, lon))
        rows = rows[abs(rows[:, 0]) < 90]
        lats, lons = np.broadcast_arrays(rows[:, None, :, None], columns[None, :, None, :])
        is_water = ~_is_land(lats, lons)
        centres = lats.mean(axis=(2, 3)), lons.mean(axis=(2, 3))
        is_open = is_water.mean(axis=(2, 3)) >= OPEN_SHARE
        away = np.where(is_open, distances_km(*centres, lat, lon), np.inf)
        nearest = np.unravel_index(away.argmin(), away.shape)
        water_km = distances_km(lats, lons, lat, lon).min(where=is_water, initial=np.inf)
        cell = float(centres[0][nearest]), float(centres[1][nearest])
        return cls(float(water_km), float(away[nearest]), cell)


def config_at(position: str) -> tuple[str, list[str]]:
    """Return a config file's text, and what its reader should know of the position."""
    lat, lon = _parsed(position)
    shore, place = Shore.at(lat, lon), _spelt(lat, lon)
    if shore.water_km > INLAND_KM or math.isinf(shore.open_water_km):
        how = "inland" if shore.water_km > INLAND_KM else "in water too narrow for a satellite"
        raise ConfigError(
            f"{place} is {how}. Give the latitude first, in degrees, with a minus sign for south "
            "and for west. For a lake or a narrow inlet, use your own files."
        )
    middle, centre = (round(at / CELL) * CELL for at in shore.cell)
    west = wrapped(centre - HALF_BOX)
    box = west, max(middle - HALF_BOX, -90), west + 2 * HALF_BOX, min(middle + HALF_BOX, 90)
    usual_km = Site.model_fields["max_distance_km"].default
    template = (files("oceancast.deployments") / "presets" / "at.toml").read_text("utf-8")
    text = template.format(
        name="sea-" + place.replace(" ", "-").replace(".", "_").lower(),
        bbox=", ".join(f"{edge:g}" for edge in box),
        site=place,
        lat=lat,
        lon=lon,
        reach=max(usual_km, math.ceil(shore.open_water_km)),
    )
    notes = []
    if shore.open_water_km > CELL * 111:
        notes.append(
            f"{place} is on the coast, {shore.open_water_km:.0f} km from open water. The water "
            "there can differ from the satellite's by degrees; a logger closes that gap."
        )
    return text, notes


def _parsed(position: str) -> tuple[float, float]:
    if (found := parse_position(position)) and is_on_earth(*found):
        return found[0], round(wrapped(found[1]), 6)
    raise ConfigError(
        f"{position} is no position. Give the latitude and then the longitude, in degrees with a "
        "decimal point, as in --at=-43.1,147.6."
    )


def _is_land(lats: Doubles, lons: Doubles) -> Flags:
    window = Box(lons.min() - CELL, lats.min() - CELL, lons.max() + CELL, lats.max() + CELL)
    points, land = np.column_stack([lons.ravel(), lats.ravel()]), np.zeros(lats.size, bool)
    for ring in land_in(window, pixels=1000):  # a hole turns its land back to water
        land ^= Outline(ring.points).contains_points(points)
    return land.reshape(lats.shape)


def _spelt(lat: float, lon: float) -> str:
    return f"{abs(lat):g}{'S' if lat < 0 else 'N'} {abs(lon):g}{'W' if lon < 0 else 'E'}"
