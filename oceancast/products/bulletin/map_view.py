"""Describe the map as JSON, for static/map.js to draw."""

from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_json

from oceancast.products.bulletin.charts import axes
from oceancast.products.bulletin.coast import Box, land_in
from oceancast.products.bulletin.packing import pack
from oceancast.products.bulletin.pictures import box_of
from oceancast.products.bulletin.sections import Section
from oceancast.products.bulletin.site_views import SiteView

COAST_PIXELS = 4000  # across the coast that is drawn, which reaches beyond the grid


class Map(NamedTuple):
    layout: dict[str, Any]
    land: bytes  # a file apart, which a browser keeps from one day to the next


def describe_map(sections: list[Section], sites: list[SiteView]) -> Map | None:
    """Without a grid the map shows the sites alone, and without their places there is none."""
    grids = [section.panel.grid for section in sections if section.panel.grid]
    boxes, marks = list(map(box_of, grids)), []
    for view in sites:
        site = view.outlooks[0].site if view.outlooks else None
        if site and site.place:
            lat, lon = site.place
            # Longitudes are brought into one turn of the Earth, for a region across the dateline.
            lon += 360 * round((boxes[0].west + boxes[0].east - 2 * lon) / 720) if boxes else 0
            boxes.append(Box(lon, lat, lon, lat))
            state = view.state.name.lower(), view.state.value
            marks.append([view.name, view.page, *state, [lat, lon], site.cell])
    if not boxes:
        return None
    box = Box(*np.min(boxes, axis=0)[:2].tolist(), *np.max(boxes, axis=0)[2:].tolist())
    box = box if grids else box.widened(0.3)
    reach = box.widened(0.6)
    layout = {
        "box": box,
        "reach": reach,
        "sites": marks,
        "products": [
            axes(section)
            | {
                "title": section.quantity.title,
                "name": section.quantity.chain.published_as,
                "folder": f"{section.folder}/maps",
                "horizon": section.panel.horizon,
                "grid": section.panel.grid,
            }
            for section in sections
            if section.panel.grid
        ],
    }
    land = [ring.points.tolist() for ring in land_in(reach, COAST_PIXELS)]
    return Map(layout, pack(to_json(land)))
