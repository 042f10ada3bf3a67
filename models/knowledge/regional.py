"""The graph of one sea: the paper's in the east China seas, and derived from data elsewhere."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from oceancast.arrays import Flags, Floats
from oceancast.errors import InputError
from oceancast.models.data.anomalies import Climatology, calendar_of, usable_variables
from oceancast.models.data.cycles import MONTHLY
from oceancast.models.data.layout import Layout
from oceancast.models.knowledge.graph import ELEMENTS, MONTHS, Triple, paper_triples, seasons
from oceancast.models.knowledge.places import coastalness, locate
from oceancast.steps import Step, times_of

CHINA_SEAS = (115.0, 21.0, 128.0, 41.5)  # the paper's box, widened to hold the seas that it lists
SHARE_INSIDE = 0.95
CONTRAST = 0.25  # a smaller difference, in standard deviations, makes no fact
WATERS = ("low", "middle", "high")


@dataclass(frozen=True)
class Graph:
    name: str
    triples: tuple[Triple, ...]
    places: dict[str, Floats]  # how far each entity applies in each cell of the grid, from 0 to 1
    southern: bool


def graph_of(record: xr.Dataset, target: str, extra: Sequence[Triple] = ()) -> Graph:
    """Return the knowledge graph of a record's sea."""
    if target not in record or "lat" not in record.dims or Step.of(times_of(record)) is Step.DAY:
        raise InputError(f"A sea's graph is derived from monthly maps of {target}.")
    layout, times = Layout.of(record[target]), calendar_of(record, Step.MONTH)
    variables = usable_variables(record, target, layout)
    return regional_graph(Climatology.fit(MONTHLY, layout, record, variables, times), extra)


def regional_graph(climatology: Climatology, extra: Sequence[Triple] = ()) -> Graph:
    """Build a grid's graph from its monthly normals."""
    mask, target = climatology.layout.sea, climatology.variables[0]
    sea, lat, lon = (x.to_numpy() for x in (mask, mask["lat"], mask["lon"]))
    normals = dict(zip(climatology.variables, climatology.weights, strict=True))
    coastal = coastalness(sea, lat, lon)
    places = {"coastal": coastal, "offshore": 1 - coastal}
    southern = bool(lat.mean() < 0)
    if lies_in_china_seas(sea, lat, lon):
        name, triples = "east-china-seas", list(paper_triples())
    else:
        name, triples = "derived", list(paper_triples(holding_anywhere=True))
        for variable, normal in normals.items():
            element = ELEMENTS.get(variable, variable)
            triples += _coastal_facts(element, normal.mean(0), coastal[sea])
            cycle = normal.mean(1)
            triples += _seasonal_facts(element, "variation", cycle, seasons(southern=southern))
        months = {month: (number,) for number, month in enumerate(MONTHS)}
        element = ELEMENTS.get(target, target)
        triples += _seasonal_facts(element, "concentration", normals[target].mean(1), months)
        for waters, inside in _waters(element, normals[target].mean(0)).items():
            places[waters] = np.zeros(sea.shape, np.float32)
            places[waters][sea] = inside
            cycle = normals[target][:, inside].mean(1)
            triples += _facts_of_waters(waters, element, cycle, coastal[sea][inside], southern)
    triples += extra
    return Graph(name, tuple(triples), places | locate(triples, lat, lon), southern)


def lies_in_china_seas(sea: Flags, lat: Floats, lon: Floats) -> bool:
    west, south, east, north = CHINA_SEAS
    inside = np.outer((south <= lat) & (lat <= north), (west <= lon) & (lon <= east))
    return bool(inside[sea].mean() >= SHARE_INSIDE)


def _coastal_facts(element: str, mean: Floats, coastal: Floats) -> Iterator[Triple]:
    if coastal.std() < 1e-6:
        return
    contrast = np.average(mean, weights=coastal) - np.average(mean, weights=1 - coastal)
    if abs(contrast) > CONTRAST * mean.std() + 1e-6:
        higher, lower = ("coastal", "offshore") if contrast > 0 else ("offshore", "coastal")
        yield Triple("spatial", element, "higher_in", higher)
        yield Triple("spatial", element, "lower_in", lower)


def _seasonal_facts(
    element: str, relation: str, cycle: Floats, periods: Mapping[str, tuple[int, ...]]
) -> Iterator[Triple]:
    """Say of each period whether the element is high or low in it, and rising or decreasing."""
    scaled = (cycle - cycle.mean()) / (cycle.std() + 1e-6)
    slope = (np.roll(scaled, -1) - np.roll(scaled, 1)) / 2
    for period, months in periods.items():
        level, change = scaled[list(months)].mean(), slope[list(months)].mean()
        words = []
        if abs(level) > 2 * CONTRAST:
            words.append("high" if level > 0 else "low")
        if abs(change) > CONTRAST:
            words.append("rising" if change > 0 else "decreasing")
        for word in words or ["stable"]:
            yield Triple("temporal", element, f"{relation}_{period}", word)


def _waters(element: str, mean: Floats) -> dict[str, Flags]:
    """Split the sea in thirds by the target's mean. They stand in for the paper's named seas."""
    third = np.searchsorted(np.quantile(mean, (1 / 3, 2 / 3)), mean)
    return {
        f"{level}-{element} waters": third == number
        for number, level in enumerate(WATERS)
        if (third == number).any()
    }


def _facts_of_waters(
    waters: str, element: str, cycle: Floats, coastal: Floats, southern: bool
) -> Iterator[Triple]:
    means = {
        name: cycle[list(months)].mean() for name, months in seasons(southern=southern).items()
    }
    ordered = sorted(means, key=means.__getitem__)
    yield Triple("spatial", waters, "type", "coastal" if coastal.mean() > 0.4 else "offshore")
    yield Triple("spatial", waters, f"{element}_highest", ordered[-1])
    yield Triple("spatial", waters, f"{element}_lowest", ordered[0])
