"""Tune, score and draw a graph's embedding, as in sections 3.3 and 4.4 of the paper."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch

from oceancast.models.knowledge.embedding import (
    METHODS,
    Settings,
    embed,
    filtered_ranks,
    held_out_ranks,
    rank_scores,
)
from oceancast.models.knowledge.graph import DIMENSIONS, Triple, in_dimension

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

MOST_LABELS = 150


def search(triples: Sequence[Triple], method: str, trials: int) -> Settings:
    """Minimise the mean rank over the paper's ranges: Gaussian process, expected improvement."""
    import optuna

    def mean_rank(trial: optuna.Trial) -> float:
        settings = Settings(
            method,
            trial.suggest_int("size", 50, 200, step=10),
            trial.suggest_float("margin", 0.5, 2.0, step=0.1),
            trial.suggest_float("constraint_weight", 0.01, 0.5, step=0.01),
            trial.suggest_float("learning_rate", 0.001, 0.1, step=0.001),
            trial.suggest_int("negatives", 1, 50),
        )
        rank = float(filtered_ranks(embed(triples, settings), triples, triples).mean())
        if rank == 1:
            trial.study.stop()
        return rank

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=0, n_startup_trials=5))
    study.optimize(mean_rank, n_trials=trials)
    return Settings(method, **{name: round(value, 3) for name, value in study.best_params.items()})


def evaluate(triples: Sequence[Triple], trials: int = 0) -> pd.DataFrame:
    """Score both methods on both dimensions, on the triples fitted and on triples held out."""
    rows = []
    for dimension in DIMENSIONS:
        facts = in_dimension(triples, dimension)
        for method in METHODS if facts else ():
            log.info("Embedding %d %s triples with %s", len(facts), dimension, method)
            settings = search(facts, method, trials) if trials else Settings(method)
            ranks = {
                "fitted": filtered_ranks(embed(facts, settings), facts, facts),
                "held out": held_out_ranks(facts, settings),
            }
            rows += [
                {"dimension": dimension, "method": method, "on": on, "triples": len(found) // 2}
                | rank_scores(found)
                | asdict(settings)
                for on, found in ranks.items()
                if len(found)
            ]
    return pd.DataFrame(rows)


def plot(triples: Sequence[Triple], method: str = "TransE") -> "Figure":
    """Draw each dimension's entities and relations, laid out by t-SNE."""
    from matplotlib.figure import Figure
    from sklearn.manifold import TSNE

    present = [dimension for dimension in DIMENSIONS if in_dimension(triples, dimension)]
    figure = Figure(figsize=(10 * len(present), 10), layout="constrained")
    for number, dimension in enumerate(present, 1):
        model = embed(in_dimension(triples, dimension), Settings(method))
        vectors = torch.cat([model.entity, model.relation]).detach().numpy()
        layout = TSNE(perplexity=min(15, len(vectors) / 3), init="random", random_state=0)
        points = layout.fit_transform(vectors)
        axes = figure.add_subplot(1, len(present), number, xticks=[], yticks=[])
        entities, relations = np.split(points, [len(model.entities)])
        axes.scatter(*entities.T, color="#0072b2", label="entity")
        axes.scatter(*relations.T, color="#d55e00", marker="^", label="relation")
        names = [*model.entities, *model.relations]
        for name, point in list(zip(names, points, strict=True))[:MOST_LABELS]:
            axes.annotate(
                name[:40], point, (4, 3), textcoords="offset points", fontsize=7, parse_math=False
            )
        axes.set_title(f"{dimension.capitalize()} graph, {method}")
        axes.legend()
    return figure
