"""The numerical-aware affine transfer (Eq. 14 to 16), with one transform for each distinct value."""

from functools import partial

import torch
from torch import Tensor, nn

from numeric.settings import NumericSettings

# The hidden units of the network that makes a full matrix. Each costs d² products for every chain.
_FULL_UNITS = 16
# The first ramps' typical slope.
_RAMP = 12.0


def float64_bits(values: Tensor) -> Tensor:
    """Eq. 14: (n,) to (n, 64), the sign first."""
    shifts = torch.arange(63, -1, -1, device=values.device)
    return ((values.double().view(torch.int64)[:, None] >> shifts) & 1).float()


def signed_log(values: Tensor) -> Tensor:
    return (values.sign() * values.abs().log1p()).float()[:, None]


class BitLayer(nn.Module):
    """A linear layer on the 64 bits, which learns each bit's weights in units of its place value.

    It starts as ramps over [1, 2). With plain random weights, the low bits' noise would drown the value.
    """

    places: Tensor

    def __init__(self, units: int) -> None:
        super().__init__()
        places = torch.cat([torch.full([12], 1 / _RAMP), 0.5 ** torch.arange(1.0, 53)])
        self.register_buffer("places", _RAMP * places, persistent=False)
        slopes, thresholds = torch.randn(units), 0.5 + 0.12 * torch.randn(units)
        self.weight = nn.Parameter(torch.cat([torch.zeros(units, 12), slopes[:, None].expand(-1, 52)], 1))
        self.bias = nn.Parameter(-_RAMP * slopes * thresholds)

    def forward(self, bits: Tensor) -> Tensor:
        with torch.autocast(bits.device.type, enabled=False):
            return nn.functional.linear(bits * self.places, self.weight, self.bias)


class AffineTransfer(nn.Module):
    """It starts as the identity: the networks of Eq. 15 give what E^alpha adds to that, and E^beta."""

    def __init__(self, settings: NumericSettings) -> None:
        super().__init__()
        width = settings.width
        bits = settings.value_code == "bits"
        self._code = float64_bits if bits else signed_log
        first_layer = BitLayer if bits else partial(nn.Linear, 1)
        self._full = settings.affine == "full"
        units = _FULL_UNITS if self._full else width
        self.alpha_units = nn.Sequential(first_layer(units), nn.GELU())
        self.alpha = nn.Linear(units, width * width if self._full else width, bias=False)
        self.beta = nn.Sequential(first_layer(width), nn.GELU(), nn.Linear(width, width))
        nn.init.zeros_(self.alpha.weight)

    def forward(self, chains: Tensor, values: Tensor) -> Tensor:
        """Eq. 16: e_c (chains, d) and n_p (chains,) to (chains, d)."""
        distinct, of_chain = values.unique(return_inverse=True)
        codes = self._code(distinct)
        units = self.alpha_units(codes)
        if self._full:
            # E^alpha is a sum of one matrix for each unit, so it need never be made.
            width = chains.shape[1]
            weighted = (chains[:, :, None] * units.index_select(0, of_chain)[:, None, :]).flatten(1)
            change = weighted @ self.alpha.weight.view(width, width, -1).mT.flatten(0, 1) * width**-0.5
        else:
            change = chains * self.alpha(units).index_select(0, of_chain)
        return chains + change + self.beta(codes).index_select(0, of_chain)
