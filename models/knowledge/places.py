"""Where on a grid the entities of a graph apply."""

import re
from collections.abc import Iterable

import numpy as np
from scipy.ndimage import distance_transform_edt

from oceancast.arrays import Flags, Floats
from oceancast.positions import wrapped

PLACE_RELATIONS = {  # the hemispheres that each of the two angles may name, and an example
    "lat_lon": (("NS", "EW"), "29.1N, 89.3W"),
    "lat_range": (("NS", "NS"), "28N to 30.5N"),
    "lon_range": (("EW", "EW"), "92W to 88W"),
}
KM_PER_DEGREE = 111.2
COAST_REACH_KM = 50.0  # about the width of a coastal current
POINT_REACH_KM = 100.0  # about the length of a large river's plume

_NUMBER = r"\d+(?:\.\d+)?"
_ANGLE = rf"([-+\u2212]?)({_NUMBER})\s*(?:[°º]\s*(?:({_NUMBER})\s*['\u2032\u2019])?)?\s*([NSEW]?)"
_TWO_ANGLES = re.compile(rf"'?{_ANGLE}(?:\s*(?:[,;\u2013-]|TO)\s*|\s+?){_ANGLE}")


def parse_place(relation: str, text: str) -> tuple[float, float]:
    """Read two angles such as `37°24'N, 118°52'E` or `-42.6, 148.2`, as degrees north and east."""
    hemispheres, example = PLACE_RELATIONS[relation]
    problem = ValueError(f"{text!r} is no {relation}: write it like {example}")
    match = _TWO_ANGLES.fullmatch(re.sub(r"(?<=[\dNSEW])\s+-(?=\d)", ", -", text.upper()))
    if not match:
        raise problem
    angles = []
    for allowed, parts in zip(hemispheres, (match.groups()[:4], match.groups()[4:]), strict=True):
        sign, degrees, minutes, hemisphere = parts
        angle = float(degrees) + float(minutes or 0) / 60
        if hemisphere not in allowed or angle > (90 if allowed == "NS" else 360):
            raise problem
        angles.append(-angle if sign in ("-", "\u2212") or hemisphere in ("S", "W") else angle)
    return angles[0], angles[1]


def locate(
    triples: Iterable[tuple[str, str, str, str]], lat: Floats, lon: Floats
) -> dict[str, Floats]:
    """Return a map from 0 to 1 for each entity that has a position or ranges, if it is in view."""
    north, east = np.meshgrid(lat, lon, indexing="ij")
    maps: dict[str, Floats] = {}
    for _, head, relation, tail in triples:
        if relation in PLACE_RELATIONS:
            here = _nearness(relation, *parse_place(relation, tail), north, east)
            maps[head] = maps.get(head, 1) * here.astype(np.float32)
    return {name: weights for name, weights in maps.items() if weights.max() > 0.05}


def _nearness(relation: str, first: float, second: float, north: Floats, east: Floats) -> Floats:
    if relation == "lat_range":
        return 1.0 * ((min(first, second) <= north) & (north <= max(first, second)))
    if relation == "lon_range":
        west, span = first, (second - first) % 360
        if span > 180:
            west, span = second, 360 - span
        return 1.0 * ((east - west) % 360 <= span)
    across = wrapped(east - second) * np.cos(np.radians(first))
    nearness: Floats = np.exp(-KM_PER_DEGREE * np.hypot(north - first, across) / POINT_REACH_KM)
    return nearness


def coastalness(sea: Flags, lat: Floats, lon: Floats) -> Floats:
    """Return a map that falls from 1 at the shore towards 0 in the open sea."""
    if sea.all():
        return np.zeros(sea.shape, np.float32)
    north, east = (float(np.ptp(axis)) / max(len(axis) - 1, 1) or 1.0 for axis in (lat, lon))
    cell_km = KM_PER_DEGREE * np.array([north, east * np.cos(np.radians(lat.mean()))])
    to_shore = distance_transform_edt(sea, sampling=cell_km) - cell_km.min() / 2
    nearness: Floats = np.exp(-to_shore.clip(0) / COAST_REACH_KM).astype(np.float32)
    return nearness
