"""Whether this machine multiplies bf16 natively."""

import torch

from lact.store.settings import Precision


def cpu_has_bf16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def uses_bf16(precision: Precision) -> bool:
    if precision != "auto":
        return precision == "bf16"
    return (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if torch.cuda.is_available()
        else cpu_has_bf16()
    )
