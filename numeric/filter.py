"""The hyperbolic filter's affinity score (Eq. 7 to 9).

A point h of the Poincaré ball is stored as its logarithm e, which is what the chain encoder reads
(Eq. 12). A Möbius sum lies in the span of its terms, so a chain's distance needs only their inner products,
and no vector is made for it. 1 - |h|² is carried as a product, since subtracting loses it near the edge.
"""

import torch
from torch import Tensor, nn

from numeric.retrieval import NO_HOP
from numeric.settings import NumericSettings

# Points stay 1e-5 inside the edge, where float64 still tells them apart.
_MAX_LOG_NORM = 6.0
# Keeps the gradient of a distance finite at 0.
_TINY = 1e-24


def ball_points(logs: Tensor) -> tuple[Tensor, Tensor]:
    """The inverse of Eq. 12: the points h (n, d), and 1 - |h|² (n,)."""
    norm = (logs.square().sum(-1) + _TINY).sqrt()
    held = norm.clamp(max=_MAX_LOG_NORM)
    return logs * (held.tanh() / norm)[:, None], held.cosh() ** -2


def hyperbolic_distance(logs: Tensor, terms: Tensor, target: Tensor) -> Tensor:
    """Eq. 8 for the sums of Eq. 7. `terms` (sums, length) and `target` (sums,) are rows of `logs` (n, d)."""
    points, room = ball_points(logs)
    products = points @ points.T
    rows = torch.column_stack([terms, target]).T
    # The running sum x starts at the first term: 1 - |x|², and x times each later term and the target.
    x_room, x_times = room[rows[0]], products[rows[0], rows[1:]]
    for step in range(1, terms.shape[1]):
        xy, y_room = x_times[0], room[rows[step]]
        denominator = 1 + 2 * xy + (1 - x_room) * (1 - y_room)
        y_times = products[rows[step], rows[step + 1 :]]
        x_times = ((2 + 2 * xy - y_room) * x_times[1:] + x_room * y_times) / denominator
        x_room = x_room * y_room / denominator
    apart = (2 - x_room - room[target] - 2 * x_times[0]).clamp(min=_TINY)
    # arcosh(1 + 2u) = 2 arsinh(√u), which loses no digits for a small u.
    return 2 * (apart / (x_room * room[target])).sqrt().asinh()


def euclidean_distance(vectors: Tensor, terms: Tensor, target: Tensor) -> Tensor:
    """Eq. 2 at curvature 0, where the sum is the plain one: 2 |Σ terms - target|."""
    products = vectors @ vectors.T
    rows = torch.column_stack([terms, target])
    signs = vectors.new_tensor([1] * terms.shape[1] + [-1])
    return 2 * (products[rows[:, :, None], rows[:, None, :]] @ signs @ signs).clamp(min=_TINY).sqrt()


class Filter(nn.Module):
    """Holds the embeddings that the filter shares with the encoder: attributes, then directed relations."""

    def __init__(self, settings: NumericSettings, attributes: int, relations: int) -> None:
        super().__init__()
        width = settings.filter_width or settings.width
        self.attributes = attributes
        self.embeddings = nn.Parameter(torch.randn(attributes + 2 * relations, width) * 0.3 / width**0.5)
        self._share = settings.attribute_share
        self._distance = euclidean_distance if settings.filter == "euclidean" else hyperbolic_distance

    def path_scores(self, relations: Tensor, asked: Tensor) -> Tensor:
        """(1 - λ) d(h_c, h_aq) for paths (paths, hops), written outward, and query attributes (paths,)."""
        terms = relations.flip(1)  # Eq. 7 adds from the source's end.
        terms = torch.where(terms == NO_HOP, len(self.embeddings), terms + self.attributes)
        return (1 - self._share) * self._between(terms, asked)

    def attribute_scores(self, known: Tensor, asked: Tensor) -> Tensor:
        """λ d(h_ap, h_aq), for source and query attributes that broadcast together."""
        known, asked = torch.broadcast_tensors(known, asked)
        return self._share * self._between(known.reshape(-1, 1), asked.reshape(-1)).view(known.shape)

    def _between(self, terms: Tensor, target: Tensor) -> Tensor:
        """Only the embeddings in use are multiplied. The row after the last is the origin."""
        used = torch.zeros(len(self.embeddings) + 1, dtype=torch.bool, device=terms.device)
        used[terms] = used[target] = True
        place = used.cumsum(0) - 1
        logs = nn.functional.pad(self.embeddings, (0, 0, 0, 1))[used].double()
        return self._distance(logs, place[terms], place[target])
