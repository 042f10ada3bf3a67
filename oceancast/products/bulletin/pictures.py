"""Paint one lead of a field as a picture, for readers without scripts and for catalogues."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from oceancast.arrays import Doubles, Indices
from oceancast.products.bulletin.coast import Box, land_in
from oceancast.products.bulletin.panel import Grid, Layer, Picture, Place, Scale

WIDTH, TALLEST = 600, 600
MOST_MARKED = 50  # sites. More would hide the sea.
TOP, BOTTOM, MARGIN = 66, 62, 16
# The palette begins with greys from paper to ink, for the edges of letters. The scale's follow.
INK, NO_DATA, LAND, COAST = range(15, 19)
ALMOST_PAPER = 1  # where the land is 0, the sea shows
BASE_COLOURS = [
    *(f"#{3 * f'{255 - 16 * n:02x}'}" for n in range(16)),
    "#c9d1d7",
    "#ddd6c3",
    "#5d5848",
]


def box_of(grid: Grid) -> Box:
    """Return the outer edges of a grid's cells."""
    (west, east), (south, north) = (
        (1.5 * axis[0] - 0.5 * axis[1], 1.5 * axis[-1] - 0.5 * axis[-2])
        for axis in (grid.lon, grid.lat)
    )
    return Box(west, south, east, north)


class Painter:
    """One grid's coast and sites, under which any of its fields can be painted."""

    def __init__(self, grid: Grid, sites: list[Place]) -> None:
        box = box_of(grid)
        wide = (box.east - box.west) * math.cos(math.radians((box.south + box.north) / 2))
        tall = box.north - box.south
        zoom = min((WIDTH - 2 * MARGIN) / wide, TALLEST / tall)
        self.size = width, height = max(round(wide * zoom), 1), max(round(tall * zoom), 1)
        self.columns = _nearest(grid.lon, np.linspace(box.west, box.east, width))
        self.rows = _nearest(grid.lat, np.linspace(box.north, box.south, height))
        self.font = ImageFont.load_default(21)

        land = Image.new("L", self.size)
        scale = np.array([width / (box.east - box.west), -height / tall])
        for ring in land_in(box.widened(0.02), WIDTH):
            points = ((ring.points - [box.west, box.north]) * scale).ravel().tolist()
            ImageDraw.Draw(land).polygon(points, 0 if ring.is_hole else LAND, COAST)
        for lat, lon in sites if len(sites) <= MOST_MARKED else ():
            centre = ((lon - box.west) % 360 * scale[0], (lat - box.north) * scale[1])
            ImageDraw.Draw(land).circle(centre, 7, ALMOST_PAPER, INK, 2)
        self.land = np.asarray(land)

    def paint(self, values: Doubles, layer: Layer, picture: Picture, label: str) -> Image.Image:
        scale = layer.scale or Scale(breaks=[], colours=[])
        classes = len(BASE_COLOURS) + np.searchsorted(scale.breaks, values + 1e-6)
        cells = np.where(np.isnan(values), NO_DATA, classes).astype(np.uint8)
        sea = cells[self.rows][:, self.columns]
        image = Image.new("L", (WIDTH, TOP + self.size[1] + BOTTOM))
        corner = (WIDTH - self.size[0]) // 2, TOP
        pixels = np.where(self.land, self.land, sea).tobytes()
        image.paste(Image.frombytes("L", self.size, pixels), corner)

        draw = ImageDraw.Draw(image)
        units = layer.units.replace("³", "3")  # the font has no superscripts
        heading = f"{label}{picture.title} ({units})\n{' '.join(picture.caption.split())}"
        draw.multiline_text((MARGIN, 8), heading, INK, self.font)
        self._key(draw, scale, image.height - BOTTOM + 10)
        image.putpalette(bytes.fromhex("".join(c[1:] for c in BASE_COLOURS + scale.colours)))
        return image

    def _key(self, draw: ImageDraw.ImageDraw, scale: Scale, top: int) -> None:
        """Pointed ends mark the classes that have no bound."""
        edges = np.linspace(MARGIN, WIDTH - MARGIN, len(scale.colours) + 1).tolist()
        tip = 0 if scale.is_bounded else 14
        for n in range(len(scale.colours)):
            left = edges[n] + (tip if n == 0 else 0)
            right = edges[n + 1] - (tip if n == len(scale.breaks) else 0)
            outline = [(edges[n], top + 9), (left, top), (right, top), (edges[n + 1], top + 9)]
            draw.polygon([*outline, (right, top + 18), (left, top + 18)], len(BASE_COLOURS) + n)
        every = 1 if sum(len(f"{edge:g}") for edge in scale.breaks) <= 30 else 2
        for x, edge in list(zip(edges[1:], scale.breaks, strict=False))[::every]:
            draw.text((x, top + 22), f"{edge:g}", INK, self.font, anchor="ma")


def _nearest(centres: list[float], wanted: np.ndarray) -> Indices:
    edges = np.convolve(centres, (0.5, 0.5), "valid")
    return np.searchsorted(edges, wanted)
