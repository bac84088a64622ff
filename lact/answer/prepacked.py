"""Linear layers with their weights laid out once for oneDNN.

torch's own lays them out anew for each product, which doubles the time of a pass over a few tokens.
"""

import torch
from torch import Tensor, nn

_USUAL_ROWS = 64
# Models call these layers. Of others, such as a router, they may read the weights.
_NAMES = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj", "lm_head")


class _Prepacked(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
        self._bias = layer.bias
        # Some models look at its type.
        self.weight = layer.weight.detach().to("meta")

    def forward(self, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(rows, self._weight, self._bias, "none", [], "")


def prepack(model: nn.Module) -> None:
    """For inference in fp32 on x86."""
    if (
        not torch.backends.cpu.get_cpu_capability().startswith("AVX")
        or not torch.backends.mkldnn.is_available()
    ):
        return
    for name, layer in list(model.named_modules()):
        if name.endswith(_NAMES) and type(layer) is nn.Linear and layer.weight.dtype == torch.float32:
            model.set_submodule(name, _Prepacked(layer))
