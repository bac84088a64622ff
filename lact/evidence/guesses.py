"""The link model's best missing answers as evidence, with the edges that they rest on."""

from typing import NamedTuple

import numpy as np

from lact.graph.edges import Edges, Ints
from lact.links.proof import proof_of
from lact.links.ranking import Ranking, Trace


class Guess(NamedTuple):
    entity: int
    probability: float
    # The edges of its best proof, (n, 3): source, directed relation, target.
    known: Ints
    predicted: Ints


def best_guesses(trace: Trace, edges: Edges, ranking: Ranking, known: Ints, count: int) -> list[Guess]:
    guesses = []
    for entity, probability in zip(
        *(column[:count].tolist() for column in ranking.without(known)), strict=True
    ):
        links = proof_of(trace, edges, entity)
        proof = (
            [(link.source, link.relation, link.target) for link in links if link.status == status]
            for status in ("known", "predicted")
        )
        guesses.append(
            Guess(entity, probability, *(np.array(rows, np.int32).reshape(-1, 3) for rows in proof))
        )
    return guesses
