"""The queries of a training corpus, drawn from the training split alone."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lact.errors import LactError
from lact.graph.edges import Ints
from lact.graph.graph import Graph
from lact.query.betae import BetaEQueries
from lact.query.decompose import DIFFICULTIES, decompose, difficulty
from lact.query.execute import compile_query
from lact.query.kernel import NUMBER
from lact.query.sample import sample_numbers
from lact.query.shapes import SHAPES, fill
from lact.query.tree import Query

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Drawn:
    """Queries of one shape, kept as numbers: a million trees would take a gigabyte."""

    shape: Query
    numbers: Ints  # (queries, nodes)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice) -> Drawn:
        return Drawn(self.shape, self.numbers[rows])

    def __iter__(self) -> Iterator[Query]:
        return (fill(self.shape, iter(row)) for row in self.numbers.tolist())


def draw_queries(
    graph: Graph, types: Sequence[str], counts: Mapping[int, int], seed: int, practice: Graph | None = None
) -> list[Drawn]:
    """`counts[d]` queries of each difficulty d, spread over its types as evenly as the graph allows.

    A type's queries are BetaE's official training queries if the graph has them, and sampled if not. With
    `practice`, they are sampled from that graph, first of all those that its valid split adds answers to.
    """
    path = None if practice else graph.official_queries("train")
    official = BetaEQueries(path, graph) if path else None
    if official:
        log.info("Drawing from BetaE's official training queries.")

    def draw(type_: str, count: int) -> Drawn:
        if practice:
            numbers = sample_numbers(practice, "valid", type_, count, seed)
            if len(numbers) < count:
                numbers = np.concatenate([numbers, sample_numbers(practice, "train", type_, count, seed)])
                numbers = numbers[np.sort(np.unique(numbers, axis=0, return_index=True)[1])][:count]
            return Drawn(SHAPES[type_], numbers)
        if official is None or type_ not in official.tuples:
            return Drawn(SHAPES[type_], sample_numbers(graph, "train", type_, count, seed))
        tuples = official.tuples[type_]
        chosen = np.random.default_rng(seed).permutation(len(tuples))[:count]
        shape = official.tree(tuples[0])
        rows = (compile_query(official.tree(tuples[position]))[:, NUMBER] for position in chosen)
        return Drawn(shape, np.fromiter(rows, np.dtype((np.int32, len(compile_query(shape)))), len(chosen)))

    drawn: dict[str, Drawn] = {}
    for level, wanted in counts.items():
        own = [type_ for type_ in types if difficulty(decompose(SHAPES[type_])) == level]
        unspent, missing = own, wanted
        while missing and unspent:
            # A type that runs out leaves its share to the others.
            asking = {
                type_: len(drawn.get(type_, ())) + (missing + position) // len(unspent)
                for position, type_ in enumerate(unspent)
            }
            drawn |= {type_: draw(type_, count) for type_, count in asking.items()}
            unspent = [type_ for type_, count in asking.items() if len(drawn[type_]) == count]
            missing = wanted - sum(len(drawn[type_]) for type_ in own)
        if missing and own:
            log.warning("Found only %d of %d %s queries.", wanted - missing, wanted, DIFFICULTIES[level])
    if not any(drawn.values()):
        raise LactError(f"The training split has no queries of the types {', '.join(types)}.")
    return list(drawn.values())
