"""ComplEx with reciprocal relations, the N3 penalty and relation prediction, by sampled softmax.

A training row is a source, a directed relation and up to 16 of its targets, which share one softmax. The
softmax runs over the batch's targets and random others, each corrected by its chance of being there. A step
touches only those entities, so its cost does not grow with the graph. The gradients are written out, since
autograd would make several more passes over the same rows.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lact.graph.edges import Edges
from lact.links.settings import LinkSettings

_TARGETS_PER_ROW = 16
_ROWS_PER_BATCH = 512
_LEAST_BATCHES = 16
_RANDOM_CANDIDATES = 1024
_LEARNING_RATE = 0.1
_FIRST_SIZE = 1e-3


class Embedding(NamedTuple):
    """The real parts come first, then the imaginary. The score of (s, r, t) is times(s, r) . t."""

    entities: Tensor  # (entities, 2 * rank)
    relations: Tensor  # (directed relations, 2 * rank)


class _Batch(NamedTuple):
    touched: Tensor  # the entities that a step changes, candidates first. Entities below are places in it
    source: Tensor  # (rows,)
    target: Tensor  # (triples,)
    sampled: Tensor  # (rows,) one of the row's targets
    owner: Tensor  # (triples,) its row
    relation: Tensor  # (rows,)
    weight: Tensor  # (rows,) its triples
    uses: Tensor  # (touched,) the triples that it is in
    candidates: int


def times(x: Tensor, y: Tensor, *, conjugate: bool = False) -> Tensor:
    """x y, or x conj(y), for each of the complex numbers."""
    (a, b), (c, d), sign = x.chunk(2, -1), y.chunk(2, -1), -1 if conjugate else 1
    product = torch.empty_like(x)
    real, imaginary = product.chunk(2, -1)
    torch.mul(a, c, out=real).addcmul_(b, d, value=-sign)
    torch.mul(b, c, out=imaginary).addcmul_(a, d, value=sign)
    return product


class EmbeddingTrainer:
    def __init__(self, edges: Edges, rank: int, settings: LinkSettings, device: str, bf16: bool) -> None:
        self._settings, self._device = settings, device
        self._products = torch.bfloat16 if bf16 else torch.float32
        generator = torch.Generator().manual_seed(settings.seed)
        counts = len(edges.entity_start) - 1, len(edges.relation_start) - 1
        tables = (
            torch.randn(count, 2 * rank, generator=generator).to(device) * _FIRST_SIZE for count in counts
        )
        self.embedding = Embedding(*tables)
        # Adagrad's sums of squared gradients.
        self.sums = Embedding(*(torch.full_like(table, 1e-20) for table in self.embedding))
        # A large tensor made anew at each step would cost more in page faults than in arithmetic.
        self._buffers = [torch.empty(0, device=device) for _ in range(3)]
        self.use(edges)

    def state(self) -> dict[str, Tensor]:
        """The tensors that training changes, in place."""
        return self.embedding._asdict() | {f"sums.{name}": sums for name, sums in self.sums._asdict().items()}

    def use(self, edges: Edges) -> None:
        """Train on these edges from now on."""
        self._edges = edges
        pieces = -(-np.diff(edges.group_start) // _TARGETS_PER_ROW)
        self._row_group = np.repeat(np.arange(len(pieces)), pieces)
        earlier = np.arange(len(self._row_group)) - np.repeat(pieces.cumsum() - pieces, pieces)
        self._row_start = edges.group_start[self._row_group] + earlier * _TARGETS_PER_ROW
        self._row_size = np.diff(self._row_start, append=len(edges.targets))
        rows, entities = len(self._row_group), len(edges.entity_start) - 1
        self._batch = min(_ROWS_PER_BATCH, -(-rows // _LEAST_BATCHES))
        self.steps = rows // self._batch

        # Each entity's chance of being among a batch's targets, and then among its candidates.
        as_target = 1 - (1 - self._batch / rows) ** np.bincount(edges.targets, minlength=entities)
        self._candidates = min(int(as_target.sum() * 1.1) + _RANDOM_CANDIDATES, entities)
        at_random = (self._candidates - as_target.sum()) / max(entities - as_target.sum(), 1e-9)
        self._log_chance = self._tensor(np.log(as_target + (1 - as_target) * at_random).astype(np.float32))

    def epoch(self, number: int) -> None:
        random = np.random.default_rng([self._settings.seed, number])
        order = random.permutation(len(self._row_group))
        for rows in order[: self.steps * self._batch].reshape(self.steps, -1):
            self._update(self._gather(rows, random))

    def _gather(self, rows: np.ndarray, random: np.random.Generator) -> _Batch:
        edges, sizes = self._edges, self._row_size[rows]
        offsets = sizes.cumsum() - sizes
        owner = np.repeat(np.arange(len(rows)), sizes)
        targets = edges.targets[np.repeat(self._row_start[rows] - offsets, sizes) + np.arange(len(owner))]
        groups = self._row_group[rows]
        candidates = self._draw_candidates(np.unique(targets), random)
        # A source that is no candidate stands after them.
        touched = np.concatenate([candidates, np.setdiff1d(edges.group_source[groups], candidates)])
        order = np.argsort(touched)
        source, target = (
            order[np.searchsorted(touched, each, sorter=order)]
            for each in (edges.group_source[groups], targets)
        )
        # One of a row's targets stands for all in predicting the relation.
        sampled = target[offsets + random.integers(sizes)]
        uses = np.bincount(source, sizes, len(touched)) + np.bincount(target, minlength=len(touched))
        places = touched, source, target, sampled, owner, edges.group_relation[groups]
        numbers = (self._tensor(each).long() for each in places)
        return _Batch._make(
            [*numbers, self._tensor(sizes).float(), self._tensor(uses).float(), len(candidates)]
        )

    def _update(self, batch: _Batch) -> None:
        touched, source, target, sampled, owner, relation, weight, uses, count = batch
        entities, relations = self.embedding
        own, gradient, sums = (buffer.resize_(len(touched), entities.shape[1]) for buffer in self._buffers)
        torch.index_select(entities, 0, touched, out=own)
        self._penalty(own, uses, gradient)
        relation_uses = torch.bincount(relation, weight, len(relations))
        relation_gradient = self._penalty(relations, relation_uses, torch.empty_like(relations))
        head, kind = own.index_select(0, source), relations.index_select(0, relation)
        by_query, by_candidate = self._softmax(
            times(head, kind), own[:count], weight, (owner, target), 1.0, self._log_chance[touched[:count]]
        )
        gradient[:count] += by_candidate
        by_head = times(by_query, kind, conjugate=True)
        relation_gradient.index_add_(0, relation, times(by_query, head, conjugate=True))
        if share := self._settings.relation_weight:
            tail, each = own.index_select(0, sampled), torch.arange(len(source), device=self._device)
            by_pair, by_relation = self._softmax(
                times(tail, head, conjugate=True), relations, share * weight, (each, relation), share * weight
            )
            relation_gradient += by_relation
            gradient.index_add_(0, sampled, times(by_pair, head))
            by_head += times(tail, by_pair, conjugate=True)
        gradient.index_add_(0, source, by_head)

        torch.index_select(self.sums.entities, 0, touched, out=sums).addcmul_(gradient, gradient)
        self.sums.entities.index_copy_(0, touched, sums)
        entities.index_copy_(0, touched, own.addcmul_(gradient, sums.rsqrt_(), value=-_LEARNING_RATE))
        sums = self.sums.relations.addcmul_(relation_gradient, relation_gradient)
        relations.addcmul_(relation_gradient, sums.rsqrt(), value=-_LEARNING_RATE)

    def _draw_candidates(self, targets: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Nearly always equally many, since a CPU compiles a bf16 product for each new shape."""
        others = random.choice(len(self._log_chance), self._candidates, replace=False)
        others = others[~np.isin(others, targets, kind="sort")]
        return np.concatenate([targets, others[: max(self._candidates - len(targets), 0)]])

    def _softmax(
        self,
        queries: Tensor,
        options: Tensor,
        weight: Tensor,
        right: tuple[Tensor, Tensor],
        right_weight: Tensor | float,
        log_chance: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The gradients of a cross-entropy for the queries (rows, d) and for the options (options, d)."""
        queries, options = queries.to(self._products), options.to(self._products)
        logits = (queries @ options.T).float()
        if log_chance is not None:
            # A row's own targets are certain to be there.
            certain = logits[right]
            logits.sub_(log_chance)[right] = certain
        errors = logits.softmax(1).mul_(weight[:, None])
        errors[right] -= right_weight
        errors = errors.to(self._products)
        return (errors @ options).float(), errors.T @ queries

    def _penalty(self, table: Tensor, uses: Tensor, out: Tensor) -> Tensor:
        """The gradient of the cubed moduli."""
        (real, imaginary), (by_real, moduli) = table.chunk(2, 1), out.chunk(2, 1)
        torch.mul(real, real, out=moduli).addcmul_(imaginary, imaginary).sqrt_()
        torch.mul(moduli.mul_(3 * self._settings.regularisation * uses[:, None]), real, out=by_real)
        moduli *= imaginary
        return out

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._device)
