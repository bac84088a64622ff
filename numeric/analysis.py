"""What a model attends to: its key chains (Table V), and the sources that its filter keeps (Figure 6)."""

from collections import Counter, defaultdict

import numpy as np

from lact.graph.edges import stretches
from numeric.facts import Facts
from numeric.prediction import Predictions
from numeric.retrieval import NO_HOP

Pattern = tuple[tuple[int, ...], int]  # directed relations outward, and the source attribute


class ChainTally:
    """Sums over queries, by the attribute that was asked for. A query with chains adds 1 to each."""

    def __init__(self, facts: Facts, attributes: int) -> None:
        self._facts = facts
        self.patterns: defaultdict[int, Counter[Pattern]] = defaultdict(Counter)
        # (asked, source attribute) the shares of a tree's chains, and of those that the filter kept.
        self.retrieved, self.kept = np.zeros((2, attributes, attributes))

    def add(self, batch: Predictions) -> None:
        asked, chains, trees = batch.queries["attribute"], batch.chains, batch.trees
        known = self._facts.attribute[chains.source]
        rows = (asked[chains.query], chains.relations, known, batch.weights)
        for attribute, relations, source, weight in zip(*(column.tolist() for column in rows), strict=True):
            self.patterns[attribute][tuple(hop for hop in relations if hop != NO_HOP), source] += weight
        tree_query, retrieved = stretches(trees.chain_start, batch.tree)
        for table, query, source in (
            (self.retrieved, tree_query, trees.chain_source[retrieved]),
            (self.kept, chains.query, chains.source),
        ):
            np.add.at(table, (asked[query], self._facts.attribute[source]), 1 / np.bincount(query)[query])
