from datetime import date

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr

from oceancast.demo.sea import Sea
from oceancast.models.data.anomalies import Climatology
from oceancast.models.data.cycles import MONTHLY
from oceancast.models.data.inputs import Inputs
from oceancast.models.data.layout import Layout
from oceancast.models.data.statistics import with_statistics
from oceancast.models.fitting import train
from oceancast.models.knowledge.embedding import Settings, embed, filtered_ranks
from oceancast.models.knowledge.graph import Triple, in_dimension, paper_triples
from oceancast.models.knowledge.regional import Graph, graph_of
from oceancast.models.knowledge.semantics import semantic_vectors
from oceancast.models.members.baselines import CLIMATOLOGY
from oceancast.models.members.okg_convgru.cell_head import SHARE, WithCellHead
from oceancast.models.members.okg_convgru.layers import fold, unfold
from oceancast.models.members.okg_convgru.network import Architecture, OKGConvGRU
from oceancast.models.members.okg_convgru.sequence import Rolled, Seq2Seq
from oceancast.models.training.networks import seeded
from oceancast.models.training.rounds import Effort, TrainingRound

SEA = torch.ones(37, 50).tril(30)
HISTORY = torch.rand(1, 5, 37, 50, 2, generator=torch.Generator().manual_seed(0))


def forecast(triples, month=0, fusion="graph", history=HISTORY):
    architecture = Architecture(fusion, patch=2)
    vectors = semantic_vectors(
        Graph("test", triples, {}, False), SEA.numpy() > 0, architecture.stride, "TransE"
    )
    with seeded(0), torch.no_grad():
        core = OKGConvGRU(architecture, SEA, 2, 2, tuple(map(torch.tensor, vectors)))
        return Rolled(Seq2Seq(core, SEA), 10)(history, torch.tensor([month]))


def colour(box):
    return Sea(box, date(2015, 1, 1), date(2021, 1, 1)).colour()[["chlor_a", "sst"]]


@pytest.mark.parametrize("dimension", ["spatial", "temporal"])
def test_a_triple_changes_the_forecast(dimension):
    triples = list(paper_triples())
    at = next(n for n, triple in enumerate(triples) if triple.dimension == dimension)
    triples[at] = triples[at]._replace(tail="something else")
    assert not torch.equal(forecast(tuple(triples)), forecast(paper_triples()))


@pytest.mark.parametrize(
    ("fusion", "matters"), [("graph", True), ("attention", False), ("none", False)]
)
def test_the_season_reaches_the_forecast_through_the_graph(fusion, matters):
    winter, summer = (forecast(paper_triples(), month, fusion) for month in (0, 6))
    assert winter.shape == (1, 10, 37, 50, 2)
    assert torch.equal(winter, summer) != matters


def test_land_is_neither_read_nor_forecast():
    made = forecast(paper_triples(), history=HISTORY + 99 * (1 - SEA[..., None]))
    assert torch.equal(made, forecast(paper_triples()))
    assert not made[:, :, SEA == 0].any()


def test_folding_is_undone():
    assert torch.equal(unfold(fold(HISTORY, 4), 4, (37, 50)), HISTORY)


@pytest.mark.parametrize("method", ["TransE", "TransH"])
def test_the_papers_graph_is_embedded(method):
    assert len(paper_triples()) == 146
    facts = in_dimension(paper_triples(), "spatial")
    assert filtered_ranks(embed(facts, Settings(method)), facts, facts).mean() < 1.5


def test_china_seas_facts_stay_there():
    assert graph_of(colour((123, 33, 124, 34)), "chlor_a").triples == paper_triples()
    derived = graph_of(colour((-150, -41, -149, -40)), "chlor_a").triples
    assert Triple("spatial", "Chl-a", "higher_in", "coastal") in derived
    assert Triple("temporal", "SST", "variation_summer", "high") in derived  # December to February
    assert not any(
        word in " ".join(triple)
        for triple in derived
        for word in ("Yellow", "Bohai", "China", "Yangtze")
    )


def test_any_variable_may_be_the_target_and_unseen_months_are_flagged():
    record = colour((0, 0, 0.4, 0.4))
    record["sst"] = record.sst.where(record.time.dt.month != 7)
    made = train(Inputs(record), "sst", effort=Effort(0.005)).forecast(Inputs(record))
    assert made.rarely_observed.isel(lat=5, lon=-1).values.tolist()[5:8] == [False, True, False]
    assert np.nanmax(made.lower_tercile_probability + made.upper_tercile_probability) <= 1


def test_kg_builds_evaluates_plots_and_exports(tmp_path, oceancast):
    own, built = tmp_path / "own.tsv", tmp_path / "graph.csv"
    own.write_text(
        "head\trelation\ttail\nriver\tfeeds\tbay\nbay\tholds\tfarm\nriver\tcools\tfarm\nsun\twarms\tbay\n"
    )
    assert "150 triples" in oceancast("kg", "build", "--add", own, "--output", built).stdout
    oceancast("kg", "export", built, "--output", tmp_path / "neo4j")
    nodes, links = (
        pd.read_csv(tmp_path / f"neo4j/{name}.csv") for name in ("nodes", "relationships")
    )
    link = links[links[":TYPE"] == "feeds"].iloc[0]
    assert nodes.set_index(":ID").name[[link[":START_ID"], link[":END_ID"]]].tolist() == [
        "river",
        "bay",
    ]
    assert "TransH" in oceancast("kg", "evaluate", own, "--trials", "1").stdout
    oceancast("kg", "plot", own, "--output", tmp_path / "graph.png")
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")


def test_the_cell_head_learns_in_which_months_an_anomaly_lasts():
    times = pd.date_range("2015", periods=96, freq="MS")
    values = np.random.default_rng(0).normal(size=(96, 12, 12))
    for step in np.flatnonzero(times.month > 6):
        values[step] = values[step - 1]
    axes = {"time": times, "lat": np.arange(12), "lon": np.arange(12)}
    record = xr.DataArray(values, axes).to_dataset(name="x")
    normals = Climatology.fit(MONTHLY, Layout.of(record.x), record, ("x",), times[:84])
    data = with_statistics(normals.anomalies(Inputs(record)), horizon=1)
    member, starts = WithCellHead(CLIMATOLOGY), np.array([85, 92])  # February and September
    state = member.fit(data, TrainingRound(1, 84, Effort(0.3)))
    made = member.predict(state, data, starts, np.arange(144))[:, 0] / SHARE
    kept = [np.polyfit(data.truth[at], x, 1)[0] for at, x in zip(starts, made, strict=True)]
    np.testing.assert_allclose(kept, [0, 1], atol=0.25)
