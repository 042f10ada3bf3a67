"""TransE (Bordes et al. 2013) and TransH (Wang et al. 2014), and their filtered ranks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, normalize

from oceancast.models.knowledge.graph import Triple
from oceancast.models.training.adam import AdamW

METHODS = ("TransE", "TransH")
EPOCHS = 100
FOLDS = 5


@dataclass(frozen=True)
class Settings:
    method: str = "TransE"
    size: int = 50
    margin: float = 1.0
    constraint_weight: float = 0.1
    learning_rate: float = 0.03
    negatives: int = 25


class Embedding(torch.nn.Module):
    """Vectors in which head + relation lies near tail; for TransH, on the relation's plane."""

    def __init__(self, triples: Sequence[Triple], settings: Settings, seed: int = 0) -> None:
        super().__init__()
        self.settings = settings
        self.entities = sorted({name for triple in triples for name in (triple.head, triple.tail)})
        self.relations = sorted({triple.relation for triple in triples})
        self.generator = torch.Generator().manual_seed(seed)
        self.entity = self._random(len(self.entities))
        self.relation = self._random(len(self.relations))
        self.normal = self._random(len(self.relations))

    def _random(self, count: int) -> torch.nn.Parameter:
        vectors = torch.randn(count, self.settings.size, generator=self.generator)
        return torch.nn.Parameter(normalize(vectors))

    def index(self, triples: Sequence[Triple]) -> Tensor:
        """Return the numbers of each triple's head, relation and tail."""
        entity, relation = (
            {name: number for number, name in enumerate(names)}
            for names in (self.entities, self.relations)
        )
        return torch.tensor([(entity[h], relation[r], entity[t]) for _, h, r, t in triples])

    def distances(self, facts: Tensor) -> Tensor:
        """Return |h + r - t| with every entity as the tail, then as the head: [2 facts, entity]."""
        known = embedding(torch.cat([facts[:, 0], facts[:, 2]]), self.entity)
        step = embedding(facts[:, 1], self.relation)
        step = torch.cat([step, -step])
        lengths = self.entity.square().sum(1)
        if self.settings.method == "TransE":
            sought = known + step
            products = sought @ self.entity.T
        else:  # each entity e counts by its projection, e - (w.e) w
            normal = normalize(embedding(facts[:, 1], self.normal)).repeat(2, 1)
            heights = normal @ self.entity.T
            sought = known - (known * normal).sum(1, keepdim=True) * normal + step
            products = sought @ self.entity.T - (sought * normal).sum(1, keepdim=True) * heights
            lengths = lengths - heights.square()
        squares = sought.square().sum(1, keepdim=True) - 2 * products + lengths
        return squares.clamp(min=1e-9).sqrt()

    def penalty(self) -> Tensor:
        """Soft constraints: entities in the unit ball, and TransH's steps within their planes."""
        penalty = (self.entity.square().sum(1) - 1).relu().mean()
        if self.settings.method == "TransH":
            tilt = (normalize(self.normal) * normalize(self.relation)).sum(1)
            penalty = penalty + tilt.square().mean()
        return penalty

    def vectors(self, triples: Sequence[Triple]) -> np.ndarray:
        """Return each triple's head, relation and tail vectors, side by side."""
        head, relation, tail = self.index(triples).T
        parts = self.entity[head], self.relation[relation], self.entity[tail]
        return torch.cat(parts, 1).detach().numpy()


def embed(triples: Sequence[Triple], settings: Settings, seed: int = 0) -> Embedding:
    """Minimise the margin loss against triples whose head or tail was swapped at random."""
    model = Embedding(triples, settings, seed)
    facts = model.index(triples)
    answers, true = _answers(facts), _true_answers(facts, facts, len(model.entities))
    optimiser = AdamW(model)
    for _ in range(EPOCHS):
        shape = (len(answers), settings.negatives)
        swapped = torch.randint(len(model.entities), shape, generator=model.generator)
        distances = model.distances(facts)
        gaps = settings.margin + distances.gather(1, answers) - distances.gather(1, swapped)
        loss = (gaps.relu() * ~true.gather(1, swapped)).mean()
        (loss + settings.constraint_weight * model.penalty()).backward()
        optimiser.step(settings.learning_rate)
    return model


def _answers(facts: Tensor) -> Tensor:
    return torch.cat([facts[:, 2], facts[:, 0]])[:, None]


def _true_answers(asked: Tensor, known: Tensor, entities: int) -> Tensor:
    """Mark each entity that completes a known triple, in the layout of `Embedding.distances`."""
    true = torch.zeros(2, len(asked), entities, dtype=torch.bool)
    for side, (given, sought) in enumerate(((0, 2), (2, 0))):
        same = (asked[:, None, [given, 1]] == known[None, :, [given, 1]]).all(2)
        question, fact = same.nonzero().T
        true[side, question, known[fact, sought]] = True
    return true.flatten(0, 1)


@torch.no_grad()
def filtered_ranks(
    model: Embedding, asked: Sequence[Triple], known: Sequence[Triple]
) -> np.ndarray:
    """Rank each tail, then each head, among the entities that are not also right answers."""
    facts = model.index(asked)
    distances = model.distances(facts)
    rival = ~_true_answers(facts, model.index(known), len(model.entities))
    own = distances.gather(1, _answers(facts))
    ahead = ((distances < own) & rival).sum(1) + ((distances == own) & rival).sum(1) / 2
    return (1 + ahead).numpy()


def held_out_ranks(triples: Sequence[Triple], settings: Settings) -> np.ndarray:
    """Rank triples by cross-validation. One counts only if others teach all three of its names."""
    order = np.random.default_rng(0).permutation(len(triples))
    ranks = [np.empty(0)]
    for fold in range(FOLDS):
        kept, asked = list(triples), list[Triple]()
        for triple in (triples[number] for number in order[fold::FOLDS]):
            others = [other for other in kept if other != triple]
            if _is_taught(triple, others):
                kept, asked = others, [*asked, triple]
        if asked:
            ranks.append(filtered_ranks(embed(kept, settings), asked, triples))
    return np.concatenate(ranks)


def _is_taught(triple: Triple, others: Sequence[Triple]) -> bool:
    entities = {name for other in others for name in (other.head, other.tail)}
    relations = {other.relation for other in others}
    return {triple.head, triple.tail} <= entities and triple.relation in relations


def rank_scores(ranks: np.ndarray) -> dict[str, float]:
    """Return the paper's equations 15-17."""
    hits = {f"Hits@{k}": float((ranks <= k).mean()) for k in (1, 3, 10)}
    return {"MR": float(ranks.mean()), "MRR": float((1 / ranks).mean())} | hits
