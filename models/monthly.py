"""The recipe for monthly maps."""

import numpy as np
import xarray as xr

from oceancast.arrays import Floats, Indices
from oceancast.errors import InputError
from oceancast.models.data import seasonal
from oceancast.models.data.anomalies import Anomalies, Climatology, calendar_of
from oceancast.models.data.layout import Layout
from oceancast.models.design import Design
from oceancast.models.fitting import usable_variables
from oceancast.models.knowledge.graph import Triple
from oceancast.models.knowledge.regional import Graph
from oceancast.models.members.baselines import CLIMATOLOGY, PERSISTENCE, Damped
from oceancast.models.members.coarse import OnBlocks
from oceancast.models.members.linear import Linear
from oceancast.models.members.okg_convgru.member import OKGMember
from oceancast.steps import Step, times_of
from oceancast.variables import COLOUR

RECENT_MONTHS = 4


def _feature_maps(data: Anomalies) -> Floats:
    """Return features over (cell, time, feature).

    None looks back a year. A month shares its normal with that month of every other year, so in a
    short record their anomalies seem opposed, and a regression would learn that.
    """
    layout, anomaly, month = data.layout, data.values[0], data.times.month.to_numpy() - 1
    near, around, wide = (layout.smooth(anomaly, width) for width in (1, 3, 10))
    recent = np.mean([_earlier(anomaly, lag) for lag in range(RECENT_MONTHS)], axis=0)
    usual = data.climatology.weights[0]
    richness = ((usual - usual.mean()) / (usual.std() + 1e-6)).clip(-2, 2)[month]
    tamed, angle = np.tanh(anomaly), month[:, None] * np.pi / 6
    maps = [anomaly, near, around, wide, _earlier(anomaly, 1), _earlier(around, 1)]
    maps += [recent, layout.smooth(recent, 3), abs(anomaly) - 0.75, abs(around) - 0.5]
    maps += [tamed, *(layout.smooth(tamed, width) for width in (1, 3, 10))]
    maps += [richness * x for x in (anomaly, around, recent)]
    maps += [around * np.sin(angle), around * np.cos(angle)]
    maps += [layout.smooth(other, width) for other in data.values[1:] for width in (1, 5)]
    if layout.is_grid:
        south, north, west, east = layout.neighbours(2).T
        maps += [
            x[:, a] - x[:, b] for x in (near, around) for a, b in ((north, south), (east, west))
        ]
    return np.stack([x.T for x in maps], -1, dtype=np.float32)


def _earlier(values: Floats, steps: int) -> Floats:
    return np.pad(values, ((steps, 0), (0, 0)))[: len(values)]


def features(data: Anomalies, starts: Indices, cells: Indices) -> Floats:
    return data.derived(_feature_maps)[cells[:, None], starts]


def design(triples: tuple[Triple, ...] = ()) -> Design:
    """`triples` are added to the region's knowledge graph."""
    linear = Linear(features, penalty=0.06, local_penalty=1, growth=2, pooling=4, years_needed=3)
    return Design(
        step=Step.MONTH,
        horizon=COLOUR.horizon,
        history_steps=12,
        seasons=seasonal.months,
        fit_climatology=seasonal.fit_normals,
        members=(
            CLIMATOLOGY,
            PERSISTENCE,
            Damped(prior_steps=300),
            OnBlocks(linear),
            OnBlocks(OKGMember(triples)),
        ),
        memory=0.4,
        on_maps_only=("okg-convgru",),
    )


DESIGN = design()


def graph_of(record: xr.Dataset, target: str, triples: tuple[Triple, ...] = ()) -> Graph:
    """Return the knowledge graph of a record's sea."""
    times = times_of(record)
    if target not in record or "lat" not in record.dims or Step.of(times) is not Step.MONTH:
        raise InputError(f"A sea's graph is derived from monthly maps of {target}.")
    layout = Layout.of(record[target])
    variables = usable_variables(record, target, layout)
    climatology = Climatology.fit(
        DESIGN, layout, record, variables, calendar_of(record, Step.MONTH)
    )
    return OKGMember(triples).graph(climatology.anomalies(record))
