"""A fitted link model, and its file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from lact.errors import LactError
from lact.graph.edges import Edges, degrees
from lact.links.embedding import Embedding
from lact.links.ranking import Weights
from lact.links.reranker import Reranker
from lact.links.rules import Rules

_ALIKE = 24
# Look-alikes are sought among this many of the best-connected entities, so the search stays linear.
_ALIKE_POOL = 65_536
_ALIKE_ROWS = 256
LOGITS_PER_TILE = 1 << 22


@dataclass
class LinkModel:
    embedding: Embedding
    alike: Tensor  # (entities, k)
    likeness: Tensor  # (entities, k)
    rules: Rules
    reranker: Reranker
    slope: float = 1.0  # calibrates the re-ranker's log-odds, with
    offset: float = 0.0
    weights: Weights = Weights()  # noqa: RUF009

    def save(self, path: Path) -> None:
        arrays = {
            **self.embedding._asdict(),
            **{f"rules.{name}": torch.from_numpy(array) for name, array in self.rules._asdict().items()},
            **{f"reranker.{name}": tensor for name, tensor in self.reranker.state_dict().items()},
            "alike": self.alike,
            "likeness": self.likeness,
            "numbers": torch.tensor([self.slope, self.offset, *self.weights], dtype=torch.float64),
        }
        path.write_bytes(save({name: tensor.contiguous() for name, tensor in arrays.items()}))

    @classmethod
    def load(cls, path: Path, entities: int, relations: int) -> LinkModel:
        """For a graph of so many entities and directed relations, of which the model knows the first."""
        try:
            arrays = load(path.read_bytes())
            reranker = Reranker(len(arrays["relations"]))
            reranker.load_state_dict({name: arrays[f"reranker.{name}"] for name in reranker.state_dict()})
            slope, offset, *weights = arrays["numbers"].tolist()
            model = cls(
                Embedding._make(arrays[name] for name in Embedding._fields),
                arrays["alike"],
                arrays["likeness"],
                Rules._make(arrays[f"rules.{name}"].numpy() for name in Rules._fields),
                reranker,
                slope,
                offset,
                Weights._make(weights),
            )
            model._check(entities, relations)
        except (SafetensorError, KeyError, RuntimeError, ValueError, TypeError) as error:
            raise LactError(f"The link model {path} is damaged: {error}") from None
        return model

    def _check(self, most_entities: int, most_relations: int) -> None:
        """The kernels do not check bounds."""
        rules, (entities, width), relations = (
            self.rules,
            self.embedding.entities.shape,
            len(self.embedding.relations),
        )
        shapes = [each.shape for each in (self.embedding.relations, self.alike, self.likeness, *rules)]
        expected: list[tuple[int, ...]] = [(relations, width), *[(entities, self.alike.shape[-1])] * 2]
        expected += [(relations + 1,), *[(len(rules.first),)] * 3]
        ranges = ((self.alike.numpy(), entities), (rules.start, len(rules.first) + 1))
        if (
            shapes != expected
            or entities > most_entities
            or relations > most_relations
            or any(((array < 0) | (array >= end)).any() for array, end in ranges)
        ):
            raise ValueError("its arrays do not fit the graph")


def look_alikes(
    entities: Tensor, edges: Edges, products: torch.dtype, *, first: int = 0, count: int = _ALIKE + 1
) -> tuple[Tensor, Tensor]:
    """For each entity from `first` on, its nearest others by cosine, and the cosines."""
    pool = np.argsort(-degrees(edges)[: len(entities)], kind="stable")[:_ALIKE_POOL]
    numbers = torch.from_numpy(pool).to(entities.device)
    units = torch.nn.functional.normalize(entities).to(products)
    options, rows = units[numbers].T, _ALIKE_ROWS
    # Small results made between large temporaries would keep the allocator from reusing their memory.
    likeness = units.new_empty(len(units) - first, min(count, len(pool)))
    places, cosines = torch.empty_like(likeness, dtype=torch.long), units.new_empty(rows, len(pool))
    for part, *results in zip(*(each.split(rows) for each in (units[first:], likeness, places)), strict=True):
        torch.topk(torch.mm(part, options, out=cosines[: len(part)]), likeness.shape[1], out=tuple(results))
    alike = numbers[places]
    likeness[alike == torch.arange(first, len(entities), device=alike.device)[:, None]] = 0
    return alike.int().cpu(), likeness.float().clamp(min=0).cpu()
