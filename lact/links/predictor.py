"""A link model's probabilities for the edges that some observed edges lack."""

import numpy as np
import torch
from torch import Tensor

from lact.graph.edges import Edges, Ints
from lact.links.embedding import Embedding, times
from lact.links.features import RULED_OUT, Candidates, Sources, describe, rule_out_known
from lact.links.model import LOGITS_PER_TILE, LinkModel
from lact.links.ranking import PredictedRows
from lact.links.selection import Floats

_SUREST = 0.999


class EdgePredictor:
    """`edges` may hold entities and relations that the model lacks. No edge of those is predicted.

    `missing_share` compares the facts that `edges` lack with those that train does.
    """

    def __init__(self, model: LinkModel, edges: Edges, bf16: bool, missing_share: float = 1.0) -> None:
        self.model, self.edges = model, edges
        self.entities, self.relations = map(len, model.embedding)
        self._offset = model.offset + np.log(missing_share)
        count = len(edges.entity_start) - 1

        def padded(table: Tensor) -> Tensor:
            return (
                table
                if len(table) == count
                else torch.nn.functional.pad(table, (0, 0, 0, count - len(table)))
            )

        self._embedding = Embedding(entities := padded(model.embedding.entities), model.embedding.relations)
        self._targets = entities.to(torch.bfloat16 if bf16 else torch.float32)
        norms = entities.norm(dim=1).clamp(min=1e-12)
        tables = entities, norms, padded(model.alike), padded(model.likeness)
        self.sources = Sources(edges, model.rules, self.entities, *(table.numpy() for table in tables))
        self.tile = 1 << int(np.log2(np.clip(LOGITS_PER_TILE // count, 32, 256)))
        self._logits, self._shares = torch.empty(2, self.tile, count)

    def score_targets(self, rows: Ints) -> tuple[Tensor, Tensor]:
        """The vectors (rows, 2, d) that score a target in each direction, and logits (rows, entities)."""
        entities, relations = self._embedding
        source, relation = torch.from_numpy(rows[:, :2].T.astype(np.int64))
        head = entities.index_select(0, source)
        forward = times(head, relations[relation])
        logits = self._logits[: len(rows)]
        if self._targets.dtype == torch.float32:
            torch.mm(forward, self._targets.T, out=logits)
        else:
            # Few sizes, since a CPU compiles a bf16 product for each new shape.
            padded = self._targets.new_zeros(1 << max(len(rows) - 1, 7).bit_length(), entities.shape[1])
            padded[: len(rows)] = forward
            logits.copy_((self._targets @ padded.T).T[: len(rows)])
        logits[:, self.entities :] = RULED_OUT
        return torch.stack([forward, times(head, relations[relation ^ 1], conjugate=True)], 1), logits

    def candidates(self, rows: Ints) -> tuple[Candidates, Floats]:
        """For at most `tile` rows of source, relation and count. The shares hold until the next call."""
        vectors, logits = self.score_targets(rows)
        known = rule_out_known(self.edges, rows, logits.numpy())
        shares = torch.softmax(logits, 1, out=self._shares[: len(rows)]).numpy()
        return describe(self.sources, rows, vectors.numpy(), logits.numpy(), shares, known), shares

    @torch.no_grad()
    def predict(self, rows: Ints) -> PredictedRows:
        model, (candidates, shares) = self.model, self.candidates(rows)
        relation = torch.from_numpy(np.repeat(rows[:, 1], np.diff(candidates.start)))
        log_odds = (
            model.slope * model.reranker(torch.from_numpy(candidates.features), relation) + self._offset
        )
        return PredictedRows(
            candidates.start, candidates.entity, log_odds.sigmoid().numpy() * _SUREST, shares
        )
