"""The numerical reasoner: each chain's estimate (Eq. 17 to 19) and its weight (Eq. 20 to 22)."""

import torch
from torch import Tensor, nn

from numeric.settings import NumericSettings
from numeric.transformer import Blocks, Transformer, split_blocks

# Shrinks the projection's outputs, so that one optimiser step moves an estimate only a little.
_OUTPUT_GAIN = 0.1


class Head(nn.Module):
    """An MLP that starts at zero, and ends in full precision: bf16 has under three digits."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.units = nn.Sequential(nn.Linear(width, width), nn.GELU())
        self.output = nn.Linear(width, outputs)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, chains: Tensor) -> Tensor:
        units = self.units(chains).float()
        with torch.autocast(chains.device.type, enabled=False):
            return self.output(units).double()


def project(kind: str, alpha: Tensor, beta: Tensor, source: Tensor, middle: Tensor) -> Tensor:
    """All (chains,). `middle` is a typical value of the attribute that is asked for."""
    match kind:
        case "translation":
            return source + beta
        case "scaling":
            return alpha * source
        case "combined":
            return alpha * (source + beta)
    return middle + beta


class Reasoner(nn.Module):
    def __init__(self, settings: NumericSettings) -> None:
        super().__init__()
        self._projection = settings.projection
        self.factors = Head(settings.width, 2)
        self.importance = Head(settings.width, 1)
        self.treeformer = None
        if settings.weighting == "treeformer":
            self.length_encoding = nn.Parameter(torch.randn(settings.hops + 1, settings.width) * 0.3)
            self.treeformer = Transformer(settings)

    def estimates(self, chains: Tensor, source: Tensor, middle: Tensor, span: Tensor) -> Tensor:
        """Each chain's own estimate (chains,). A translation is in units of the attribute's `span`."""
        alpha, beta = (self.factors(chains) * _OUTPUT_GAIN).T
        return project(self._projection, 1 + alpha, beta * span, source, middle)

    def weights(self, chains: Tensor, lengths: Tensor, log_copies: Tensor | None, blocks: Blocks) -> Tensor:
        """Omega (chains,), which sums to 1 over each query's chains. A query is a sequence of `blocks`."""
        if self.treeformer is not None:
            tokens = chains + self.length_encoding.index_select(0, lengths)
            chains = self.treeformer(tokens, blocks, log_copies)
        logits = self.importance(chains)[:, 0] + (0 if log_copies is None else log_copies)
        return torch.cat([block.softmax(1).flatten() for block in split_blocks(logits, blocks)])
