"""Cut the land around a region out of Natural Earth's 1:10m coastline."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oceancast.arrays import Doubles, Flags, Indices


class Box(NamedTuple):
    """In degrees. East lies past 180 across the dateline."""

    west: float
    south: float
    east: float
    north: float

    def widened(self, share: float) -> "Box":
        margin = share * max(self.east - self.west, self.north - self.south, 0.5)
        south, north = max(self.south - margin, -90), min(self.north + margin, 90)
        return Box(self.west - margin, south, self.east + margin, north)


class Ring(NamedTuple):
    points: Doubles  # over (point, lon and lat)
    is_hole: bool  # an inland sea, within the ring before it


def land_in(box: Box, pixels: int) -> list[Ring]:
    """Return the outlines of the land, as fine as a picture of that many pixels needs.

    Points outside the box are moved onto its edge, which leaves the same area filled inside it.
    """
    points, starts, holes = _world()
    lows, highs = np.minimum.reduceat(points, starts[:-1]), np.maximum.reduceat(points, starts[:-1])
    grain = max(box.east - box.west, box.north - box.south) / pixels
    rings = []
    for turn in (-360, 0, 360):
        low, high = np.array([box.west - turn, box.south]), np.array([box.east - turn, box.north])
        is_shown = ((highs > low) & (lows < high)).all(1) & ((highs - lows).max(1) > grain)
        for n in np.flatnonzero(is_shown):
            clipped = points[starts[n] : starts[n + 1]].clip(low, high)
            corners = _corners(np.rint(clipped / grain))
            if len(corners) > 2:
                rings.append(Ring((corners * grain + [turn, 0]).round(4), bool(holes[n])))
    return rings


def _corners(ring: Doubles) -> Doubles:
    """Drop repeated points, and those in the middle of a level or upright stretch."""
    ring = ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)]
    is_straight = (ring == np.roll(ring, 1, axis=0)) & (ring == np.roll(ring, -1, axis=0))
    corners: Doubles = ring[~is_straight.any(axis=1)]
    return corners


@cache
def _world() -> tuple[Doubles, Indices, Flags]:
    """Return all points, the position at which each ring starts, and which rings are holes."""
    with np.load(Path(__file__).with_name("land.npz")) as land:
        return (
            land["steps"].cumsum(axis=1).T / 1000,
            np.r_[0, land["sizes"].cumsum()],
            land["holes"],
        )
